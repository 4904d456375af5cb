#pragma once

#include <map>
#include <string>

#include "agent/policy/eviction/ranking.h"
#include "probes/pod_usage.h"

// Turns what the probes say of pods into the policy's terms.
namespace barostat::daemon {

using PodCgroups = std::map<std::string, probes::PodCgroup>;
using PodDisks = std::map<std::string, Reading<probes::PodDisk>>;

// For memory or PIDs. Never waits on a disk.
policy::Usage measure_cgroup_usage(const PodCgroups& cgroups, Resource resource);

// What lies on the filesystem of one of the four disk signals.
policy::Usage disk_usage_for(const PodDisks& disks, Signal signal);

// "NAME (PID N) with AMOUNT", for memory or PIDs; empty if there is none. Reads all of /proc.
std::string describe_largest_host_process(const std::string& root, Resource resource);

}  // namespace barostat::daemon
