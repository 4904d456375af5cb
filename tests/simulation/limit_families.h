// The leaks toward a pod's own limit that must be caught, and the healthy days near it.
#pragma once

#include <string>
#include <vector>

#include "tests/simulation/dice.h"

namespace barostat::testing {

struct LimitFamily {
  const char* name;
  double target_percent;  // of pods that may fail
  // Returns what went wrong, or nothing.
  std::string (*play)(Dice&);
};

const std::vector<LimitFamily>& all_limit_families();

// A line for each pod that failed. A family's place in the list is a part of its seeds.
std::vector<std::string> play_limits(std::size_t place, std::uint64_t first_seed, int pods);

}  // namespace barostat::testing
