#pragma once

#include <string>
#include <vector>

#include "agent/config/discovery/distribution.h"
#include "probes/host_layout.h"

namespace barostat::config {

// The container runtime's folders, by the host's own paths.
struct RuntimeSettings {
  probes::Runtime runtime = probes::Runtime::Containerd;
  probes::HostPath root;
  probes::HostPath images;  // the snapshotter's folder or CRI-O's image store, or else the root
  probes::HostPath cni_conf_dir;
  std::vector<probes::HostPath> cni_bin_dirs;
  std::string cni_default_network;
  std::string process;  // a file in its folder under /proc; empty if none is known to run
};

// `endpoint` is the kubelet's CRI socket; empty if nothing names one.
RuntimeSettings read_runtime_settings(HostFiles& files, const Distribution& distribution,
                                      const NodeProcesses& processes, const std::string& endpoint);

}  // namespace barostat::config
