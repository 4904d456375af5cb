#include "agent/policy/node/route.h"

#include <fmt/core.h>

namespace barostat::policy {

std::string_view name_of(TaintRoute route) {
  switch (route) {
    case TaintRoute::Unknown: return "unknown";
    case TaintRoute::StandardNoKubelet: return "standard-no-kubelet";
    case TaintRoute::StandardHeld: return "standard-held";
    case TaintRoute::OwnKeys: return "own-keys";
    case TaintRoute::NonePermitted: return "none-permitted";
  }
  return "";
}

std::string_view describe(TaintRoute route) {
  switch (route) {
    case TaintRoute::Unknown: return "the cluster has not been asked yet";
    case TaintRoute::StandardNoKubelet:
      return "node.kubernetes.io/ taints, through conditions that no kubelet owns";
    case TaintRoute::StandardHeld:
      return "node.kubernetes.io/ taints, held by the mutating admission policy";
    case TaintRoute::OwnKeys: return "barostat/ taints, written directly";
    case TaintRoute::NonePermitted: return "taints are not permitted";
  }
  return "";
}

bool permits_taints(TaintRoute route) {
  return route != TaintRoute::Unknown && route != TaintRoute::NonePermitted;
}

bool has_kubelet(const Node& node, const NodePermissions& permissions) {
  return !permissions.local && !node.kubelet_version.empty();
}

TaintRoute choose_route(TaintKeys keys, const Node& node, const NodePermissions& permissions) {
  if (keys != TaintKeys::Own && permissions.conditions) {
    if (!has_kubelet(node, permissions)) return TaintRoute::StandardNoKubelet;
    if (permissions.held) return TaintRoute::StandardHeld;
  }
  if (keys != TaintKeys::Standard && permissions.own_taints) return TaintRoute::OwnKeys;
  return TaintRoute::NonePermitted;
}

std::string route_remedy(TaintKeys keys, bool further_taints, const Node& node,
                         const NodePermissions& permissions) {
  if (!permissions.conditions) {
    return fmt::format(
        "this credential may not write the conditions of Node {}: use the kubelet's, or grant "
        "`patch` on nodes/status",
        node.name);
  }
  const bool permitted = permits_taints(choose_route(keys, node, permissions));
  if (!permitted && keys == TaintKeys::Standard) {
    return "run `barostat setup` with an admin kubeconfig; if the cluster has no mutating "
           "admission policies, also set --taint-keys to auto";
  }
  if (permissions.own_taints || (permitted && !further_taints)) return "";
  if (keys == TaintKeys::Auto && !further_taints) {
    return "run `barostat setup` with an admin kubeconfig";
  }
  return fmt::format("{}run `barostat setup --taint-keys own` with an admin kubeconfig",
                     permitted ? "the further taints are not permitted: " : "");
}

}  // namespace barostat::policy
