// The kinds of trouble on which the choice of victim is judged.
#pragma once

#include <string>
#include <vector>

#include "tests/simulation/trial.h"

namespace barostat::testing {

struct Family {
  const char* name;
  const char* who_may_go;
  double target_percent;  // of nodes that may fail
  void (*play)(Trial&);
};

const std::vector<Family>& all_families();

// A node fails if it runs out, loses what may not go, or stays short beside its culprit.
struct Tally {
  int failed = 0;
  int ran_out = 0;
  int acted = 0;  // nodes on which anything was evicted or killed
  std::string failures;
};

// Rules are tuned on seeds under this one, and judged on those from it on.
constexpr std::uint64_t kFirstJudgedSeed = 5'000'000;

// A family's place in all_families() is a part of its seeds.
Tally play_family(std::size_t place, std::uint64_t first_seed, int nodes,
                  policy::EvictionOrder order);

}  // namespace barostat::testing
