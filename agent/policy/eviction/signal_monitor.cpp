#include "agent/policy/eviction/signal_monitor.h"

#include <algorithm>
#include <array>
#include <utility>

#include "agent/policy/stall.h"

namespace barostat::policy {
namespace {

// Longer than the 5 s over which stalls are averaged, so that one burst does not count.
constexpr Duration kThrashingToEvict = 6s;
// Memory and PIDs move too fast for a reading that is still good enough for a taint.
constexpr Duration kOldestToActOn = 1s;

// MemAvailable moves in per-CPU batches, so a shorter span gives wild rates.
constexpr Duration kQuickRateSpan = 100ms;
constexpr Duration kSteadyRateSpan = 1s;
// The fewest whose median leaves out one step, such as a process that starts.
constexpr std::size_t kRateSpans = 3;
// An eviction takes more than a second; a kill, a few samples.
constexpr Duration kTooLateToEvict = 1s;
constexpr Duration kTooLateToWait = 100ms;

// How old the last measurement may get while the signal stands still.
struct MeasureIntervals {
  Duration far;
  Duration near;
  Duration short_of;
  Duration after_news;
};
constexpr MeasureIntervals kCgroupIntervals{30s, 10s, 1s, 100ms};
// A measurement of a disk takes a walk only if its free space has moved.
constexpr MeasureIntervals kDiskIntervals{30s, 30s, 10s, 1s};
// A measurement is also due when the signal has moved by a sixteenth of its threshold, or by an
// eighth of what it has beyond being roomy.
constexpr int kMeasurementsPerThreshold = 16;
constexpr int kMeasurementsPerHeadroom = 8;

// A crossing that has outlasted a dip goes on until the minimum reclaim is had.
void follow_crossing(std::optional<Instant>& since,
                     const std::optional<ThresholdVerdict>& threshold, Amount available,
                     Instant now) {
  const bool under = threshold && available < threshold->value;
  if (under && !since) since = now;
  if (!under && !(threshold && threshold->met && since && now - *since > kLongestDip))
    since.reset();
}

Duration time_to_fall(Amount fall, Amount fallen, Duration in) {
  if (fallen <= Amount()) return kPlentyOfTime;
  const auto time = in * ratio_of(std::max(fall, Amount()), fallen);
  return time < kPlentyOfTime ? std::chrono::ceil<Duration>(time) : kPlentyOfTime;
}

}  // namespace

void FallRate::add(Amount available, Instant taken_at) {
  latest_ = {taken_at, available};
  if (!starts_.empty() && taken_at - starts_.back().time < span_) return;
  if (starts_.size() > kRateSpans) starts_.erase(starts_.begin());
  starts_.push_back(latest_);
}

Duration FallRate::time_at_latest_rate_for(Amount fall) const {
  if (starts_.empty()) return kPlentyOfTime;
  const Point& from = starts_.size() > 1 ? starts_[starts_.size() - 2] : starts_.front();
  return time_to_fall(fall, from.available - latest_.available, latest_.time - from.time);
}

Duration FallRate::time_for(Amount fall) const {
  std::array<Duration, kRateSpans> times{time_at_latest_rate_for(fall)};
  if (starts_.size() <= kRateSpans) return times.front();
  for (std::size_t span = 1; span < kRateSpans; ++span) {
    const Point& from = starts_[span - 1];
    const Point& to = starts_[span];
    times.at(span) = time_to_fall(fall, from.available - to.available, to.time - from.time);
  }
  std::sort(times.begin(), times.end());
  return times[kRateSpans / 2];
}

SignalMonitor::SignalMonitor(Signal signal)
    : signal_(signal), quick_rate_(kQuickRateSpan), steady_rate_(kSteadyRateSpan) {}

void SignalMonitor::update(const Pressure& pressure, Instant calm_since, Instant now) {
  const SignalVerdict& verdict = pressure.signals[signal_];
  threshold_ = guard_threshold(verdict);
  const auto before = std::exchange(shortage_, std::nullopt);
  const auto last_level = std::exchange(level_, std::nullopt);
  if (!verdict.level || threshold_ == Amount() ||
      (!on_disk() && now - verdict.taken_at > kOldestToActOn))
    return;

  level_ = verdict.level;
  highest_threshold_ = first_threshold_of(verdict);
  read_at_ = verdict.taken_at;
  read_only_ = verdict.read_only;
  quick_rate_.add(level_->available, read_at_);
  steady_rate_.add(level_->available, read_at_);
  falls_under_threshold_ =
      last_level && last_level->available < threshold_ && level_->available < last_level->available;
  shortage_ = under_threshold(verdict, now);

  const bool thrashing = signal_ == Signal::MemoryAvailable &&
                         pressure.signals[Signal::MemoryStall].status == SignalStatus::Low &&
                         memory_is_short(verdict);
  const Duration thrashing_for = std::min(pressure.stall.thrashing_for, now - calm_since);
  if (thrashing && thrashing_for >= kThrashingToEvict &&
      (!shortage_ || shortage_->emergency == Emergency::None ||
       thrashing_for >= kThrashingEmergency)) {
    shortage_ = shortage_of(signal_, verdict, verdict.hard.has_value());
    shortage_->thrashing = true;
    shortage_->began_at = now - thrashing_for;
    shortage_->lasted = thrashing_for;
    shortage_->until_floor = kThrashingEmergency - thrashing_for;
    if (thrashing_for >= kThrashingEmergency) shortage_->emergency = Emergency::Thrashing;
  }

  const auto stage = [](const std::optional<Shortage>& one) {
    return one ? std::optional(std::tuple(one->hard, one->emergency, one->lasted >= kLongestDip))
               : std::nullopt;
  };
  if (shortage_ && stage(shortage_) != stage(before)) changed_at_ = now;
  if (!shortage_) lowest_measured_at_.reset();
}

std::optional<Shortage> SignalMonitor::under_threshold(const SignalVerdict& verdict, Instant now) {
  const Level& level = *verdict.level;
  follow_crossing(under_hard_since_, verdict.hard, level.available, now);
  follow_crossing(under_soft_since_, verdict.soft, level.available, now);
  const bool hard = under_hard_since_ && verdict.hard->firing;
  if (!hard && !(under_soft_since_ && verdict.soft->firing)) return std::nullopt;

  Shortage shortage = shortage_of(signal_, verdict, hard);
  shortage.began_at = hard ? *under_hard_since_ : *under_soft_since_;
  shortage.lasted = now - shortage.began_at;
  shortage.until_floor = steady_rate_.time_for(level.available - shortage.floor);
  // One step down has no speed: it may have ended where it is.
  if (on_disk() || !falls_under_threshold_ || shortage.at_floor()) return shortage;
  const Amount left = level.available - level.unusable;
  if (quick_rate_.time_for(left) < kTooLateToEvict) shortage.emergency = Emergency::AboutToRunOut;
  // There is no time for a second span to bear this one out.
  if (quick_rate_.time_at_latest_rate_for(left) < kTooLateToWait)
    shortage.emergency = Emergency::NearlyOut;
  return shortage;
}

bool SignalMonitor::wants_usage(const History& history, bool expectant, Duration rest,
                                Instant now) const {
  if (!level_) return false;
  const MeasureIntervals& intervals = on_disk() ? kDiskIntervals : kCgroupIntervals;
  const Amount available = level_->available;
  const Amount headroom = available - highest_threshold_ * kRoomyThresholds;
  if (!history.measured_at) return true;

  if (shortage_ && shortage_->emergency != Emergency::None &&
      (!lowest_measured_at_ || available < *lowest_measured_at_ - noise_at(threshold_))) {
    return true;
  }
  // The taint waits for this one.
  if (expectant && headroom >= Amount() &&
      history.available < highest_threshold_ * kRoomyThresholds)
    return true;
  const Duration age = now - *history.measured_at;
  if (age < rest) return false;
  const Amount moved = std::max(history.available - available, available - history.available);
  if (changed_at_ > *history.measured_at || moved > std::max(threshold_ / kMeasurementsPerThreshold,
                                                             headroom / kMeasurementsPerHeadroom)) {
    return true;
  }
  if (!shortage_ && !expectant)
    return age >= (headroom < Amount() ? intervals.near : intervals.far);
  const Duration half_since_news = (now - changed_at_) / 2;
  return age >= std::clamp(half_since_news, intervals.after_news, intervals.short_of);
}

bool SignalMonitor::record(History& history, const Usage& usage, Instant now) {
  if (!level_) return false;
  record_usage(history, usage, *level_, threshold_, now);
  if (shortage_ && shortage_->emergency != Emergency::None) {
    lowest_measured_at_ =
        std::min(lowest_measured_at_.value_or(level_->available), level_->available);
  }
  return true;
}

void SignalMonitor::acted(Instant now) {
  changed_at_ = now;
  lowest_measured_at_.reset();
}

}  // namespace barostat::policy
