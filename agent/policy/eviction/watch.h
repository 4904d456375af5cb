#pragma once

#include <optional>

#include "agent/policy/eviction/last_resort.h"

namespace barostat::policy {

// One threshold of one signal: whether pods are to be measured, what was measured, and whether it
// calls for relief.
class Watch {
 public:
  Watch(Signal signal, bool hard) : signal_(signal), hard_(hard) {}

  // `calm_since` is when the last victim freed its memory: a stall before that is no evidence.
  void update(const Pressure& pressure, Instant calm_since, Instant now);
  [[nodiscard]] bool wants_usage(Instant now) const;
  void record(const Usage& usage, Instant now);
  void forget(const std::string& host_uid) { log_.forget(host_uid); }

  [[nodiscard]] Signal signal() const { return signal_; }
  [[nodiscard]] bool is_for(const Shortage& shortage) const {
    return shortage.signal == signal_ && shortage.hard == hard_;
  }
  // The reading is known, and far from the threshold.
  [[nodiscard]] bool clear() const { return clear_; }
  [[nodiscard]] Instant read_at() const { return read_at_; }
  [[nodiscard]] const std::optional<Shortage>& shortage() const { return shortage_; }
  [[nodiscard]] Emergency emergency() const { return emergency_; }
  [[nodiscard]] const GrowthLog& log() const { return log_; }
  [[nodiscard]] Evidence weigh(const Ranking& ranking, Instant not_before = Instant::min()) const;

 private:
  [[nodiscard]] bool on_disk() const { return condition_of(signal_) == Condition::Disk; }
  void find_shortage(const Pressure& pressure, Duration thrashing_for, Instant now);

  Signal signal_;
  bool hard_;
  std::optional<Shortage> near_;  // the figures, while under twice the threshold or thrashing
  std::optional<Shortage> shortage_;
  Emergency emergency_ = Emergency::None;
  bool clear_ = false;
  bool changed_ = false;  // a shortage or an emergency has begun since the last look
  Instant read_at_;
  std::optional<Instant> crossed_at_;
  FallRate rate_;
  GrowthLog log_;
};

}  // namespace barostat::policy
