#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/model/threshold.h"

namespace barostat::policy {

struct PressureSettings {
  Thresholds thresholds = default_thresholds();
  Thresholds inherited = default_thresholds();  // without those that were given to barostat
  std::optional<double> stall_threshold_share = 0.2;
  Duration transition_period = 60s;
  bool transition_period_given = false;  // to barostat itself, and so always kept whole
  Duration network_grace = 3s;
  Duration trial_period = 10min;
  bool kubelet_unknown = false;  // its settings are unreadable, or not written yet
};

enum class EvictionOrder { Qos, Kubelet };
// What the last resort may kill. Each includes the one before.
enum class KillScope { Pods, Critical, Host };

std::string_view name_of(EvictionOrder order);
std::string_view name_of(KillScope scope);

// Names, or globs as fnmatch(3) takes them.
using NamespacePatterns = std::vector<std::string>;

struct EvictionSettings {
  EvictionOrder order = EvictionOrder::Qos;
  bool evict_within_request = false;
  bool emergency_kill = true;
  KillScope kill_scope = KillScope::Host;
  std::optional<Duration> max_pod_grace;   // given to barostat itself
  std::optional<Duration> max_soft_grace;  // the kubelet's, which concerns soft thresholds only
  NamespacePatterns protect_namespaces;
  NamespacePatterns evict_first_namespaces;
  NamespacePatterns protect_annotation_namespaces{"kube-system"};  // where it protects fully
  bool annotation_shields_elsewhere = true;  // from others' growth; not with a given list
  std::optional<std::int32_t> protect_priority;
  double evict_at_limit_share = 0;  // of a pod's own memory limit; 0 for off

  bool operator==(const EvictionSettings&) const = default;
};

}  // namespace barostat::policy
