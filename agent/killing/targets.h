// What the last resort can end, each with the checks of what must never be killed.
#pragma once

#include <string>

#include "agent/base/result.h"
#include "probes/host_layout.h"
#include "probes/host_processes.h"
#include "probes/pod_usage.h"

namespace barostat::killing {

// For a pod whose processes sit directly in its cgroup; refuses one with a process in a child.
// Needs no fork and no thread. Refuses under a root that is not the live host's.
Result<Done> kill_pod_cgroup(const probes::HostLayout& host, const probes::PodCgroup& cgroup);
// Refuses what kill_pod_cgroup refuses, children apart, and the sandbox. Error.system_code is
// ENOENT if it has ended already.
Result<Done> kill_container_cgroup(const probes::HostLayout& host, const probes::PodCgroup& pod,
                                   const std::string& container);

// SIGKILL through a pidfd, after checking why_untouchable again and that the process is still a
// member. Live root only. No fork, no thread. Error.system_code is ENOENT if no process is left,
// and ESRCH if the largest ended just before the signal.
Result<probes::HostProcess> kill_largest_process(const probes::HostLayout& host,
                                                 const probes::PodCgroup& service, bool by_threads);

}  // namespace barostat::killing
