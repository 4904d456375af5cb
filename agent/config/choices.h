#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/config/settings.h"
#include "agent/config/threshold_layer.h"

namespace barostat::config {

// A value that the user gave. Empty when they gave none.
struct Given {
  std::string value;
  std::string place;  // "--flag" or "FILE:LINE: key"

  explicit operator bool() const { return !value.empty(); }
};

// A list that the last source to name it fills alone.
struct GivenList {
  std::vector<Given> items;
  std::optional<std::string> source;  // the file, empty for flags; none until one names it
};

// What flags and config files say, before discovery fills in the rest.
struct Choices {
  Settings settings;  // the values that depend on nothing else
  // A path that they name must be there, and sound. Not so for settings that were accepted earlier.
  bool strict = true;
  ThresholdLayer flag_thresholds{.origin = Origin::Flag};
  ThresholdLayer file_thresholds{.origin = Origin::ConfigFile};
  ThresholdLayer cluster_thresholds{.origin = Origin::Cluster};
  Mode cluster_mode = Mode::Evict;
  bool cluster_is_new = false;  // its thresholds must be whole
  PerCondition<GivenList> further_taints;
  GivenList protect_namespaces;
  GivenList evict_first_namespaces;
  GivenList protect_annotation_namespaces;
  GivenList metrics_allow;
  Given client;
  Given local_dir;
  Given kubeconfig;
  Given kubelet_config;
  Given kubelet_config_dir;
  Given host_root;
  Given nodefs_path;
  Given imagefs_path;
  Given cni_conf_dir;
  GivenList cni_bin_dirs;
};

}  // namespace barostat::config
