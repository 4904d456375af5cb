// What leaks, goes. What only bursts is given time. What matters more than its neighbours is given
// room, up to a limit. This is the rule for memory and PIDs; disk.h has that for disks.
//
//   The cause is                   Who goes, and when
//   a leak or a runaway            its top pod, after 3 s under the threshold
//   any other growth: a burst      its top pod, after a minute
//   either, important, no leak     first pods that it outranks, until it has taken 1.5 T more
//   a critical pod or a service    its container or process, at the floor
//   untouchable, or there is none  pods by the order, at the floor
#pragma once

#include <functional>

#include "agent/policy/eviction/cause.h"
#include "agent/policy/eviction/rate_limiter.h"
#include "agent/policy/eviction/shortage.h"

namespace barostat::policy {

// A fork, or a job's peak, is over by then.
constexpr Duration kLongestBurst = 1min;

// Why nothing is evicted although a threshold is crossed.
enum class Skip {
  None,
  Dip,  // or any other wait that is too short to be worth a word
  Burst,
  NoCause,
  CauseOutOfReach,
  WithinRequest,
  TooLittleToReclaim,
  ReclaimDue,  // from pods that are terminating
  Stuck,
  Refused,
  BackOff,  // the victim's workload has just lost a pod
  RateLimited,
  TaintsNotPermitted,
  Fault,  // of the filesystem
};

// With no victim and no reason to skip, the cause is a host service whose process is to be killed.
struct Choice {
  std::vector<const RankedPod*> victims;  // only the first goes before the next measurement
  const Suspect* cause = nullptr;
  Skip skip = Skip::None;
  bool cause_pays = false;
  bool makes_room = false;             // for a cause that outranks the victims
  Duration time_left = kPlentyOfTime;  // if the choice knows of less than the shortage does

  [[nodiscard]] bool spares_others() const {
    return cause_pays || (victims.empty() && skip != Skip::ReclaimDue);
  }
  [[nodiscard]] bool found_nobody() const {
    return skip == Skip::TooLittleToReclaim || skip == Skip::Refused;
  }
};

struct Situation {
  const History& history;  // it has just recorded `measured`
  const Measurement& measured;
  const std::vector<Suspect>& suspects;
  const Shortage& shortage;
  const EvictionSettings& settings;
  const RateLimiter& limiter;
  bool can_kill = true;
  std::optional<ConsumerId> just_killed;    // or its kill has just failed
  bool has_killed = false;                  // in this shortage
  std::optional<Instant> others_spared_at;  // they could not help, or the cause was to go
  bool waits = true;                        // false asks what goes if the shortage lasts

  [[nodiscard]] const Use& use_of(const ConsumerId& id) const { return *measured.usage.at(id); }
  [[nodiscard]] bool kills() const { return can_kill && shortage.at_floor(); }
  [[nodiscard]] Fate fate_of(const RankedPod& one) const {
    return limiter.fate_of(*one.pod, shortage, measured.now);
  }
};

Choice choose_victims(const Situation& situation);

// These are for disk.cpp and evictor.cpp.
bool kill_would_help(const RankedPod& ranked, const Situation& situation);
bool can_be_killed(const Suspect& cause, const Situation& situation);
Choice the_cause_itself(const Suspect& cause);
// The fewest from the head of the order that cure the shortage. Only `eligible` pods go.
Choice by_order(const Situation& situation,
                const std::function<bool(const RankedPod&)>& eligible = nullptr);
// Puts a choice off while the shortage may be a dip, or its cause a burst.
Choice after_waiting(Choice choice, bool is_urgent, const Situation& situation);

}  // namespace barostat::policy
