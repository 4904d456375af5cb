// A pod thrashes if it keeps stalling while it reclaims at a limit of its own. That ends in no
// kill.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/base/units.h"

namespace barostat::policy {

constexpr Duration kThrashingPeriod = 5s;  // between two readings

struct LimitHits {
  Amount count;  // with the cgroups below it
  std::optional<Amount> limit;
};

struct PodStall {
  Duration full_total{};
  std::map<std::string, LimitHits> limit_hits;  // by container; the empty name is the whole pod
};

struct Thrashing {
  double share = 0;       // of the time
  std::string container;  // its cgroup's name; empty for the limit of the whole pod
  std::optional<Amount> limit;
  Instant since;
  Instant latest;

  // Longer than a start takes to fill its cache.
  [[nodiscard]] bool is_proven() const { return latest - since >= 15s; }
};

struct ThrashingState {
  Instant read_at;
  std::map<std::string, PodStall> stalls;  // by UID on the host, as is the next
  std::map<std::string, Thrashing> pods;
};

// `stalls` has the pods that have stalled since the last reading.
ThrashingState follow_thrashing(ThrashingState last, std::map<std::string, PodStall> stalls,
                                Instant now);

}  // namespace barostat::policy
