// The settings in the cluster's ConfigMap. Anyone who may write that decides what is in it.
#pragma once

#include "agent/base/json.h"
#include "agent/config/settings.h"
#include "agent/model/selector.h"

namespace barostat::config {

// The line that says to which nodes a key of the ConfigMap applies.
constexpr std::string_view kSelectorKey = "nodes";

struct ClusterFile {
  ConfigFile file;  // its path is kube-system/barostat/KEY
  Selector nodes;   // empty for all
};

// The keys that end in .conf, in order. Checks their form and their selectors, not their settings.
// A null `config_map` has none.
Result<std::vector<ClusterFile>> cluster_files_in(const Json& config_map);
std::vector<ConfigFile> files_for_node(const std::vector<ClusterFile>& files, const Labels& labels);

}  // namespace barostat::config
