#include "agent/policy/limits.h"

#include <fmt/core.h>

namespace barostat::policy {

Limits limits_of(const SignalReading& reading, const SignalThresholds& thresholds) {
  if (!reading.pods_level) return {*reading.level};
  const auto ease = [&](const Level& level) {
    const bool is_above_hard =
        !thresholds.hard || level.available >= resolve(thresholds.hard->value, level.capacity);
    return std::tuple(is_above_hard, level.available >= resolve_first(thresholds, level.capacity),
                      level.available);
  };
  return {*reading.level, *reading.pods_level, ease(*reading.pods_level) < ease(*reading.level)};
}

std::string describe_binding(Resource resource, const Limits& limits) {
  if (!limits.pods) return "";
  if (!limits.pods_bind) return " on the whole node";
  return " within the pods' limit of " + format_amount(resource, limits.pods->capacity);
}

std::string describe_available(Signal signal, Amount available, const Limits& limits) {
  const Resource resource = resource_of(signal);
  return fmt::format("{} is {}{}", name_of(signal), format_amount(resource, available),
                     describe_binding(resource, limits));
}

}  // namespace barostat::policy
