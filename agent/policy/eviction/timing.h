// An eviction waits out a dip, gives all the grace that the time until the floor allows, and is
// followed by no other until what it reclaimed shows.
#pragma once

#include <chrono>
#include <optional>

#include "agent/policy/eviction/decision.h"

namespace barostat::policy {

// With no cause on a disk, the kubelet has this long to remove old images before a pod goes.
constexpr Duration kImageCleanUp = 1min;

bool may_be_a_dip(const Shortage& shortage, const std::optional<Cause>& cause);
// By back-off or the rate limit. To wait with a leak would end in a kill, so only a pod that may
// just have come back can: unless it grows on for longer than a dip, or to within one of the floor.
bool can_be_kept_waiting(const Cause& cause, const Shortage& shortage);
// Never zero, which would delete the pod without waiting for its containers.
std::chrono::seconds grace_for(const Pod& pod, const Shortage& shortage,
                               const EvictionSettings& settings);
// A terminating pod that is due within this time is waited for.
Duration patience_in(const Shortage& shortage);
// How much less the victim must use for its reclaim to have come.
Amount reclaim_due_from(const Action& action);
// From then until the signal shows it.
Duration settling_time_of(Signal signal);
// Whether a second kill cannot wait for that.
bool is_much_worse(Amount available, Amount before);

}  // namespace barostat::policy
