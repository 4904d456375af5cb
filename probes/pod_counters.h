#pragma once

#include <optional>
#include <string_view>

#include "probes/pod_usage.h"

namespace barostat::probes {

// From a pod's memory.stat, of either cgroup version, the RAM that is charged to it in all, and on
// v2 the swap.
std::optional<PodMemory> parse_pod_memory(std::string_view stat, Bytes usage, Bytes swap = {});

}  // namespace barostat::probes
