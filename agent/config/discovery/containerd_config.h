#pragma once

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
  ContainerdFolders cni_conf_dirs;
  ContainerdFolders cni_bin_dirs;
};

// With its imports. None if there is no config to read.
std::optional<ContainerdConfig> read_containerd_config(HostFiles& files, const std::string& main);

}  // namespace barostat::config
