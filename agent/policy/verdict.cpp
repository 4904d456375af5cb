#include "agent/policy/verdict.h"

namespace barostat::policy {

std::string_view name_of(SignalStatus status) {
  switch (status) {
    case SignalStatus::Ok: return "ok";
    case SignalStatus::Low: return "low";
    case SignalStatus::Unknown: return "unknown";
    case SignalStatus::Unsupported: return "unsupported";
  }
  return "";
}

const SignalVerdict& verdict_on_node(const Pressure& pressure, Signal signal) {
  const SignalVerdict& binding = pressure.signals[signal];
  return binding.limits.pods_bind ? pressure.under_other_limit[signal].value() : binding;
}

const SignalVerdict& verdict_on_pods(const Pressure& pressure, Signal signal) {
  static const SignalVerdict none;
  const SignalVerdict& binding = pressure.signals[signal];
  const std::optional<SignalVerdict>& other = pressure.under_other_limit[signal];
  if (!other) return none;
  return binding.limits.pods_bind ? binding : *other;
}

const ThresholdVerdict* met_threshold(const SignalVerdict& signal) {
  if (signal.hard && signal.hard->met) return &*signal.hard;
  if (signal.soft && signal.soft->met) return &*signal.soft;
  return nullptr;
}

Amount guard_threshold(const SignalVerdict& signal) {
  return signal.hard.value_or(signal.soft.value_or(ThresholdVerdict())).value;
}

Amount first_threshold_of(const SignalVerdict& signal) {
  return std::max(guard_threshold(signal), signal.soft ? signal.soft->value : Amount());
}

Signal telling_signal_of(Resource resource, const Pressure& pressure) {
  std::optional<Signal> first;
  for (const Signal signal : kEvictionSignals) {
    if (resource_of(signal) != resource) continue;
    if (pressure.signals[signal].status == SignalStatus::Low) return signal;
    first = first.value_or(signal);
  }
  return first.value();
}

bool measure_the_same(Signal one, Signal other, const Pressure& pressure) {
  const std::string& device = pressure.signals[one].device;
  return resource_of(one) == resource_of(other) && !device.empty() &&
         device == pressure.signals[other].device;
}

Amount missing_to_clear(const SignalVerdict& signal) {
  Amount missing;
  if (signal.ahead_since && met_threshold(signal) == nullptr) {
    missing = ahead_level_of(guard_threshold(signal)) - signal.level.value().available;
  }
  for (const auto& threshold : {signal.hard, signal.soft}) {
    if (!signal.level || !threshold || !threshold->met) continue;
    const bool reclaiming = threshold->firing || signal.level->available >= threshold->value;
    const Amount clears_at = threshold->value + (reclaiming ? signal.minimum_reclaim : Amount());
    missing = std::max(missing, clears_at - signal.level->available);
  }
  return missing;
}

}  // namespace barostat::policy
