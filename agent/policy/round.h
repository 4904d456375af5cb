// One round of decisions: readings and a time in, a decision out. It has no I/O and no clock. The
// daemon, `replay`, `rank`, `top` and the simulation all go through it.
//
// The rule reads in this order, in eviction/: history.h (what was used?), growth.h and cause.h
// (who has grown?), choice.h or disk.h (who goes, and when?), evictor.h (how?).
#pragma once

#include "agent/policy/eviction/evictor.h"
#include "agent/policy/eviction/signal_monitor.h"
#include "agent/policy/forecast/consumers.h"
#include "agent/policy/own_limit/outlook.h"
#include "agent/policy/pressure.h"

namespace barostat::policy {

// What the caller is able to do.
struct AllowedMethods {
  bool evict = true;  // false where taints are not permitted
  bool kill = true;
};

struct Sample {
  const Readings& readings;
  Instant now;
  WallTime wall;  // only for the age of pods
  AllowedMethods allowed;
  std::optional<Thresholds> proven;       // that evict, while others are on trial
  std::optional<Duration> thrashing_for;  // from a recording, in place of the stall's counters
};

// All that a verdict on one signal needs of earlier rounds, beside the history.
struct SignalMemory {
  SignalState thresholds;
  LimitMonitors monitors;
  RateLimiter limiter;
  std::optional<Instant> forecast_at;
};

// What a measurement shows, with no waiting. It points into itself and into the pods.
struct Preview {
  Ranking ranking;
  Forecast forecast;
  Consumers consumers;
  LimitOutlook own_limits;
  std::vector<const RankedPod*> victims;
  std::optional<Shortage> shortage;
  Skip skip = Skip::None;
  std::string cause;
  std::string why;
};

// After each read(), measure for each signal that wants_usage(), and pass that to decide(). An
// action changes nothing here until it is reported back, so it may be left undone.
class Round {
 public:
  explicit Round(Histories histories = {}) : histories_(std::move(histories)) {}

  // Returns the time until the next sample is due.
  Duration read(const Sample& sample);
  // `rest` is the least time between two measurements, outside an emergency.
  [[nodiscard]] bool wants_usage(Signal signal, Duration rest = {}) const;
  Decision decide(Signal signal, const std::vector<Pod>& pods, const Usage& usage);
  // The eviction of a pod that was killed, when one is due.
  std::optional<Action> follow_up(const std::vector<Pod>& pods);

  void killed(const Action& action, bool succeeded);
  void eviction_sent(const Action& action);
  void eviction_answered(const Action& action, Answer answer);
  // Why an eviction must not be sent after all, now that its pod was read anew; else empty.
  [[nodiscard]] std::string why_outdated(const Action& action, std::optional<Pod> pod) const;

  // These two leave no trace, so that asking changes no verdict.
  [[nodiscard]] Preview preview(Signal signal, const std::vector<Pod>& pods,
                                const Usage& usage) const;
  [[nodiscard]] Consumers consumers(Signal signal, const std::vector<Pod>& pods) const;

  // Asks for a measurement and a forecast of every signal, as when the pods have become known.
  void look_again();
  // Asks for a measurement of one signal.
  void look_again_at(Signal signal) { measurement_asked_[signal] = true; }
  // Each leak is news in one forecast, until this is called.
  Forecast take_forecast(Signal signal);
  [[nodiscard]] const Forecast& forecast(Signal signal) const { return forecasts_[signal]; }

  [[nodiscard]] SignalMemory memory(Signal signal) const;
  void restore(Signal signal, SignalMemory memory);
  Histories& histories() { return histories_; }
  [[nodiscard]] const Histories& histories() const { return histories_; }

  // By the thresholds that taint, and by those that evict.
  [[nodiscard]] const Pressure& pressure() const { return tainting_.pressure; }
  [[nodiscard]] const Pressure& evicting() const { return evicting_.pressure; }
  [[nodiscard]] const SignalThresholds& evicting_thresholds(Signal signal) const;
  PressureState& pressure_state() { return tainting_.state; }
  [[nodiscard]] const OtherFacts& facts() const { return tainting_.state.facts; }
  [[nodiscard]] bool is_short(Signal signal) const {
    return monitors_[signal].binding().shortage.has_value();
  }
  // Its measurements must not wait.
  [[nodiscard]] bool is_pressed(Signal signal) const;
  [[nodiscard]] AllowedMethods allowed() const { return allowed_; }
  [[nodiscard]] Duration thrashing_for() const { return thrashing_for_; }
  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] WallTime wall() const { return wall_; }

  PressureSettings pressure_settings;
  EvictionSettings eviction_settings;

 private:
  void acted(const Action& action);

  Instant now_;
  WallTime wall_;
  AllowedMethods allowed_;
  std::optional<Thresholds> proven_;
  Duration thrashing_for_{};
  PressureStep tainting_;
  PressureStep evicting_;
  Histories histories_;
  PerSignal<LimitMonitors> monitors_;
  PerSignal<Forecast> forecasts_;
  PerSignal<std::optional<Instant>> forecast_at_;
  PerSignal<bool> measurement_asked_;
  PerCondition<Evictor> evictors_;
};

}  // namespace barostat::policy
