#pragma once

#include <string>

#include "agent/base/result.h"

// The means behind kill_pod_cgroup, without its checks. Neither forks, starts a thread, or waits
// for the processes to end.
namespace barostat::probes {

// Through cgroup.kill, which cgroup v2 has since Linux 5.14.
Result<Done> kill_cgroup_at_once(const std::string& dir);

// SIGKILL to each process in `dir` and below it, never to one that has taken over a member's PID.
Result<Done> kill_cgroup_by_signals(const std::string& dir);

}  // namespace barostat::probes
