#pragma once

#include <cmath>
#include <cstdint>
#include <random>

namespace barostat::testing {

// The standard's distributions differ between libraries; its engines do not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) / 0x1p53;
  }
  double scale_between(double low, double high) {
    return std::exp(between(std::log(low), std::log(high)));
  }
  int count_between(int low, int high) { return static_cast<int>(between(low, high + 1)); }
  bool chance(double share) { return between(0, 1) < share; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace barostat::testing
