#include "agent/policy/node/route.h"

#include <fmt/core.h>

namespace barostat::policy {

std::string_view name_of(TaintRoute route) {
  constexpr std::array<std::string_view, kTaintRoutes.size()> kNames{
      "unknown", "standard-no-kubelet", "standard-held", "own-keys", "none-permitted"};
  return kNames.at(static_cast<std::size_t>(route));
}

std::string_view describe(TaintRoute route) {
  constexpr std::array<std::string_view, kTaintRoutes.size()> kDescriptions{
      "the cluster has not been asked yet",
      "node.kubernetes.io/ taints, through conditions that no kubelet owns",
      "node.kubernetes.io/ taints, held by the mutating admission policy",
      "barostat/ taints, written directly", "taints are not permitted"};
  return kDescriptions.at(static_cast<std::size_t>(route));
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
