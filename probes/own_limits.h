// What the kernel tells of one cgroup's own memory limit. `dir` is in the memory hierarchy.
#pragma once

#include <optional>
#include <string>

#include "agent/base/reading.h"

namespace barostat::probes {

// Unsupported if it has none.
Reading<Amount> read_memory_limit(const std::string& dir);

// Of a cgroup and all below it. Cgroup v1 has only the first, and forgets a cgroup that is removed.
struct OomCounters {
  std::int64_t processes_killed = 0;
  std::int64_t groups_killed = 0;  // all of a container's processes at once; since Linux 5.17
  std::int64_t limits_met = 0;
};
OomCounters read_oom_counters(const std::string& dir);
// How often this very cgroup's limit has called the OOM killer. Zero on cgroup v1.
std::int64_t read_own_limits_met(const std::string& dir);

// How often it, or a cgroup below it, has had to reclaim at its limit. Zero on cgroup v1.
std::int64_t read_limit_hits_in(const std::string& dir);

}  // namespace barostat::probes
