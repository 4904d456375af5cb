#include "agent/policy/eviction/restraint.h"

#include <algorithm>

namespace barostat::policy {
namespace {

constexpr Duration kFirstBackOff = 30s;
constexpr Duration kLongestBackOff = 16min;
// An owner that has given no trouble for this long after its back-off starts afresh.
constexpr Duration kBackOffMemory = 30min;
// What the API server asks for while a budget's status is out of date.
constexpr Duration kRefusalLifetime = 10s;
constexpr Duration kFirstEvictionRetry = 500ms;
constexpr Duration kLongestEvictionRetry = 8s;

std::string owner_key(const Pod& pod) { return pod.ref.namespace_name + "/" + pod.owner; }

}  // namespace

void Restraint::accepted(const Pod& pod, std::chrono::seconds grace, bool counts, Instant now) {
  awaiting_answer_ = false;
  retry_delay_ = {};
  std::erase_if(due_, [&](const auto& entry) { return now - entry.second > kBackOffMemory; });
  due_[pod.ref.uid] = now + grace;
  if (!counts) return;

  evictions_.push_back(now);
  if (evictions_.size() > kBrakeEvictions) evictions_.erase(evictions_.begin());
  std::erase_if(owners_,
                [&](const auto& entry) { return now - entry.second.until > kBackOffMemory; });
  if (pod.owner.empty()) return;
  BackOff& back_off = owners_[owner_key(pod)];
  back_off.length = std::clamp(2 * back_off.length, kFirstBackOff, kLongestBackOff);
  back_off.until = now + back_off.length;
}

void Restraint::refused(const Pod& pod, Instant now) {
  awaiting_answer_ = false;
  retry_delay_ = {};
  std::erase_if(refused_until_, [&](const auto& entry) { return now >= entry.second; });
  refused_until_[pod.ref.uid] = now + kRefusalLifetime;
}

void Restraint::failed(Instant now) {
  awaiting_answer_ = false;
  retry_delay_ = std::clamp(2 * retry_delay_, kFirstEvictionRetry, kLongestEvictionRetry);
  retry_at_ = now + retry_delay_;
}

bool Restraint::is_refused(const Pod& pod, Instant now) const {
  const auto found = refused_until_.find(pod.ref.uid);
  return found != refused_until_.end() && now < found->second;
}

bool Restraint::backs_off(const Pod& pod, Instant now) const {
  const auto found = owners_.find(owner_key(pod));
  return found != owners_.end() && now < found->second.until;
}

bool Restraint::brakes(Instant now) const {
  return evictions_.size() == kBrakeEvictions && now - evictions_.front() < kBrakeWindow;
}

bool Restraint::is_going(const Pod& pod) const {
  return pod.terminating || due_.contains(pod.ref.uid);
}

Departures Restraint::departures(const std::vector<Pod>& pods, Duration patience, Instant now) {
  Departures departures;
  std::map<std::string, Instant> still_due;
  for (const Pod& pod : pods) {
    if (is_refused(pod, now)) departures.refused.insert(pod.ref.uid);
    if (!is_going(pod)) continue;
    // Counted from the first sight: the deletion's timestamp is on another machine's clock.
    Instant due = now + pod.grace;
    if (const auto known = due_.find(pod.ref.uid); known != due_.end()) {
      due = std::min(due, known->second);
    }
    still_due[pod.ref.uid] = due;
    if (now > due + kOverdue) {
      departures.stuck.insert(pod.ref.uid);
    } else if (due <= now + patience) {
      departures.leaving.insert(pod.ref.uid);
    }
  }
  due_ = std::move(still_due);
  return departures;
}

}  // namespace barostat::policy
