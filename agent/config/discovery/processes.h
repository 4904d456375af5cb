#pragma once

#include <map>
#include <set>
#include <string>

#include "agent/config/discovery/command_line.h"
#include "agent/config/discovery/host_files.h"

namespace barostat::config {

// By program name: kubelet, kubelite, k3s, rke2, k0s, crio, or that of containerd_at().
using NodeProcesses = std::map<std::string, CommandLine>;

// Leaves out look-alikes: those in a container, an ordinary user's, Docker's own containerd, and a
// passing command such as `k0s status`.
NodeProcesses find_node_processes(const HostFiles& files);
// Whether one of them is the kubelet, or has it built in.
bool includes_kubelet(const NodeProcesses& processes);
// The /proc/PID of each.
std::set<std::string> process_folders(const NodeProcesses& processes);

// The subcommand with which k3s, RKE2 or k0s runs a node, such as "agent". Empty for any other.
std::string node_role(const CommandLine& command);
// One spelling for each socket: "unix:///var/run/a.sock" gives "/run/a.sock".
std::string socket_path(std::string_view endpoint);
// A host may run several. The one at the usual socket, or at none that is named, is "containerd".
std::string containerd_at(std::string_view endpoint);

}  // namespace barostat::config
