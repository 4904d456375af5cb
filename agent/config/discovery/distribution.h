#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/config/discovery/processes.h"

namespace barostat::config {

// How a container runtime is started, and where it keeps things unless told otherwise.
struct RuntimeLayout {
  std::string socket;
  CommandLine flags;
  std::string config;
  std::string root;
  std::vector<std::string> cni_conf_dirs;  // its habits, for when there is no config to read
  std::vector<std::string> cni_bin_dirs;
};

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
  std::string node_name;  // one that the kubelet or the distribution was given; else empty
  bool certificate_names_node = true;  // else the kubelet may register under any name
  // k3s and RKE2 write their kubelet settings as drop-ins, which the user's own files override.
  std::string generated_config_dir;
  std::string built_in_eviction_hard;

  std::string runtime_endpoint;                  // empty unless the distribution was told of one
  std::optional<RuntimeLayout> bundled_runtime;  // counts only while the kubelet uses its socket
};

struct Installation {
  Distribution distribution;  // kubeadm's layout when there is no sign of any
  bool found = false;
  std::vector<std::string> all_kubeconfigs;  // of every distribution, this one's first
};

// The one that runs, else the one with the newest credential, else the one with the newest marker.
Installation find_installation(HostFiles& files, const NodeProcesses& processes);

}  // namespace barostat::config
