// Readings of consumers at their own memory limits, in the policy's terms. None waits on a disk.
#pragma once

#include "agent/policy/own_limit/oom_kills.h"
#include "agent/policy/own_limit/thrashing.h"
#include "probes/cgroup_stalls.h"

namespace barostat::sampling {

// It reads files of every container, so it is only for when the node's counter has moved.
policy::OomCensus take_oom_census(const probes::HostLayout& host, Amount processes_killed);

// The pods that have stalled since `totals` was last given.
std::map<std::string, policy::PodStall> read_pod_stalls(const probes::HostLayout& host,
                                                        probes::StallTotals& totals);

}  // namespace barostat::sampling
