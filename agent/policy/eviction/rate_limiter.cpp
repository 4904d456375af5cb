#include "agent/policy/eviction/rate_limiter.h"

#include <algorithm>

namespace barostat::policy {
namespace {

// What has given no trouble for this long after its wait starts afresh.
constexpr Duration kWaitMemory = 30min;
// What the API server asks for while a budget's status is out of date.
constexpr Duration kRefusalLifetime = 10s;
// A migration that takes longer has probably failed. Kubernetes' descheduler waits as long.
constexpr Duration kLongestMigration = 10min;
// What the kubelet needs to end a pod, beyond its grace.
constexpr Duration kKubeletLag = 5s;

// Each wait is twice as long as the one before.
void wait_longer(RateLimiter::Waits& all, const std::string& key, Duration first, Duration longest,
                 Instant now) {
  std::erase_if(all, [&](const auto& one) {
    return now - one.second.since > one.second.length + kWaitMemory;
  });
  all[key] = {now, std::clamp(all[key].length * 2, first, longest)};
}

bool is_waiting(const RateLimiter::Waits& all, const std::string& key, Instant now,
                Duration at_least = {}) {
  const auto found = all.find(key);
  return found != all.end() && now < found->second.since + std::max(found->second.length, at_least);
}

}  // namespace

void RateLimiter::answered(const Pod& pod, std::chrono::seconds grace, Answer answer, Instant now) {
  const std::string& uid = pod.ref.uid;
  sent_at.reset();
  if (answer == Answer::Failed) failed_at = now;
  if (answer == Answer::Refused) {
    return wait_longer(refusals, uid, kRefusalLifetime, kRefusalLifetime, now);
  }
  if (answer == Answer::Migrating) {
    return wait_longer(migrations, uid, kLongestMigration, kLongestMigration, now);
  }
  if (answer != Answer::Accepted) return wait_longer(failures, uid, 500ms, 8s, now);
  due[uid] = now + grace;
  evictions.push_back(now);
  if (evictions.size() > kMostEvictionsInWindow) evictions.erase(evictions.begin());
  wait_longer(workloads, workload_of(pod), 30s, 16min, now);
}

// Counted from the first sight: the deletion's timestamp is on another machine's clock.
void RateLimiter::follow(const std::vector<Pod>& pods, Instant now) {
  std::map<std::string, Instant> still_due;
  for (const Pod& pod : pods) {
    if (auto known = due.extract(pod.ref.uid)) still_due.insert(std::move(known));
    if (pod.terminating) still_due.emplace(pod.ref.uid, now + pod.grace);
  }
  due = std::move(still_due);
  std::erase_if(migrations, [&](const auto& one) {
    return std::ranges::none_of(pods, [&](const Pod& pod) { return pod.ref.uid == one.first; });
  });
}

Fate RateLimiter::fate_of(const Pod& pod, const Shortage& shortage, Instant now) const {
  if (const auto known = due.find(pod.ref.uid); known != due.end()) {
    if (now > known->second + kOverdue) return Fate::Stuck;
    // Twice the time, so that a rate that wavers does not cost another pod.
    const bool in_time = known->second <= now + 2 * shortage.until_floor + kKubeletLag;
    return in_time ? Fate::Leaving : Fate::Late;
  }
  if (is_waiting(migrations, pod.ref.uid, now, kWaitMemory)) {
    const bool in_time = !shortage.at_floor() && is_waiting(migrations, pod.ref.uid, now);
    return in_time ? Fate::Leaving : Fate::Refused;
  }
  // At the floor there is no time to ask again.
  const Duration lasts = shortage.at_floor() ? kRateLimitWindow : 0s;
  return is_waiting(refusals, pod.ref.uid, now, lasts) ? Fate::Refused : Fate::Stays;
}

bool RateLimiter::may_send(const Pod& pod, Instant now) const {
  return !sent_at && !due.contains(pod.ref.uid) && !is_waiting(failures, pod.ref.uid, now) &&
         !is_waiting(refusals, pod.ref.uid, now) &&
         !is_waiting(migrations, pod.ref.uid, now, kWaitMemory);
}

bool RateLimiter::api_answers(Instant now) const {
  return now - sent_at.value_or(now) < 1s && failed_at < now - kRefusalLifetime;
}

bool RateLimiter::backs_off(const Pod& pod, Instant now) const {
  return is_waiting(workloads, workload_of(pod), now);
}

bool RateLimiter::is_at_limit(Instant now) const {
  return evictions.size() >= kMostEvictionsInWindow && now - evictions.front() < kRateLimitWindow;
}

}  // namespace barostat::policy
