#include "agent/policy/pacing.h"

#include <algorithm>

namespace barostat::policy {
namespace {

constexpr Duration kSlowestSampling = 1s;
constexpr Duration kFastestSampling = 10ms;
// The next sample comes this much before a threshold can be reached, since a taint takes a while.
constexpr Duration kSamplingLead = 15ms;
// Where the last resort may be due, a leak of 2 GiB/s takes 50 MiB between two of these.
constexpr Duration kSamplingUnderThreshold = 25ms;

// Beyond this much headroom, sampling is at its slowest.
constexpr int kFarSeconds = 4;

// About what one core can fault in, and what it can clone.
constexpr Amount kFastestMemoryUsePerSecond = amount_of(gibibytes(2));
constexpr Amount kFastestPidUsePerSecond{20000};

Duration time_to_use(Amount amount, Amount use_per_second) {
  return Duration(1s) * std::min(amount, use_per_second * kFarSeconds).count() /
         use_per_second.count();
}

// The time that the fastest consumer would need to reach the next threshold.
Duration delay_for(const SignalVerdict& signal, Amount use_per_second) {
  Duration delay = kSlowestSampling;
  for (const auto& threshold : {signal.hard, signal.soft}) {
    if (!signal.level || !threshold) continue;
    // Under a threshold, the next level that matters is exhaustion.
    const Amount available = signal.level->available;
    const Duration until_reached =
        time_to_use(threshold->met ? available : available - threshold->value, use_per_second);
    delay =
        std::min(delay, threshold->met ? std::max(until_reached / 4, kSamplingUnderThreshold)
                                       : std::max(until_reached - kSamplingLead, kFastestSampling));
  }
  return delay;
}

}  // namespace

Duration next_sample_delay(const Pressure& pressure) {
  const auto under_both_limits = [&](Signal signal, Amount use_per_second) {
    return std::min(delay_for(verdict_on_node(pressure, signal), use_per_second),
                    delay_for(verdict_on_pods(pressure, signal), use_per_second));
  };
  return std::min(under_both_limits(Signal::MemoryAvailable, kFastestMemoryUsePerSecond),
                  under_both_limits(Signal::PidAvailable, kFastestPidUsePerSecond));
}

Duration time_to_spare(Amount room) {
  return time_to_use(std::max(room, Amount()), kFastestMemoryUsePerSecond) - kSlowestSampling;
}

bool nears_threshold(const SignalMonitor& monitor, const History& history, Instant now) {
  if (!monitor.on_disk || !monitor.level || !history.measured_at) return false;
  const Amount available = monitor.level->available;
  const Amount fall = history.available - available;
  // Twice the time, since the pod's own pace shows only in its third measurement.
  return available < monitor.roomy_from && fall > noise_at(monitor.threshold) &&
         (now - *history.measured_at) * ratio_of(available - monitor.threshold, fall) <
             2 * kDiskLookAhead;
}

bool measurement_is_due(const SignalMonitor& monitor, const History& history, bool expectant,
                        Duration rest, Instant now) {
  const auto& level = monitor.level;
  const auto& shortage = monitor.shortage;
  if (!level || !history.measured_at) return level.has_value();
  const Amount available = level->available;
  const Amount headroom = available - monitor.roomy_from;
  if (shortage && shortage->emergency != Emergency::None &&
      (!monitor.lowest_measured_at ||
       available < *monitor.lowest_measured_at - noise_at(monitor.threshold))) {
    return true;
  }
  // The taint waits for this one.
  if (expectant && headroom >= Amount() && history.available < monitor.roomy_from) return true;
  const Duration age = now - *history.measured_at;
  if (age < rest) return false;
  const Amount moved = std::max(history.available - available, available - history.available);
  if (monitor.changed_at > history.measured_at ||
      moved > std::max(monitor.threshold / 16, headroom / 8))
    return true;
  if (age >= 1s && nears_threshold(monitor, history, now)) return true;
  // A measurement of a disk takes a walk only if its free space has moved.
  if (!shortage && !expectant) return age >= (monitor.on_disk || headroom >= Amount() ? 30s : 10s);
  const Duration soonest = monitor.on_disk ? 1s : 100ms;
  return age >= std::clamp((now - monitor.changed_at) / 2, soonest, soonest * 10);
}

}  // namespace barostat::policy
