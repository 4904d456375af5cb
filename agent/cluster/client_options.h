#pragma once

#include "agent/client/connect.h"
#include "agent/config/settings.h"

namespace barostat::cluster {

// How to reach the cluster as this node.
inline client::ClientOptions client_options(const config::Settings& settings) {
  const bool under_root = !settings.kubeconfig_given && settings.host.root != "/";
  const bool as_kubelet = settings.node_name.empty() && settings.client == ClientKind::Kubernetes;
  return {.kind = settings.client,
          .local_dir = settings.local_dir,
          .kubeconfig_candidates = settings.kubeconfig_candidates,
          .context = settings.context,
          .host_root = under_root ? settings.host.root : "",
          .node_name = as_kubelet ? settings.kubelet_node_name : settings.node_name,
          .fallback_node_name = settings.fallback_node_name};
}

}  // namespace barostat::cluster
