// The leaks that a warning must name, and the healthy days on which there must be none.
#pragma once

#include <string>
#include <vector>

#include "tests/simulation/trial.h"

namespace barostat::testing {

struct ForecastFamily {
  const char* name;
  double target_percent;  // of nodes that may fail
  // Returns what went wrong, or nothing.
  std::string (*play)(Trial&);
};

const std::vector<ForecastFamily>& all_forecast_families();

// A line for each node that failed. A family's place in the list is a part of its seeds.
std::vector<std::string> play_forecasts(std::size_t place, std::uint64_t first_seed, int nodes);

}  // namespace barostat::testing
