#include "agent/policy/eviction/timing.h"

#include <algorithm>

namespace barostat::policy {
namespace {

// Any nearer the floor, waiting out a dip would cost a leak much of its grace.
constexpr Duration kNoTimeToSpare = 4 * kLongestDip;
// What the kubelet needs to end a pod, beyond its grace.
constexpr Duration kKubeletLag = 5s;
// So that a rate that wavers does not cut a grace short.
constexpr int kPatienceInTimesUntilFloor = 2;
// A victim is gone when an eighth of it is left: the sandbox stays, and logs.
constexpr int kLeftOverOneIn = 8;
// The kernel frees memory at once, but the runtime removes a writable layer some time after its
// container has ended.
constexpr Duration kCgroupSettling = 1s;
constexpr Duration kDiskSettling = 15s;
// A loss of this much of what was left is no lag in the signal.
constexpr int kMuchWorseOneIn = 4;

}  // namespace

bool may_be_a_dip(const Shortage& shortage, const std::optional<Cause>& cause) {
  if (shortage.lasted >= kLongestDip || shortage.at_floor()) return false;
  return !(cause && cause->sustained && shortage.until_floor < kNoTimeToSpare);
}

bool can_be_kept_waiting(const Cause& cause, const Shortage& shortage) {
  const Instant floor_at = shortage.began_at + shortage.lasted + shortage.until_floor;
  const Instant must_stop_by = std::min(shortage.began_at + kLongestDip, floor_at - kLongestDip);
  return cause.starting && cause.rose_at <= must_stop_by;
}

std::chrono::seconds grace_for(const Pod& pod, const Shortage& shortage,
                               const EvictionSettings& settings) {
  const auto cap =
      settings.max_pod_grace || shortage.hard ? settings.max_pod_grace : settings.max_soft_grace;
  const Duration time = std::min(shortage.until_floor, cap.value_or(kPlentyOfTime));
  const auto grace = std::min(pod.grace, std::chrono::floor<std::chrono::seconds>(time));
  return shortage.emergency == Emergency::None ? std::max<std::chrono::seconds>(grace, 1s) : 1s;
}

Duration patience_in(const Shortage& shortage) {
  return kPatienceInTimesUntilFloor * shortage.until_floor + kKubeletLag;
}

Amount reclaim_due_from(const Action& action) {
  Amount due = action.use.size();
  if (action.method == Method::Kill) {
    // Of a service only one process goes, of a size that is not known here.
    due = is_service(action.consumer) ? Amount() : due - action.use.outlives_kill;
    if (!action.container.empty()) due = std::min(due, action.use.containers.at(action.container));
  }
  return due - due / kLeftOverOneIn;
}

Duration settling_time_of(Signal signal) {
  return condition_of(signal) == Condition::Disk ? kDiskSettling : kCgroupSettling;
}

bool is_much_worse(Amount available, Amount before) {
  return (before - available) * kMuchWorseOneIn > before;
}

}  // namespace barostat::policy
