#include "agent/config/keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/config/choices.h"
#include "agent/config/cluster_files.h"
#include "agent/config/given_settings.h"
#include "agent/config/namespace_pattern.h"
#include "agent/config/values.h"
#include "agent/model/marks.h"

namespace barostat::config {
namespace {

// The one of `values` that is named.
template <class Enum>
Enum choose(const Assignment& given, std::initializer_list<Enum> values) {
  std::vector<std::string> words;
  for (const Enum value : values) {
    if (lower_case(given.value) == words.emplace_back(name_of(value))) return value;
  }
  throw InputError(
      fmt::format("unknown value {}: write one of {}", in_quotes(given.value), join(words, ", ")));
}

// A relative path in a file starts at that file, since a service has no useful working folder.
std::string anchored_path(std::string_view path, const Assignment& given) {
  if (path.empty() || path.starts_with('/') || given.file.empty()) return std::string(path);
  return join_path(parent_folder(given.file), path);
}

ThresholdLayer& layer_for(Choices& choices, const Assignment& given) {
  if (given.from_cluster) return choices.cluster_thresholds;
  return given.file.empty() ? choices.flag_thresholds : choices.file_thresholds;
}

std::vector<Given>& list_to_extend(Choices& choices, GivenList& list, const Assignment& given) {
  if (list.source != given.file && !list.items.empty() && !given.value.empty()) {
    choices.settings.notes.push_back(
        fmt::format("{} replaces the list from {}", given.place(), list.items.front().place));
  }
  if (list.source != given.file || given.value.empty()) list = {.source = given.file};
  return list.items;
}

template <SignalMap Map>
void set_signal_map(Choices& choices, const Assignment& given) {
  for (const auto& entry : split_signal_entries(Map, given.value).or_throw()) {
    set_entry(layer_for(choices, given), Map, entry, given.place()).or_throw();
  }
}

template <Given Choices::*Member>
void set_path(Choices& choices, const Assignment& given) {
  choices.*Member = {anchored_path(given.value, given), given.place()};
}

template <Condition Followed>
void add_further_taints(Choices& choices, const Assignment& given) {
  auto& specs = list_to_extend(choices, choices.further_taints[Followed], given);
  for (const auto spec : list_items(given.value)) {
    specs.push_back({std::string(spec), given.place()});
  }
}

void add_cni_bin_dirs(Choices& choices, const Assignment& given) {
  auto& folders = list_to_extend(choices, choices.cni_bin_dirs, given);
  for (const auto folder : list_items(given.value)) {
    folders.push_back({anchored_path(folder, given), given.place()});
  }
}

void set_transition_period(Choices& choices, const Assignment& given) {
  choices.settings.pressure.transition_period = parse_duration(given.value).or_throw();
  choices.settings.pressure.transition_period_given = true;
}

void set_max_pod_grace(Choices& choices, const Assignment& given) {
  auto& grace = choices.settings.eviction.max_pod_grace;
  grace.reset();
  if (!given.value.empty()) grace = parse_grace_limit(given.value).or_throw();
}

void set_stall_threshold(Choices& choices, const Assignment& given) {
  const double percent = parse_percentage(given.value).or_throw();
  if (percent > 100) throw InputError(in_quotes(given.value) + " is too much: write 0% to 100%");
  auto& share = choices.settings.pressure.stall_threshold_share;
  share = percent / 100;
  if (percent == 0 || percent == 100) share.reset();
}

void set_mode(Choices& choices, const Assignment& given) {
  (given.from_cluster ? choices.cluster_mode : choices.settings.mode) =
      choose(given, {Mode::Observe, Mode::Taint, Mode::Evict});
}

void set_eviction_order(Choices& choices, const Assignment& given) {
  choices.settings.eviction.order =
      choose(given, {policy::EvictionOrder::Qos, policy::EvictionOrder::Kubelet});
}

void set_kill_scope(Choices& choices, const Assignment& given) {
  choices.settings.eviction.kill_scope = choose(
      given, {policy::KillScope::Pods, policy::KillScope::Critical, policy::KillScope::Host});
}

template <GivenList Choices::*Member>
void add_namespaces(Choices& choices, const Assignment& given) {
  auto& patterns = list_to_extend(choices, choices.*Member, given);
  for (const auto pattern : parse_namespace_patterns(given.value).or_throw()) {
    patterns.push_back({std::string(pattern), given.place()});
  }
}

void set_protect_priority(Choices& choices, const Assignment& given) {
  auto& priority = choices.settings.eviction.protect_priority;
  priority.reset();
  if (!given.value.empty()) priority = parse_priority(given.value).or_throw();
}

void set_evict_at_limit(Choices& choices, const Assignment& given) {
  const auto share = given.value.empty() ? 0 : parse_limit_share(given.value);
  if (!share)
    throw InputError(in_quotes(given.value) +
                     " is not a percentage under 100%: write one such as 90%, or off");
  choices.settings.eviction.evict_at_limit_share = *share;
}

void set_taint_keys(Choices& choices, const Assignment& given) {
  choices.settings.taint_keys =
      choose(given, {TaintKeys::Auto, TaintKeys::Standard, TaintKeys::Own});
}

template <bool policy::EvictionSettings::*Member>
void set_eviction_switch(Choices& choices, const Assignment& given) {
  choices.settings.eviction.*Member = parse_boolean(given.value).or_throw();
}

void set_cni_probe(Choices& choices, const Assignment& given) {
  choices.settings.host.cni_probe = parse_boolean(given.value).or_throw();
}

void set_client(Choices& choices, const Assignment& given) {
  choices.settings.client = choose(given, {ClientKind::Kubernetes, ClientKind::Local});
  choices.client = {lower_case(given.value), given.place()};
}

void set_node_name(Choices& choices, const Assignment& given) {
  if (!given.value.empty()) check_node_name(given.value).or_throw();
  choices.settings.node_name = given.value;
}

void set_host_root(Choices& choices, const Assignment& given) {
  // An unset shell variable must not turn a trial on a fake tree into a run on the live host.
  if (given.value.empty()) throw InputError("the value is empty: write a folder, / for this host");
  set_path<&Choices::host_root>(choices, given);
}

void set_metrics_address(Choices& choices, const Assignment& given) {
  check_listen_address(given.value).or_throw();
  choices.settings.metrics_address = given.value;
}

void add_scrapers(Choices& choices, const Assignment& given) {
  auto& subnets = list_to_extend(choices, choices.metrics_allow, given);
  if (subnets.empty()) choices.settings.metrics_allow.clear();
  for (const auto text : list_items(given.value)) {
    const auto subnet = parse_ip_subnet(text);
    if (!subnet) {
      throw InputError(in_quotes(text) +
                       " is no network: write ones such as 192.0.2.0/24 or "
                       "2001:db8::/32, with commas between them");
    }
    subnets.push_back({std::string(text), given.place()});
    choices.settings.metrics_allow.push_back(*subnet);
  }
}

void set_metrics_workloads(Choices& choices, const Assignment& given) {
  choices.settings.metrics_workloads = parse_boolean(given.value).or_throw();
}

void set_runtime_dir(Choices& choices, const Assignment& given) {
  if (given.value.empty()) throw InputError("the value is empty: write a folder");
  choices.settings.runtime_dir = anchored_path(given.value, given);
}

void set_state_dir(Choices& choices, const Assignment& given) {
  if (given.value.empty()) throw InputError("the value is empty: write a folder");
  choices.settings.state_dir = anchored_path(given.value, given);
}

void set_trial_period(Choices& choices, const Assignment& given) {
  choices.settings.pressure.trial_period = parse_duration(given.value).or_throw();
}

void set_context(Choices& choices, const Assignment& given) {
  choices.settings.context = given.value;
}

void set_cluster_settings(Choices& choices, const Assignment& given) {
  choices.settings.reads_cluster = parse_boolean(given.value).or_throw();
}

// clang-format off
constexpr Key kDecisionKeys[] = {
    {"mode", "observe|taint|evict", "How far barostat goes. Default: evict", set_mode},
    {"eviction-hard", "SIGNAL<VALUE,...",
     "Thresholds that act at once; 0% switches one off. Default: the kubelet's, else built in",
     set_signal_map<SignalMap::Hard>},
    {"eviction-soft", "SIGNAL<VALUE,...", "Thresholds that act after their grace period",
     set_signal_map<SignalMap::Soft>},
    {"eviction-soft-grace-period", "SIGNAL=DURATION,...",
     "How long each soft threshold must be crossed", set_signal_map<SignalMap::SoftGrace>},
    {"eviction-minimum-reclaim", "SIGNAL=VALUE,...",
     "How far above its threshold a signal must climb to clear",
     set_signal_map<SignalMap::MinimumReclaim>},
    {"eviction-pressure-transition-period", "DURATION",
     "How long a condition outlasts its pressure. Default: the kubelet's, else 60s, ended early "
     "once the cause has left and twice the threshold is free",
     set_transition_period},
    {"eviction-max-pod-grace-period", "SECONDS",
     "The most grace for a pod that is evicted in a shortage. Default: none; a pod gets its own, "
     "cut to the time that is left, and at least 1s",
     set_max_pod_grace},
    {"threshold-trial-period", "DURATION",
     "How long a raised threshold taints, while only the one before it evicts; 0s for not at all. "
     "Default: 10m",
     set_trial_period},
    {"memory-stall-threshold", "PERCENT",
     "Memory stall that counts as thrashing; 0% switches it off. Default: 20%",
     set_stall_threshold},
    {"eviction-order", "qos|kubelet",
     "qos: the workload that grew goes, and where others must make room, they go by QoS class. "
     "kubelet: the pod that the kubelet would choose goes, whoever grew. Default: qos",
     set_eviction_order},
    {"evict-within-request", "BOOL",
     "Let the order also take pods that use no more than they request. Default: false",
     set_eviction_switch<&policy::EvictionSettings::evict_within_request>},
    {"evict-at-limit", "PERCENT",
     "Evict a pod that grows past this share of its own memory limit, before the kernel kills it. "
     "The pod's annotation barostat/evict-at-limit wins. Default: off",
     set_evict_at_limit},
    {"emergency-kill", "BOOL",
     "Kill the victim locally when the API would be too slow. Default: true",
     set_eviction_switch<&policy::EvictionSettings::emergency_kill>},
    {"emergency-kill-scope", "pods|critical|host",
     "What it may kill: ordinary pods, also critical ones and those within their requests, or also "
     "host services. Default: host",
     set_kill_scope},
    {"protect-namespaces", "GLOB,...", "Namespaces whose pods are never evicted or killed",
     add_namespaces<&Choices::protect_namespaces>},
    {"evict-first-namespaces", "GLOB,...", "Namespaces whose pods count as of the lowest priority",
     add_namespaces<&Choices::evict_first_namespaces>},
    {"protect-annotation-namespaces", "GLOB,...",
     "Where the annotation barostat/protect is honoured; empty for nowhere. Default: fully in "
     "kube-system, and elsewhere only against other pods' growth",
     add_namespaces<&Choices::protect_annotation_namespaces>},
    {"protect-priority", "N",
     "Pods of this priority or more count as system-critical. Default: none",
     set_protect_priority},
    {"taint-keys", "auto|standard|own",
     "node.kubernetes.io/ keys, barostat/ keys, or the first that works. Default: auto",
     set_taint_keys},
    {"memory-taint", "TAINT,...",
     "Further taints under memory pressure, each barostat/NAME[=VALUE]:EFFECT",
     add_further_taints<Condition::Memory>},
    {"disk-taint", "TAINT,...", "Further taints under disk pressure",
     add_further_taints<Condition::Disk>},
    {"pid-taint", "TAINT,...", "Further taints under PID pressure",
     add_further_taints<Condition::Pid>},
    {"network-taint", "TAINT,...", "Further taints while the network is unavailable",
     add_further_taints<Condition::Network>},
    {"cni-probe", "BOOL", "Check the CNI config and its binaries. Default: true", set_cni_probe},
};

constexpr Key kHostKeys[] = {
    {"cluster-settings", "BOOL",
     "Also take settings from the ConfigMap kube-system/barostat. Default: true",
     set_cluster_settings},
    {"client", "kubernetes|local", "A cluster, or manifests in a folder. Default: kubernetes",
     set_client},
    {"local-dir", "DIR", "Where the local client keeps node.yaml and reads pods/",
     set_path<&Choices::local_dir>},
    {"kubeconfig", "FILE", "The credential. Default: the kubelet's",
     set_path<&Choices::kubeconfig>},
    {"context", "NAME", "The context of that kubeconfig. Default: its current one", set_context},
    {"node-name", "NAME", "This node's name. Default: the kubelet's", set_node_name},
    {"kubelet-config", "FILE", "The KubeletConfiguration. Default: the kubelet's",
     set_path<&Choices::kubelet_config>},
    {"kubelet-config-dir", "DIR", "Its drop-in folder. Default: the kubelet's",
     set_path<&Choices::kubelet_config_dir>},
    {"host-root", "DIR", "Where the host's / is; goes before default and discovered paths",
     set_host_root},
    {"nodefs-path", "DIR", "A folder on nodefs. Default: the kubelet's folder",
     set_path<&Choices::nodefs_path>},
    {"imagefs-path", "DIR", "A folder on imagefs. Default: the snapshotter's folder",
     set_path<&Choices::imagefs_path>},
    {"cni-conf-dir", "DIR", "The CNI config folder. Default: the runtime's",
     set_path<&Choices::cni_conf_dir>},
    {"cni-bin-dir", "DIR,...", "The CNI plugin folders. Default: the runtime's", add_cni_bin_dirs},
    {"metrics-address", "HOST:PORT",
     "Where metrics are served; :PORT is all addresses. Default: 127.0.0.1:9746",
     set_metrics_address},
    {"metrics-allow", "CIDRS",
     "Who may scrape the metrics. Default: loopback, private and shared addresses, and the "
     "networks of this host's interfaces",
     add_scrapers},
    {"metrics-workloads", "BOOL",
     "Also serve series that name the top few workloads and the last victims. Default: false",
     set_metrics_workloads},
    {"runtime-dir", "DIR", "The daemon's status and pod cache. Default: /run/barostat",
     set_runtime_dir},
    {"state-dir", "DIR",
     "What outlives a reboot: incidents, unsent Events and the last good settings. Default: "
     "$STATE_DIRECTORY, else the runtime folder",
     set_state_dir},
};
// clang-format on

}  // namespace

std::string Assignment::place() const {
  return file.empty() ? "--" + key : fmt::format("{}:{}: {}", printable(file), line, key);
}

const std::vector<Key>& all_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> all(std::begin(kDecisionKeys), std::end(kDecisionKeys));
    all.insert(all.end(), std::begin(kHostKeys), std::end(kHostKeys));
    return all;
  }();
  return keys;
}

bool is_about_decisions(std::string_view key) {
  return std::ranges::count(kDecisionKeys, key, &Key::name) > 0;
}

void assign(Choices& choices, const Assignment& assignment) {
  std::vector<std::string> names;
  if (assignment.from_cluster) names.emplace_back(kSelectorKey);
  for (const Key& key : all_keys()) {
    names.emplace_back(key.name);
    if (key.name != assignment.key) continue;
    try {
      if (assignment.from_cluster && !is_about_decisions(key.name))
        throw InputError(
            "the cluster may give only keys about decisions: set this one on the node");
      key.apply(choices, assignment);
      return note_given(choices.settings.given, key, assignment);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", assignment.place(), error.what()));
    }
  }
  throw InputError(fmt::format("{}:{}: unknown key {}: {}", printable(assignment.file),
                               assignment.line, in_quotes(assignment.key),
                               suggestion(assignment.key, names, "see `barostat run --help`")));
}

}  // namespace barostat::config
