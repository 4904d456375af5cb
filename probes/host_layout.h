#pragma once

#include <string>
#include <vector>

#include "agent/base/units.h"

namespace barostat::probes {

struct HostPath {
  std::string path;
  bool guessed = true;  // a distribution's habit, not named by a flag or a config file

  bool operator==(const HostPath&) const = default;
};

enum class Runtime { Containerd, Crio };

// Where things are on this host. Every path is ready to open: `root` is already in front.
struct HostLayout {
  std::string root = "/";
  HostPath nodefs;
  HostPath imagefs;
  std::string kubelet_dir;
  std::string runtime_dir;  // the container runtime's root
  std::string pod_logs_dir;
  std::string cgroup_root;  // the kubelet's cgroupRoot, a cgroup name; empty for none
  Runtime runtime = Runtime::Containerd;
  bool cni_probe = true;
  HostPath cni_conf_dir;
  std::vector<HostPath> cni_bin_dirs;
  std::string cni_default_network;  // CRI-O's choice by name; empty for the first valid
  // Not empty while the runtime's config cannot be read. Its guessed folders then prove nothing.
  std::string runtime_unknown_why;
  bool runtime_awaits_restart = false;  // it still runs with other CNI folders than these
  WallTime cni_moved_at;                // when it was seen to take these up in place of others

  bool operator==(const HostLayout&) const = default;
};

}  // namespace barostat::probes
