#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/base/ip_address.h"
#include "agent/model/mode.h"
#include "agent/model/taint.h"
#include "agent/policy/settings.h"
#include "probes/host_layout.h"

namespace barostat::config {

struct ConfigFile {
  std::string path;
  std::string text;

  bool operator==(const ConfigFile&) const = default;
};

// What discovery read. While none of it changes, its results stand.
struct Footprint {
  std::set<std::string> paths;  // there or not; the last part of one may hold shell wildcards
  std::set<std::string> process_folders;
  bool kubelet_runs = false;
  std::string runtime_folder;  // of those, the runtime's; empty if it does not run
};

// A flag or a line that is in force.
struct GivenSetting {
  std::string key;
  std::string value;  // for a list of signals, one entry of it
  Origin origin = Origin::Default;
  std::string place;  // FILE:LINE; empty for a flag

  bool operator==(const GivenSetting&) const = default;
};

struct HostMemory;  // the last good meaning of the host's files

// Flags, config files, the cluster's settings, the kubelet's own settings and defaults, merged and
// validated.
struct Settings {
  policy::PressureSettings pressure;
  policy::EvictionSettings eviction;
  Mode mode = Mode::Evict;
  Mode host_mode = Mode::Evict;  // before the cluster's settings have lowered it
  TaintKeys taint_keys = TaintKeys::Auto;
  PerCondition<std::vector<Taint>> further_taints;
  probes::HostLayout host;

  ClientKind client = ClientKind::Kubernetes;
  std::string local_dir;  // for the local client
  std::vector<std::string> kubeconfig_candidates;
  bool kubeconfig_given = false;
  bool reads_cluster = true;
  bool has_cluster_copy = false;  // at the start, the state folder had one, even if it is empty
  std::string context;            // of the kubeconfig; empty for its current one
  std::string node_name;          // only when given to barostat
  std::string
      kubelet_node_name;  // only when the kubelet was given one that outranks its certificate
  std::string fallback_node_name;  // the kubelet's override, else the lower-cased host name

  std::string metrics_address = "127.0.0.1:9746";
  std::vector<IpSubnet> metrics_allow;  // empty: the site
  bool metrics_workloads = false;
  std::string runtime_dir = "/run/barostat";
  std::string state_dir;  // empty: not named, and so the runtime folder

  std::vector<std::string> config_files;  // those that were read, in order
  std::vector<ConfigFile> config_texts;
  std::vector<ConfigFile> cluster_texts;  // the keys of the ConfigMap that are for this node
  std::vector<GivenSetting> given;
  Footprint footprint;
  std::shared_ptr<const HostMemory> host_memory;
  std::vector<std::string> discovered_files;
  std::string distribution;  // kubeadm, k3s, rke2, k0s, microk8s, k8s-snap or none
  // Whether the kubelet has a threshold of its own for a signal. Empty if none was found.
  std::optional<PerSignal<bool>> kubelet_guards;
  bool kubelet_lets_pods_swap = false;
  std::vector<std::string> notes;     // worth saying once, but no error
  std::vector<std::string> slips;     // thresholds that are valid, and hardly what was meant
  std::vector<std::string> warnings;  // something is wrong on the host, and barostat goes on
};

}  // namespace barostat::config
