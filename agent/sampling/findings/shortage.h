// What the probe of a finding is given, and what it answers.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/policy/eviction/usage.h"
#include "probes/host_layout.h"

namespace barostat::sampling {

// A table is short once this much of it is used.
constexpr double kShortShare = 0.9;
// Nobody is named for less than this part of what is in use.
constexpr double kHolderShare = 0.25;

struct Scene {
  probes::HostLayout host;
  std::set<std::string> node_processes;  // the /proc/PID of the kubelet, the runtime and their kin
  std::string runtime_process;           // the runtime's; empty if it does not run
  Bytes spare_memory;                    // that a probe may take for a moment
  bool on_demand = false;                // someone has asked, so a costly probe runs too
  Instant now;
};

struct Holding {
  policy::ConsumerId consumer;
  std::string address;  // in place of a consumer, where the kernel knows only that
  double share = 0;     // of what is in use
  std::string has;      // such as "holds 7000"
};

struct Fullness {
  double share = 0;  // of the limit; for I/O, of the time
  // These two are empty unless it is short.
  std::string shortage{};
  std::vector<Holding> holdings{};
};

// The pod or host service of each process. One that is in neither belongs to the rest.
class ProcessOwners {
 public:
  explicit ProcessOwners(const probes::HostLayout& host);
  [[nodiscard]] policy::ConsumerId of(int pid) const;

 private:
  std::vector<policy::ConsumerId> consumers_;
  std::map<int, std::size_t> places_;
};

// "holds N" for each, with its share of `used`.
std::vector<Holding> holdings_of(const std::map<policy::ConsumerId, Amount>& amounts, Amount used);

}  // namespace barostat::sampling
