// Turns each choice into an eviction or a kill, as gently as the time left allows. One victim goes
// at a time: nobody follows it until what it used shows in a reading. Each condition has its own.
#pragma once

#include "agent/policy/eviction/choice.h"

namespace barostat::policy {

enum class Method { Evict, Kill };

// It holds copies, so it outlives the list of pods.
struct Action {
  Method method = Method::Evict;
  ConsumerId consumer;
  Pod pod;                // empty for a host service
  std::string container;  // to kill; empty if the pod has none of its own
  Use use;
  Shortage shortage;
  std::chrono::seconds grace = 1s;
  bool follows_kill = false;    // keeps the kubelet from restarting what was killed
  std::optional<Amount> usual;  // only if it is the cause
  std::string cause;            // its name; empty for none
  std::string volume;           // that it fills; empty for none
  std::string why_this_pod;
  std::string why_for_tenant;  // the same, naming nothing outside the pod's namespace
  std::string top_of_ranking;
};

// A threshold is crossed, and nothing is evicted.
struct Inaction {
  Shortage shortage;
  Skip skip = Skip::None;
  std::string why;
  std::string cause;  // its name; empty for none
};

struct Decision {
  std::optional<Action> action;
  std::optional<Inaction> inaction;
  std::optional<ConsumerId> cause;
};

struct Evictor {
  struct Reclaim {
    Action action;
    Instant acted_at;
    Amount most_available;  // since then
    std::optional<Instant> came_at;
    bool in_doubt = false;  // the answer was Gone
  };

  void after_sample(Signal signal, const std::optional<Level>& level, Instant now);
  void after_measurement(Signal signal, const std::vector<Pod>& pods, const Usage& usage,
                         Instant now);
  [[nodiscard]] bool expects_change(Signal signal) const;
  [[nodiscard]] std::optional<ConsumerId> just_killed(Instant now) const;
  // Only while the latest victim is a cause.
  [[nodiscard]] std::optional<Instant> cause_ended_at() const;

  // `may_evict` is false where taints are not permitted.
  [[nodiscard]] Decision act(Choice choice, const Situation& situation, bool may_evict) const;
  // The eviction of a pod that was killed, when one is due.
  std::optional<Action> follow_up(const std::vector<Pod>& pods, const EvictionSettings& settings,
                                  Instant now);
  void killed(const Action& action, bool succeeded, Instant now);
  void answered(const Action& action, Answer answer, Instant now);

  RateLimiter limiter;
  std::optional<Reclaim> reclaim;
  std::vector<Reclaim> killed_pods;
  std::optional<Instant> killed_at;
  std::optional<std::pair<ConsumerId, Instant>> failed_kill;
  std::optional<std::pair<Signal, ConsumerId>> watched;  // the latest victim, or else the cause
  bool watched_has_left = false;
};

}  // namespace barostat::policy
