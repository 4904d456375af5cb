#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/policy/eviction/growth.h"
#include "agent/policy/verdict.h"

namespace barostat::policy {

// A threshold that calls for relief.
struct Shortage {
  Signal signal = Signal::MemoryAvailable;
  Amount available;
  Amount unusable;  // the resource runs out with this much still available
  Amount threshold;
  Amount minimum_reclaim;
  bool hard = true;
  bool given = false;      // to barostat itself, by a flag or its config file
  bool thrashing = false;  // then `available` may be above the threshold
  bool pressing = false;   // too little is left to wait for better evidence
  Duration lasted{};
};

Shortage shortage_of(Signal signal, const SignalVerdict& verdict, bool hard);
Amount shortfall_of(const Shortage& shortage);

// What is already known of single pods, by UID.
struct Departures {
  std::set<std::string> leaving;  // terminating, and due soon enough to count as relief
  std::set<std::string> stuck;    // long overdue: another eviction would change nothing
  std::set<std::string> refused;  // by a disruption budget
};

// Why nothing is evicted although a threshold is crossed.
enum class Hold {
  None,
  Watching,  // too early to tell; not worth a word
  ReliefDue,
  Steady,
  GrowthOutside,
  TooLittleHeld,
  ImageCleanUp,
  Budget,
  Stuck,
  BackOff,
  Brake,
  TaintsNotPermitted,
  ReadOnly,
};

struct Choice {
  std::vector<const RankedPod*> victims;  // in order; only the first goes before the next look
  std::optional<Grower> grower;           // the pod that is chosen, or waited for, for its growth
  Hold hold = Hold::None;
};

// The shortest head of `order` that covers `shortfall`, less each pod that the rest can do without.
// Empty if all of them do not cover it.
std::vector<const RankedPod*> cover_shortfall(const std::vector<const RankedPod*>& order,
                                              Amount shortfall);

Choice choose_victims(const Ranking& ranking, const Shortage& shortage, const Evidence& evidence,
                      const Departures& departures);

// For one look with no past: what goes if nothing turns out to be growing.
Choice choose_at_a_glance(const Ranking& ranking, Shortage shortage);

}  // namespace barostat::policy
