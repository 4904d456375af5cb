// The workload that has grown beyond its own usual use pays, unless the operator has ranked it
// above others.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/policy/eviction/blame.h"

namespace barostat::policy {

// What is already known of single pods, by UID.
struct Departures {
  std::set<std::string> leaving;  // terminating, and due soon enough to count as reclaimed
  std::set<std::string> stuck;    // long overdue: another eviction would change nothing
  std::set<std::string> refused;  // by a disruption budget, a webhook or a policy
};

// Why nothing is evicted although a threshold is crossed.
enum class Skip {
  None,
  TooEarly,  // too early to tell; not worth a word
  ReclaimDue,
  Steady,
  CauseOutOfReach,
  TooLittleToReclaim,
  FolderIsLarger,
  ImageCleanUp,
  Refused,
  Stuck,
  BackOff,
  RateLimited,
  TaintsNotPermitted,
  ReadOnly,
};

// With no victim and no reason to skip, the cause is a host service whose process is to be killed.
struct Choice {
  std::vector<const RankedPod*>
      victims;  // in order; only the first goes before the next measurement
  std::optional<Cause> cause;
  Skip skip = Skip::None;
  bool cause_pays = false;
  bool grants_reprieve = false;  // lower pods pay for the cause, this once
};

struct Situation {
  const History& history;  // its latest measurement is now
  const Usage& usage;
  const Ranking& ranking;
  const Shortage& shortage;
  EvictionOrder order = EvictionOrder::Qos;
  KillScope scope = KillScope::Host;
  bool can_kill = true;
  Departures departures;
  bool others_were_killed = false;  // and that has not ended the shortage
};

Choice choose_victims(const Situation& situation);
// What goes if the shortage lasts.
Choice choose_at_a_glance(const Situation& situation);

}  // namespace barostat::policy
