#pragma once

#include <span>
#include <string>

#include "agent/base/result.h"
#include "probes/host_layout.h"

// The means behind each kill, without the checks of what may be killed. None forks, starts a
// thread, or waits for the processes to end.
namespace barostat::killing {

// Fails unless `dir` is a real cgroup of the live host: with ENOENT if it has gone.
Result<Done> check_live_cgroup(const probes::HostLayout& host, const std::string& dir);

// SIGKILL to those of `pids` that are still in `dir` or below it. Returns how many they were.
Result<std::size_t> kill_members(const std::string& dir, std::span<const int> pids);

// Through cgroup.kill, which cgroup v2 has since Linux 5.14.
Result<Done> kill_cgroup_at_once(const std::string& dir);

// SIGKILL to each process in `dir` and below it, never to one that has taken over a member's PID.
Result<Done> kill_cgroup_by_signals(const std::string& dir);

}  // namespace barostat::killing
