#pragma once

#include <string>
#include <vector>

#include "agent/config/discovery/processes.h"

namespace barostat::config {

// Where a distribution keeps things, and how it starts the kubelet. Paths are the host's own.
struct Distribution {
  std::string name;
  bool running = false;
  std::vector<std::string> markers;  // any of these shows that it is installed

  CommandLine kubelet;
  std::string kubeconfig;
  std::string kubelet_config;
  std::string kubelet_config_dir;
  std::string kubelet_dir = "/var/lib/kubelet";
  std::string node_name;
  // k3s and RKE2 write their kubelet settings as drop-ins, which the user's own files override.
  std::string generated_config_dir;
  std::string built_in_eviction_hard;

  std::string runtime_endpoint;
  CommandLine containerd;
  std::string containerd_config = "/etc/containerd/config.toml";
  std::string containerd_root = "/var/lib/containerd";
  std::vector<std::string> cni_conf_dirs;  // its habits, beside the runtime's default
  std::vector<std::string> cni_bin_dirs;
};

struct Installation {
  Distribution distribution;  // kubeadm's layout when there is no sign of any
  bool found = false;
  std::vector<std::string> all_kubeconfigs;  // of every distribution, this one's first
};

// The one that runs, else the one with the newest credential, else one that left a marker.
Installation find_installation(HostFiles& files, const NodeProcesses& processes);

}  // namespace barostat::config
