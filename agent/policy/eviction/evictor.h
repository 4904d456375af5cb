// Turns each choice into an eviction or a kill, one at a time, as gently as the time left allows.
//
// Who goes, and why, is told in this order: signal_monitor.h (is there a shortage?), history.h
// (what is usual?), blame.h (who has grown?), ranking.h and choice.h (who pays?), timing.h and
// rate_limiter.h (when?).
#pragma once

#include <optional>
#include <vector>

#include "agent/policy/eviction/decision.h"
#include "agent/policy/eviction/rate_limiter.h"
#include "agent/policy/eviction/signal_monitor.h"
#include "agent/policy/forecast/forecast.h"

namespace barostat::policy {

enum class Answer {
  Accepted,
  Gone,     // no pod has that UID any more, or so it seems
  Refused,  // for this pod: by a disruption budget, a webhook or a policy
  Failed,
};

// What the caller is able to do.
struct AllowedMethods {
  bool evict = true;  // false where taints are not permitted
  bool kill = true;
};

// The whole eviction policy: no I/O, and no clock but the times that it is given. After each sample
// call update(), then measure for each signal that wants_usage() and pass that to decide(). An
// action changes nothing here until it is reported back, so it may be left undone.
class Evictor {
 public:
  explicit Evictor(EvictionSettings settings, Histories histories = {});
  void configure(const EvictionSettings& settings) { settings_ = settings; }

  void update(const Pressure& pressure, AllowedMethods allowed, Instant now);
  // `rest` is the least time between two measurements, outside an emergency.
  [[nodiscard]] bool wants_usage(Signal signal, Instant now, Duration rest = {}) const;
  Decision decide(Signal signal, const std::vector<Pod>& pods, const Usage& usage, Instant now);
  // The eviction of a pod that was killed, when one is due.
  std::optional<Action> follow_up(const std::vector<Pod>& pods, Instant now);

  // Why an eviction must not be sent after all, now that its pod was read anew; else empty.
  [[nodiscard]] std::string why_outdated(const Action& action, const std::optional<Pod>& pod) const;

  void killed(const Action& action, Instant now);
  void kill_failed(const Action& action, Instant now);
  void eviction_sent(const Action& action) { evictions_for(action.shortage.signal).limiter.sent(); }
  void eviction_answered(const Action& action, Answer answer, Instant now);

  // Each leak is news in one forecast. It changes no decision.
  Forecast forecast_leaks(Signal signal, const SignalVerdict& verdict, const std::vector<Pod>& pods,
                          Instant now);

  [[nodiscard]] bool is_short(Signal signal) const {
    return monitor_of(signal).shortage().has_value();
  }
  // The cause of the latest shortage is no longer on the node.
  [[nodiscard]] bool cause_has_left(Condition condition) const;
  [[nodiscard]] const EvictionSettings& settings() const { return settings_; }
  [[nodiscard]] const Histories& histories() const { return histories_; }

 private:
  // The last victim. Nobody follows it until what it used shows in a reading.
  struct PendingReclaim {
    Action action;
    Instant acted_at;
    Amount most_available;  // since then
    std::optional<Instant> came_at;
    bool in_doubt = false;  // the answer was Gone
  };
  struct Blamed {
    Signal signal;
    std::string consumer;
    bool has_left = false;
  };
  // Each condition has its own, so that none waits for another.
  struct ConditionEvictions {
    RateLimiter limiter;
    std::optional<PendingReclaim> reclaim;
    std::optional<Instant> killed_at;
    std::vector<PendingReclaim> killed_pods;  // pods that were killed
    std::optional<Blamed> blamed;
  };

  ConditionEvictions& evictions_for(Signal signal) { return evictions_[condition_of(signal)]; }
  [[nodiscard]] const ConditionEvictions& evictions_for(Signal signal) const {
    return evictions_[condition_of(signal)];
  }
  SignalMonitor& monitor_of(Signal signal) { return monitors_[static_cast<std::size_t>(signal)]; }
  [[nodiscard]] const SignalMonitor& monitor_of(Signal signal) const {
    return monitors_[static_cast<std::size_t>(signal)];
  }

  void expect_reclaim(const Action& action, Instant now);
  void follow_reclaim(Signal signal, const std::vector<Pod>& pods, const Usage& usage, Instant now);
  [[nodiscard]] const PendingReclaim* awaited_reclaim(Signal signal) const;
  [[nodiscard]] std::optional<Action> last_resort(Situation situation) const;
  Decision evict(Situation situation, const std::vector<Pod>& pods);
  [[nodiscard]] Skip delay_for(const Choice& choice, const Shortage& shortage, Instant now) const;

  EvictionSettings settings_;
  AllowedMethods allowed_;
  Histories histories_;
  std::vector<SignalMonitor> monitors_;  // in the order of Signal
  PerCondition<ConditionEvictions> evictions_;
};

}  // namespace barostat::policy
