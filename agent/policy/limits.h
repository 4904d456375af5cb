// Memory and PIDs run out at the node's capacity, or at the limit of the pods' cgroup.
#pragma once

#include <optional>
#include <string>

#include "agent/model/readings.h"
#include "agent/model/threshold.h"

namespace barostat::policy {

struct Limits {
  Level node;
  std::optional<Level> pods;  // only where something is reserved
  bool pods_bind = false;

  [[nodiscard]] const Level& binding() const { return pods_bind ? pods.value() : node; }
  [[nodiscard]] std::string_view binding_name() const { return pods_bind ? "pods" : "node"; }
};

// The one with less left binds. A percentage is of the limit that it is held against, so the other
// may be under its threshold alone, and then that one binds. The reading must have a level.
Limits limits_of(const SignalReading& reading, const SignalThresholds& thresholds);

// " within the pods' limit of 12Gi", or " on the whole node". Empty if there is only one limit.
std::string describe_binding(Resource resource, const Limits& limits);
// "memory.available is 50Mi", and those words.
std::string describe_available(Signal signal, Amount available, const Limits& limits);

}  // namespace barostat::policy
