#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

// Which settings affect which command. A command accepts the others too.
namespace barostat::cli {

struct SettingScope {
  std::string_view command;
  bool all_but = false;  // `keys` are those that do not affect it
  std::vector<std::string_view> keys;
};

// Every setting affects a command that is not here.
inline std::vector<SettingScope> setting_scopes() {
  return {{.command = "check",
           .keys = {"eviction-hard", "eviction-soft", "eviction-soft-grace-period",
                    "eviction-minimum-reclaim", "eviction-pressure-transition-period",
                    "memory-stall-threshold", "kubelet-config", "kubelet-config-dir", "host-root",
                    "nodefs-path", "imagefs-path", "cni-probe", "cni-conf-dir", "cni-bin-dir",
                    "cluster-settings", "runtime-dir", "state-dir"}},
          {.command = "status", .keys = {"node-name", "host-root", "runtime-dir", "state-dir"}},
          {.command = "top", .keys = {"host-root", "runtime-dir", "state-dir"}},
          {.command = "incidents", .keys = {"host-root", "runtime-dir", "state-dir"}},
          // clang-format off
      {.command = "replay",
       .keys = {"mode", "eviction-hard", "eviction-soft", "eviction-soft-grace-period",
                "eviction-minimum-reclaim", "eviction-pressure-transition-period",
                "eviction-max-pod-grace-period", "eviction-order", "evict-within-request",
                "emergency-kill", "emergency-kill-scope", "protect-namespaces",
                "evict-first-namespaces", "protect-annotation-namespaces", "protect-priority",
                "host-root", "runtime-dir", "state-dir"}},
      {.command = "rank",
       .keys = {"eviction-hard", "eviction-soft", "eviction-soft-grace-period",
                "eviction-minimum-reclaim", "eviction-order", "evict-within-request",
                "emergency-kill", "emergency-kill-scope", "protect-namespaces",
                "evict-first-namespaces", "protect-annotation-namespaces", "protect-priority",
                "client", "local-dir", "kubeconfig", "context", "node-name", "kubelet-config",
                "kubelet-config-dir", "host-root", "nodefs-path", "imagefs-path", "runtime-dir",
                "state-dir", "cluster-settings"}},
          // clang-format on
          {.command = "doctor",
           .all_but = true,
           .keys = {"eviction-max-pod-grace-period", "evict-at-limit", "metrics-address",
                    "metrics-allow", "metrics-workloads"}},
          {.command = "clear",
           .keys = {"client", "local-dir", "kubeconfig", "context", "node-name", "host-root",
                    "state-dir"}}};
}

inline bool setting_affects(std::string_view key, std::string_view command) {
  for (const SettingScope& scope : setting_scopes()) {
    if (scope.command != command) continue;
    return (std::count(scope.keys.begin(), scope.keys.end(), key) > 0) != scope.all_but;
  }
  return true;
}

}  // namespace barostat::cli
