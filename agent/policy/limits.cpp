#include "agent/policy/limits.h"

#include <fmt/core.h>

namespace barostat::policy {

std::string describe_binding(Resource resource, const Limits& limits) {
  if (!limits.pods) return "";
  if (!limits.pods_bind) return " on the whole node";
  return std::string(kWithinPodsLimit) + format_amount(resource, limits.pods->capacity);
}

std::string describe_available(Signal signal, Amount available, const Limits& limits) {
  const Resource resource = resource_of(signal);
  return fmt::format("{} is {}{}", name_of(signal), format_amount(resource, available),
                     describe_binding(resource, limits));
}

}  // namespace barostat::policy
