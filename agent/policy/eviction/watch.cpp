#include "agent/policy/eviction/watch.h"

#include <algorithm>
#include <utility>

namespace barostat::policy {
namespace {

// Longer than the 5 s over which stalls are averaged, so that one burst does not count.
constexpr Duration kThrashingToEvict = 6s;
// Use that swings takes a signal in and out of the watched range. Its peaks are worth keeping.
constexpr Duration kLogLifetime = 10min;

// Memory and PIDs move too fast for a reading that is still good enough to hold a taint.
constexpr Duration kOldestToActOn = 1s;

// How old the last look may get while the signal stands still.
struct LookIntervals {
  Duration near;
  Duration short_of;
};
constexpr LookIntervals kCgroupLooks{10s, 1s};
constexpr LookIntervals kDiskLooks{5min, 10s};
constexpr Duration kEmergencyLooks = 100ms;

// Thrashing is judged even where memory.available has no hard threshold.
Shortage thrashing_without_threshold(const SignalVerdict& verdict) {
  const Level& level = verdict.level.value();
  const ThresholdValue usual = default_thresholds()[Signal::MemoryAvailable].hard.value().value;
  return {.available = level.available,
          .threshold = verdict.soft ? verdict.soft->value : resolve(usual, level.capacity)};
}

}  // namespace

void Watch::update(const Pressure& pressure, Instant calm_since, Instant now) {
  const SignalVerdict& verdict = pressure.signals[signal_];
  const auto& threshold = hard_ ? verdict.hard : verdict.soft;
  const bool was_short = shortage_.has_value();
  const Emergency was = std::exchange(emergency_, Emergency::None);
  near_.reset();
  shortage_.reset();
  clear_ = false;
  if (!verdict.level || (!on_disk() && now - verdict.taken_at > kOldestToActOn)) return;

  read_at_ = verdict.taken_at;
  rate_.add(verdict.level->available, verdict.taken_at);
  const bool thrashing =
      hard_ && signal_ == Signal::MemoryAvailable && pressure.stall.status == SignalStatus::Low;
  const bool met = threshold && threshold->met;
  if (!met && !thrashing) {
    crossed_at_.reset();
  } else if (!crossed_at_) {
    crossed_at_ = now;
  }

  if (!crossed_at_ && (!threshold || verdict.level->available >= threshold->value * 2)) {
    clear_ = true;
    log_.pause();
    if (log_.latest() != nullptr && now - log_.latest()->time > kLogLifetime) log_ = {};
    return;
  }
  near_ = threshold ? shortage_of(signal_, verdict, hard_) : thrashing_without_threshold(verdict);
  const Duration thrashing_for = std::min(pressure.stall.thrashing_for, now - calm_since);
  find_shortage(pressure, thrashing ? thrashing_for : Duration(), now);
  changed_ = changed_ || (shortage_ && !was_short) ||
             (emergency_ != Emergency::None && was == Emergency::None);
}

void Watch::find_shortage(const Pressure& pressure, Duration thrashing_for, Instant now) {
  const SignalVerdict& verdict = pressure.signals[signal_];
  const auto& threshold = hard_ ? verdict.hard : verdict.soft;
  // A soft threshold asks for a graceful end, unless it is the only guard.
  const bool may_kill = hard_ || !verdict.hard;
  if (threshold && threshold->firing) {
    shortage_ = near_;
    shortage_->lasted = now - crossed_at_.value_or(now);
    if (may_kill) emergency_ = emergency_of(*shortage_, rate_.per_second());
    shortage_->pressing =
        emergency_ != Emergency::None || shortage_->available < shortage_->threshold / 2;
  }
  if (emergency_ == Emergency::None && thrashing_for >= kThrashingToEvict) {
    shortage_ = near_;
    shortage_->thrashing = true;
    shortage_->pressing = true;
    shortage_->lasted = thrashing_for;
    emergency_ = emergency_of(*shortage_, Amount());
  }
}

bool Watch::wants_usage(Instant now) const {
  if (!near_) return false;
  const GrowthLog::Look* last = log_.latest();
  if (last == nullptr || log_.paused() || changed_) return true;
  const Amount moved =
      std::max(last->available - near_->available, near_->available - last->available);
  if (moved > near_->threshold / 16) return true;
  const Duration age = now - last->time;
  if (emergency_ != Emergency::None) return age >= kEmergencyLooks;
  const LookIntervals& intervals = on_disk() ? kDiskLooks : kCgroupLooks;
  if (!shortage_) return age >= intervals.near;
  // A new shortage is followed closely.
  return age >= std::clamp(shortage_->lasted / 2, kCgroupLooks.short_of, intervals.short_of);
}

void Watch::record(const Usage& usage, Instant now) {
  if (!near_) return;
  log_.record(near_->available, near_->threshold, usage, now);
  changed_ = false;
}

Evidence Watch::weigh(const Ranking& ranking, Instant not_before) const {
  const Shortage& shortage = shortage_.value();
  return log_.weigh(ranking, {.threshold = shortage.threshold,
                              .crossed_at = crossed_at_.value_or(read_at_),
                              .not_before = not_before,
                              .pressing = shortage.pressing});
}

}  // namespace barostat::policy
