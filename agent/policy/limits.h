// Memory and PIDs run out at the node's capacity, or at the limit of the pods' cgroup.
#pragma once

#include <optional>
#include <string>

#include "agent/base/reading.h"
#include "agent/model/signal.h"

namespace barostat::policy {

struct Limits {
  Level node;
  std::optional<Level> pods;  // only where something is reserved
  bool pods_bind = false;

  [[nodiscard]] const Level& binding() const { return pods_bind ? pods.value() : node; }
  [[nodiscard]] std::string_view binding_name() const { return pods_bind ? "pods" : "node"; }
};

inline constexpr std::string_view kWithinPodsLimit = " within the pods' limit of ";

// " within the pods' limit of 12Gi", or " on the whole node". Empty if there is only one limit.
std::string describe_binding(Resource resource, const Limits& limits);
// "memory.available is 50Mi", and those words.
std::string describe_available(Signal signal, Amount available, const Limits& limits);

}  // namespace barostat::policy
