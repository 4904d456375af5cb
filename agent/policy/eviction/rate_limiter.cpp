#include "agent/policy/eviction/rate_limiter.h"

#include <algorithm>

namespace barostat::policy {
namespace {

// For one owner, whose replacement may come straight back to this node.
constexpr Duration kFirstBackOff = 30s;
constexpr Duration kLongestBackOff = 16min;
// An owner that has given no trouble for this long after its back-off starts afresh.
constexpr Duration kBackOffMemory = 30min;
// What the API server asks for while a budget's status is out of date.
constexpr Duration kRefusalLifetime = 10s;
// For a request that failed. The node is short meanwhile, so these are brief.
constexpr Duration kFirstEvictionRetry = 500ms;
constexpr Duration kLongestEvictionRetry = 8s;

}  // namespace

void RateLimiter::back_off(BackOffs& all, const std::string& key, Duration first, Duration longest,
                           Instant now) {
  std::erase_if(
      all, [&](const auto& entry) { return now - entry.second.not_before() > kBackOffMemory; });
  all.try_emplace(key, first, longest).first->second.delay(now);
}

bool RateLimiter::is_in_force(const BackOffs& all, const std::string& key, Instant now) {
  const auto found = all.find(key);
  return found != all.end() && now < found->second.not_before();
}

void RateLimiter::accepted(const Pod& pod, std::chrono::seconds grace, bool counts, Instant now) {
  awaiting_answer_ = false;
  std::erase_if(due_, [&](const auto& entry) { return now - entry.second > kBackOffMemory; });
  due_[pod.ref.uid] = now + grace;
  if (!counts) return;
  evictions_.push_back(now);
  if (evictions_.size() > kMostEvictionsInWindow) evictions_.erase(evictions_.begin());
  back_off(owners_, workload_of(pod), kFirstBackOff, kLongestBackOff, now);
}

void RateLimiter::refused(const Pod& pod, Instant now) {
  awaiting_answer_ = false;
  back_off(refusals_, pod.ref.uid, kRefusalLifetime, kRefusalLifetime, now);
}

void RateLimiter::failed(const Pod& pod, Instant now) {
  awaiting_answer_ = false;
  back_off(failures_, pod.ref.uid, kFirstEvictionRetry, kLongestEvictionRetry, now);
}

bool RateLimiter::may_send(const Pod& pod, Instant now) const {
  return !awaiting_answer_ && !is_in_force(failures_, pod.ref.uid, now) &&
         !is_in_force(refusals_, pod.ref.uid, now);
}

bool RateLimiter::backs_off(const Pod& pod, Instant now) const {
  return is_in_force(owners_, workload_of(pod), now);
}

bool RateLimiter::is_at_limit(Instant now) const {
  return evictions_.size() == kMostEvictionsInWindow && now - evictions_.front() < kRateLimitWindow;
}

bool RateLimiter::is_going(const Pod& pod) const {
  return pod.terminating || due_.contains(pod.ref.uid);
}

Departures RateLimiter::departures(const std::vector<Pod>& pods, Duration patience, Instant now) {
  Departures departures;
  std::map<std::string, Instant> still_due;
  for (const Pod& pod : pods) {
    if (is_in_force(refusals_, pod.ref.uid, now)) departures.refused.insert(pod.ref.uid);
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
