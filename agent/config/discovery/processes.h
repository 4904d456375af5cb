#pragma once

#include <map>
#include <set>
#include <string>

#include "agent/config/discovery/command_line.h"

namespace barostat::config {

// By program name: kubelet, kubelite, k3s, rke2, k0s, containerd or crio.
using NodeProcesses = std::map<std::string, CommandLine>;

// Leaves out look-alikes: those in a container, an ordinary user's, and Docker's own containerd.
NodeProcesses find_node_processes(const HostFiles& files);
// Whether one of them is the kubelet, or has it built in.
bool includes_kubelet(const NodeProcesses& processes);
// The /proc/PID of each.
std::set<std::string> process_folders(const NodeProcesses& processes);

}  // namespace barostat::config
