// A pod's containers do not always lie in its cgroup. Docker in a privileged pod makes /docker/ID,
// and a runtime with another cgroup driver than the kubelet's takes the pod's slice for a name.
#pragma once

#include <map>
#include <string>

#include "probes/pod_usage.h"

namespace barostat::probes {

// Gives each pod the cgroups outside the pods' tree that have its UID in their name, or whose first
// process descends from one of its own. A systemd service is always the host's.
void add_outliers(const HostLayout& host, std::map<std::string, PodCgroup>& pods);

// The name that it goes by among the pod's containers.
std::string container_name_of(const PodCgroup& outlier);

}  // namespace barostat::probes
