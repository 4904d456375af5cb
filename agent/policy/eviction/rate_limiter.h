// What became of earlier requests to the Eviction API, and so when the next may be sent. It delays
// an eviction, and never moves the choice to another pod.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/base/back_off.h"
#include "agent/policy/eviction/choice.h"

namespace barostat::policy {

// More than this, of pods that do not leak, says that evictions are not helping.
constexpr std::size_t kMostEvictionsInWindow = 5;
constexpr Duration kRateLimitWindow = 10min;
// How long past its due time a pod still counts as leaving. The kubelet waits as long.
constexpr Duration kOverdue = 30s;

class RateLimiter {
 public:
  void sent() { awaiting_answer_ = true; }
  // `counts` is false when the pod was going already.
  void accepted(const Pod& pod, std::chrono::seconds grace, bool counts, Instant now);
  void refused(const Pod& pod, Instant now);
  void failed(const Pod& pod, Instant now);

  [[nodiscard]] bool may_send(const Pod& pod, Instant now) const;
  [[nodiscard]] bool backs_off(const Pod& pod, Instant now) const;
  [[nodiscard]] bool is_at_limit(Instant now) const;
  [[nodiscard]] bool is_going(const Pod& pod) const;

  // A terminating pod counts as leaving if it is due within `patience`.
  Departures departures(const std::vector<Pod>& pods, Duration patience, Instant now);

 private:
  using BackOffs = std::map<std::string, BackOff>;

  static void back_off(BackOffs& all, const std::string& key, Duration first, Duration longest,
                       Instant now);
  static bool is_in_force(const BackOffs& all, const std::string& key, Instant now);

  bool awaiting_answer_ = false;
  std::map<std::string, Instant> due_;  // by UID
  BackOffs refusals_;                   // by UID
  BackOffs failures_;                   // by UID
  BackOffs owners_;
  std::vector<Instant> evictions_;  // the last few
};

}  // namespace barostat::policy
