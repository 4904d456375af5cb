#pragma once

#include <optional>
#include <string_view>

#include "probes/pod_usage.h"

namespace barostat::probes {

// From a pod's memory.stat, of either cgroup version, and the bytes charged to it in all.
std::optional<PodMemory> parse_pod_memory(std::string_view stat, Bytes usage);

}  // namespace barostat::probes
