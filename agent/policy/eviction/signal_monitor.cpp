#include "agent/policy/eviction/signal_monitor.h"

#include <algorithm>
#include <array>
#include <utility>

namespace barostat::policy {
namespace {

// Longer than the 5 s over which stalls are averaged, so that one burst does not count.
constexpr Duration kThrashingToEvict = 6s;
// Memory and PIDs move too fast for a reading that is still good enough for a taint.
constexpr Duration kOldestToActOn = 1s;
// Any nearer the floor, waiting out a dip would cost a leak much of its grace.
constexpr Duration kNoTimeToSpare = 4 * kLongestDip;
// The fewest whose median leaves out one step, such as a process that starts.
constexpr std::size_t kRateSpans = 3;
// Four samples' worth of the fastest leak. Half of a large threshold would waste memory.
constexpr Amount kHighestMemoryFloor = amount_of(mebibytes(200));

// The upper half of a threshold is the Eviction API's time, and the lower the last resort's. A
// disk's floor is just above the kubelet's threshold, given the margin that `doctor` advises.
Amount floor_of(Signal signal, Amount threshold, Amount unusable) {
  if (condition_of(signal) == Condition::Disk) return threshold - threshold / 4;
  const Amount floor = std::max(threshold / 2, std::min(threshold, unusable));
  return signal == Signal::MemoryAvailable ? std::min(floor, kHighestMemoryFloor) : floor;
}

// A crossing that has outlasted a dip goes on until the minimum reclaim is had.
void follow_crossing(std::optional<Instant>& since,
                     const std::optional<ThresholdVerdict>& threshold, Amount available,
                     Instant now) {
  if (threshold && available < threshold->value) {
    since = since.value_or(now);
  } else if (!threshold || !threshold->met || now - since.value_or(now) <= kLongestDip) {
    since.reset();
  }
}

void add_point(std::vector<TracePoint>& starts, TracePoint point, Duration span) {
  if (!starts.empty() && point.time - starts.back().time < span) return;
  if (starts.size() > kRateSpans) starts.erase(starts.begin());
  starts.push_back(point);
}

Duration time_to_fall(Amount fall, TracePoint from, TracePoint to) {
  if (from.available <= to.available) return kPlentyOfTime;
  const auto time =
      (to.time - from.time) * ratio_of(std::max(fall, Amount()), from.available - to.available);
  return time < kPlentyOfTime ? std::chrono::ceil<Duration>(time) : kPlentyOfTime;
}

Duration at_latest_rate(Amount fall, const std::vector<TracePoint>& starts, TracePoint latest) {
  return time_to_fall(fall, starts.size() > 1 ? starts.end()[-2] : starts.front(), latest);
}

Duration at_median_rate(Amount fall, const std::vector<TracePoint>& starts, TracePoint latest) {
  if (starts.size() <= kRateSpans) return at_latest_rate(fall, starts, latest);
  std::array times{time_to_fall(fall, starts[0], starts[1]),
                   time_to_fall(fall, starts[1], starts[2]), at_latest_rate(fall, starts, latest)};
  std::ranges::sort(times);
  return times[1];
}

void add_rates(Shortage& shortage, const SignalMonitor& monitor, Amount unusable) {
  const TracePoint latest = monitor.latest;
  const Amount to_floor = shortage.available - shortage.floor;
  shortage.until_floor = at_median_rate(to_floor, monitor.steady_spans, latest);
  shortage.floor_is_near =
      std::max(shortage.until_floor, at_latest_rate(to_floor, monitor.quick_spans, latest)) <
      kNoTimeToSpare;
  // One step down has no speed: it may have ended where it is.
  const Amount before = monitor.previous.available;
  if (monitor.on_disk || before >= monitor.threshold || before <= latest.available) return;
  // An eviction takes more than a second, and a kill a few samples.
  const Amount left = shortage.available - unusable;
  const bool is_last_chance = at_latest_rate(left, monitor.quick_spans, latest) < 100ms;
  shortage.runs_out = is_last_chance || at_median_rate(left, monitor.quick_spans, latest) < 1s;
  if (!shortage.runs_out || shortage.at_floor()) return;
  shortage.emergency = is_last_chance ? Emergency::NearlyOut : Emergency::AboutToRunOut;
}

}  // namespace

Shortage shortage_of(Signal signal, const SignalVerdict& verdict, bool hard) {
  const ThresholdVerdict& threshold = (hard ? verdict.hard : verdict.soft).value();
  const Level& level = verdict.level.value();
  const Amount floor = floor_of(signal, verdict.hard.value_or(threshold).value, level.unusable);
  const bool nearly_out = has_last_resort(resource_of(signal)) && level.available < floor;
  return {.signal = signal,
          .available = level.available,
          .threshold = threshold.value,
          .minimum_reclaim = verdict.minimum_reclaim,
          .floor = floor,
          .hard = hard,
          .given = threshold.origin == Origin::Flag || threshold.origin == Origin::ConfigFile,
          .read_only = verdict.read_only,
          .emergency = nearly_out ? Emergency::NearlyOut : Emergency::None};
}

void SignalMonitor::update(Signal signal, const SignalVerdict& verdict, Duration thrashing_for,
                           Instant now) {
  on_disk = condition_of(signal) == Condition::Disk;
  threshold = guard_threshold(verdict);
  const auto before = std::exchange(shortage, std::nullopt);
  const bool is_fresh = on_disk || now - verdict.taken_at <= kOldestToActOn;
  level = is_fresh && threshold > Amount() ? verdict.level : std::nullopt;
  if (!level) return;

  roomy_from = first_threshold_of(verdict) * kRoomyThresholds;
  if (verdict.taken_at != latest.time) previous = latest;
  latest = {verdict.taken_at, level->available};
  // MemAvailable moves in per-CPU batches, so a shorter span gives wild rates.
  add_point(quick_spans, latest, 100ms);
  add_point(steady_spans, latest, 1s);
  follow_crossing(under_hard_since, verdict.hard, latest.available, now);
  follow_crossing(under_soft_since, verdict.soft, latest.available, now);
  const bool hard = under_hard_since && verdict.hard->firing;
  if (hard || (under_soft_since && verdict.soft->firing)) {
    shortage = shortage_of(signal, verdict, hard);
    shortage->began_at = (hard ? under_hard_since : under_soft_since).value();
    add_rates(*shortage, *this, level->unusable);
  }
  const bool is_urgent = shortage && shortage->emergency != Emergency::None;
  if (thrashing_for >= (is_urgent ? kThrashingEmergency : kThrashingToEvict)) {
    shortage = shortage_of(signal, verdict, verdict.hard.has_value());
    shortage->thrashing = true;
    shortage->began_at = now - thrashing_for;
    shortage->until_floor = kThrashingEmergency - thrashing_for;
    if (thrashing_for >= kThrashingEmergency) shortage->emergency = Emergency::Thrashing;
  }
  if (!shortage) {
    lowest_measured_at.reset();
    return first_measured_at.reset();
  }
  shortage->lasted = now - shortage->began_at;
  shortage->first_measured_at = first_measured_at;
  const auto stage = [](const Shortage& one) {
    return std::tuple(one.hard, one.emergency, one.may_be_a_dip());
  };
  if (!before || stage(*before) != stage(*shortage)) changed_at = now;
}

bool SignalMonitor::wants_usage(const History& history, bool expectant, Duration rest,
                                Instant now) const {
  if (!level || !history.measured_at) return level.has_value();
  const Amount available = level->available;
  const Amount headroom = available - roomy_from;
  if (shortage && shortage->emergency != Emergency::None &&
      (!lowest_measured_at || available < *lowest_measured_at - noise_at(threshold))) {
    return true;
  }
  // The taint waits for this one.
  if (expectant && headroom >= Amount() && history.available < roomy_from) return true;
  const Duration age = now - *history.measured_at;
  if (age < rest) return false;
  const Amount moved = std::max(history.available - available, available - history.available);
  if (changed_at > history.measured_at || moved > std::max(threshold / 16, headroom / 8))
    return true;
  // A measurement of a disk takes a walk only if its free space has moved.
  if (!shortage && !expectant) return age >= (on_disk || headroom >= Amount() ? 30s : 10s);
  const Duration soonest = on_disk ? 1s : 100ms;
  return age >= std::clamp((now - changed_at) / 2, soonest, soonest * 10);
}

void SignalMonitor::measured(Instant now) {
  if (!shortage) return;
  first_measured_at = first_measured_at.value_or(now);
  if (shortage->emergency == Emergency::None) return;
  lowest_measured_at = std::min(lowest_measured_at.value_or(latest.available), latest.available);
}

}  // namespace barostat::policy
