#include "agent/policy/eviction/signal_monitor.h"

#include <algorithm>
#include <utility>

#include "agent/policy/stall.h"

namespace barostat::policy {
namespace {

// Longer than the 5 s over which stalls are averaged, so that one burst does not count.
constexpr Duration kThrashingToEvict = 6s;
// Memory and PIDs move too fast for a reading that is still good enough for a taint.
constexpr Duration kOldestToActOn = 1s;
// Any nearer the floor, waiting out a dip would cost a leak much of its grace.
constexpr Duration kNoTimeToSpare = 4 * kLongestDip;
// Four samples' worth of the fastest leak. Half of a large threshold would waste memory.
constexpr Amount kHighestMemoryFloor = amount_of(mebibytes(200));

// The upper half of a threshold is the Eviction API's time, and the lower the last resort's. For a
// disk it only ends a grace, and does so well before the threshold if that is still to come.
Amount floor_of(Signal signal, Amount threshold, const Level& level) {
  if (condition_of(signal) == Condition::Disk) {
    return level.available < threshold ? threshold - threshold / 4
                                       : (level.available + threshold) / 2;
  }
  const Amount floor = std::max(threshold / 2, std::min(threshold, level.unusable));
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

void add_rates(Shortage& shortage, const SignalMonitor& monitor, Amount unusable) {
  const TracePoint latest = monitor.latest;
  const Amount to_floor = shortage.available - shortage.floor;
  shortage.until_floor = monitor.steady.at_median_rate(to_floor, latest);
  const Duration at_this_moment = monitor.quick.at_latest_rate(to_floor, latest);
  shortage.floor_is_near = std::max(shortage.until_floor, at_this_moment) < kNoTimeToSpare;
  // One step down has no speed: it may have ended where it is.
  const Amount before = monitor.previous.available;
  if (monitor.on_disk || before >= monitor.threshold || before <= latest.available) return;
  // An eviction takes more than a second, and a kill a few samples.
  const Amount left = shortage.available - unusable;
  const bool is_last_chance = monitor.quick.at_latest_rate(left, latest) < 100ms;
  shortage.runs_out = is_last_chance || monitor.quick.at_median_rate(left, latest) < 1s;
  if (!shortage.runs_out || shortage.at_floor()) return;
  shortage.emergency = is_last_chance ? Emergency::NearlyOut : Emergency::AboutToRunOut;
}

}  // namespace

Shortage shortage_of(Signal signal, const SignalVerdict& verdict, bool hard) {
  const ThresholdVerdict& threshold = (hard ? verdict.hard : verdict.soft).value();
  const Level& level = verdict.level.value();
  const Amount floor = floor_of(signal, verdict.hard.value_or(threshold).value, level);
  const bool nearly_out = has_last_resort(resource_of(signal)) && level.available < floor;
  return {.signal = signal,
          .available = level.available,
          .threshold = threshold.value,
          .minimum_reclaim = verdict.minimum_reclaim,
          .floor = floor,
          .hard = hard,
          .given = threshold.origin < Origin::Kubelet,
          .ahead = verdict.ahead_since && !threshold.met,
          .fault = verdict.fault,
          .emergency = nearly_out ? Emergency::NearlyOut : Emergency::None,
          .limits = verdict.limits};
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
  quick.add(latest, 100ms);
  steady.add(latest, 1s);
  follow_crossing(under_hard_since, verdict.hard, latest.available, now);
  follow_crossing(under_soft_since, verdict.soft, latest.available, now);
  const bool hard = under_hard_since && verdict.hard->firing;
  const bool soft = under_soft_since && verdict.soft->firing;
  if (hard || soft || verdict.ahead_since) {
    shortage = shortage_of(signal, verdict, hard || !soft);
    if (hard || soft) shortage->lasted = now - (hard ? under_hard_since : under_soft_since).value();
    shortage->lasted = std::max(shortage->lasted, now - verdict.ahead_since.value_or(now));
    add_rates(*shortage, *this, level->unusable);
  }
  const bool is_urgent = shortage && shortage->emergency != Emergency::None;
  if (thrashing_for >= (is_urgent ? kThrashingEmergency : kThrashingToEvict)) {
    shortage = shortage_of(signal, verdict, verdict.hard.has_value());
    shortage->thrashing = true;
    shortage->lasted = thrashing_for;
    shortage->until_floor = kThrashingEmergency - thrashing_for;
    if (thrashing_for >= kThrashingEmergency) shortage->emergency = Emergency::Thrashing;
  }
  if (before && shortage && before->ahead != shortage->ahead) first_measured_at.reset();
  if (!shortage) {
    lowest_measured_at.reset();
    return first_measured_at.reset();
  }
  shortage->first_measured_at = first_measured_at;
  const auto stage = [](const Shortage& one) {
    return std::tuple(one.hard, one.emergency, one.may_be_a_dip());
  };
  if (!before || stage(*before) != stage(*shortage)) changed_at = now;
}

void SignalMonitor::measured(Instant now) {
  if (!shortage) return;
  first_measured_at = first_measured_at.value_or(now);
  if (shortage->emergency == Emergency::None) return;
  lowest_measured_at = std::min(lowest_measured_at.value_or(latest.available), latest.available);
}

void LimitMonitors::update(Signal signal, const Pressure& pressure, Duration thrashing_for,
                           Instant now) {
  const SignalVerdict& whole = verdict_on_node(pressure, signal);
  const bool may_thrash = signal == Signal::MemoryAvailable && memory_is_short(whole);
  node.update(signal, whole, may_thrash ? thrashing_for : 0s, now);
  pods.update(signal, verdict_on_pods(pressure, signal), 0s, now);
  const bool node_cannot_wait = node.shortage &&
                                (node.shortage->thrashing || node.shortage->at_floor()) &&
                                !(pods.shortage && pods.shortage->at_floor());
  pods_bind = pressure.signals[signal].limits.pods_bind && !node_cannot_wait;
}

}  // namespace barostat::policy
