#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace barostat::testing {

inline void report(std::string_view measure, double figure, std::string_view unit) {
  fmt::print("  {:<58} {:>8.4g} {}\n", measure, figure, unit);
  std::fflush(stdout);
}

// A miss fails the benchmark.
inline void report(std::string_view measure, double figure, std::string_view unit, double at_most) {
  const bool met = figure <= at_most;
  report(measure, figure,
         fmt::format("{:<4} target {:g}: {}", unit, at_most, met ? "met" : "MISSED"));
  EXPECT_TRUE(met) << measure;
}

// By nearest rank.
inline double percentile(std::vector<double> values, std::size_t percent) {
  std::sort(values.begin(), values.end());
  return values.at((values.size() * percent + 99) / 100 - 1);
}

}  // namespace barostat::testing
