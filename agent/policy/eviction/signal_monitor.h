// Follows one signal: whether it is short, how much time is left, and when to measure its
// consumers.
#pragma once

#include <optional>
#include <vector>

#include "agent/policy/eviction/history.h"
#include "agent/policy/eviction/shortage.h"

namespace barostat::policy {

// How fast a signal has fallen in each of its last spans. The latest is up to twice as long.
class FallRate {
 public:
  explicit FallRate(Duration span) : span_(span) {}
  void add(Amount available, Instant taken_at);
  // Until it has fallen by that much more, at the median rate.
  [[nodiscard]] Duration time_for(Amount fall) const;
  [[nodiscard]] Duration time_at_latest_rate_for(Amount fall) const;

 private:
  struct Point {
    Instant time;
    Amount available;
  };

  Duration span_;
  std::vector<Point> starts_;  // of each span, and of the next
  Point latest_;
};

class SignalMonitor {
 public:
  explicit SignalMonitor(Signal signal);

  // `calm_since` is when the last victim freed its memory: a stall before that is no evidence.
  void update(const Pressure& pressure, Instant calm_since, Instant now);
  // `expectant` is set while a victim or a cause is due to go. Only an emergency cuts `rest` short.
  [[nodiscard]] bool wants_usage(const History& history, bool expectant, Duration rest,
                                 Instant now) const;
  // False if the signal is unknown or has no threshold, and so nothing was recorded.
  bool record(History& history, const Usage& usage, Instant now);
  void acted(Instant now);

  [[nodiscard]] const std::optional<Shortage>& shortage() const { return shortage_; }
  [[nodiscard]] Instant read_at() const { return read_at_; }
  [[nodiscard]] bool read_only() const { return read_only_; }

 private:
  [[nodiscard]] bool on_disk() const { return condition_of(signal_) == Condition::Disk; }
  std::optional<Shortage> under_threshold(const SignalVerdict& verdict, Instant now);

  Signal signal_;
  std::optional<Level> level_;  // only while it is fresh and has a threshold
  Amount threshold_;            // the hard one, else the soft one
  Amount highest_threshold_;
  Instant read_at_;
  bool read_only_ = false;
  FallRate quick_rate_;
  FallRate steady_rate_;
  bool falls_under_threshold_ = false;  // from one sample under it to the next
  std::optional<Instant> under_hard_since_;
  std::optional<Instant> under_soft_since_;
  std::optional<Shortage> shortage_;
  Instant changed_at_;
  std::optional<Amount> lowest_measured_at_;  // in this emergency
};

}  // namespace barostat::policy
