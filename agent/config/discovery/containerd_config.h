#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/config/discovery/host_files.h"

namespace barostat::config {

// The folders that a setting of containerd's may have. There is more than one answer where its
// releases read the same files differently, since the files do not say which release runs.
struct ContainerdFolders {
  std::vector<std::string> named;
  bool may_be_default = true;
};

struct ContainerdConfig {
  std::string root;
  std::string snapshotter = "overlayfs";
  std::map<std::string, std::string> snapshotter_roots;  // by name, where the config moves them
  ContainerdFolders cni_conf_dirs;
  ContainerdFolders cni_bin_dirs;
};

// Starts the name of a snapshotter's section, and of its folder in containerd's root.
constexpr std::string_view kSnapshotterPrefix = "io.containerd.snapshotter.v1.";

// With its imports. None if there is no config to read.
std::optional<ContainerdConfig> read_containerd_config(HostFiles& files, const std::string& main);

}  // namespace barostat::config
