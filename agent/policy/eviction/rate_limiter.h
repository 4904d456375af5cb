// What became of earlier requests to the Eviction API, and so when the next may be sent.
#pragma once

#include "agent/policy/eviction/ranking.h"
#include "agent/policy/eviction/shortage.h"

namespace barostat::policy {

// More than this, of pods that do not leak, says that evictions are not helping.
constexpr std::size_t kMostEvictionsInWindow = 5;
constexpr Duration kRateLimitWindow = 10min;
// How long past its due time a pod still counts as leaving. The kubelet waits as long.
constexpr Duration kOverdue = 30s;

// The last three are terminating: due in time to help, due too late, and long overdue.
enum class Fate { Stays, Refused, Leaving, Late, Stuck };

// `Gone`: no pod has that UID, or so it seems. `Refused`: by a budget, a webhook or a policy.
// `Migrating`: refused, but the pod's virtual machine now moves to another node.
enum class Answer { Accepted, Gone, Refused, Migrating, Failed, CalledOff };

inline bool leaves_pod_running(Answer answer) {
  return answer == Answer::Refused || answer == Answer::Migrating;
}

struct RateLimiter {
  struct Wait {
    Instant since;
    Duration length{};
  };
  using Waits = std::map<std::string, Wait>;

  void answered(const Pod& pod, std::chrono::seconds grace, Answer answer, Instant now);
  // Learns which pods are terminating, whoever asked for that.
  void follow(const std::vector<Pod>& pods, Instant now);

  [[nodiscard]] Fate fate_of(const Pod& pod, const Shortage& shortage, Instant now) const;
  [[nodiscard]] bool may_send(const Pod& pod, Instant now) const;
  [[nodiscard]] bool api_answers(Instant now) const;
  [[nodiscard]] bool backs_off(const Pod& pod, Instant now) const;
  [[nodiscard]] bool is_at_limit(Instant now) const;

  std::optional<Instant> sent_at;      // of a request that has no answer yet
  std::optional<Instant> failed_at;    // the last that got none
  std::map<std::string, Instant> due;  // by UID
  Waits refusals;                      // by UID
  Waits migrations;                    // by UID
  Waits failures;                      // by UID
  Waits workloads;
  std::vector<Instant> evictions;  // the last few
};

}  // namespace barostat::policy
