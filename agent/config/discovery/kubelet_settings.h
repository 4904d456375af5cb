#pragma once

#include <string>

#include "agent/config/choices.h"
#include "agent/config/discovery/distribution.h"

namespace barostat::config {

// What the kubelet runs with: its config file, then its drop-ins, then its flags.
struct KubeletSettings {
  ThresholdLayer thresholds{.origin = Origin::Kubelet};  // only those that something names
  PerSignal<bool> guards;                                // counting its own defaults too
  std::string cgroup_root;
  std::string pod_logs_dir;
  std::string runtime_endpoint;
  bool lets_pods_swap = false;
  std::string config_file;  // empty if there was none to read
};

// Throws InputError for a fault in a file that strict `choices` name. Any other is noted in
// `files`, and the hard thresholds that it may concern are unknown.
KubeletSettings read_kubelet_settings(HostFiles& files, const Distribution& distribution,
                                      const Choices& choices);

}  // namespace barostat::config
