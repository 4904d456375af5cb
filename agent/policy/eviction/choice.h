// The workload that has grown beyond its own usual use pays, unless the operator has ranked it
// above others.
//
//   The cause is                    Who goes
//   a pod over its request          pods of lower priority, once; then the cause
//   a pod within its request        pods over theirs; the cause only if it grows at the floor,
//                                   they cannot save the node, and the scope is above `pods`
//   a pod's volume                  that pod, while it goes on filling it
//   a critical pod                  at the floor only: other pods, once; then it, if it grows on
//   a host service                  at the floor only: its largest process, if it still grows
//   anything else, or out of scope  at the floor only: pods by the ranking
//   nobody                          pods by the ranking, unless a folder is the likelier cause, or
//                                   all is steady under a threshold that barostat only took over
//
// With the kubelet's order, the ranking comes first whatever the cause.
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
  TooEarly,    // too early to tell; not worth a word
  ReclaimDue,  // from pods that are terminating
  Steady,      // nobody grows, and the threshold was not given to barostat
  CauseOutOfReach,
  TooLittleToReclaim,
  FolderIsLarger,  // than the victim, and so the likelier cause
  ImageCleanUp,    // the kubelet's comes first
  Refused,
  Stuck,
  BackOff,  // the victim's owner has just lost a pod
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
