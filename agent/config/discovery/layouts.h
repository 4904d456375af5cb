#pragma once

#include "agent/config/discovery/distribution.h"

namespace barostat::config {

// Each reads the host as if that distribution were the one installed.
Distribution kubeadm_layout(HostFiles& files, const NodeProcesses& processes);
Distribution k0s_layout(HostFiles& files, const NodeProcesses& processes);
Distribution k3s_layout(HostFiles& files, const NodeProcesses& processes);
Distribution rke2_layout(HostFiles& files, const NodeProcesses& processes);
Distribution microk8s_layout(HostFiles& files, const NodeProcesses& processes);
Distribution k8s_snap_layout(HostFiles& files, const NodeProcesses& processes);

// Where a distribution starts the kubelet as a process of its own, that one's flags are the last
// word.
void adopt_running_kubelet(Distribution& distribution, const NodeProcesses& processes);

}  // namespace barostat::config
