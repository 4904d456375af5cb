#include "agent/daemon/settings/reload.h"

#include "agent/cluster/client_options.h"

namespace barostat::daemon {

Reloaded merge_reloaded(const config::Settings& running, config::Settings loaded) {
  Reloaded merged;
  const auto keep = [&](const char* key, const auto& old_value, auto& value) {
    if (value != old_value) merged.need_restart.emplace_back(key);
    value = old_value;
  };
  keep("client", running.client, loaded.client);
  keep("local-dir", running.local_dir, loaded.local_dir);
  keep("context", running.context, loaded.context);
  keep("cluster-settings", running.reads_cluster, loaded.reads_cluster);
  keep("node-name", running.node_name, loaded.node_name);
  keep("metrics-address", running.metrics_address, loaded.metrics_address);
  keep("runtime-dir", running.runtime_dir, loaded.runtime_dir);
  keep("state-dir", running.state_dir, loaded.state_dir);
  if (running.kubeconfig_given || loaded.kubeconfig_given) {
    keep("kubeconfig", running.kubeconfig_candidates, loaded.kubeconfig_candidates);
    loaded.kubeconfig_given = running.kubeconfig_given;
  }
  // Every other path is under the root.
  if (running.host.root != loaded.host.root) keep("host-root", running.host, loaded.host);
  merged.settings = std::move(loaded);
  return merged;
}

void check_named_kubeconfig(const config::Settings& settings) {
  if (settings.client == ClientKind::Kubernetes && settings.kubeconfig_given) {
    client::make_client(cluster::client_options(settings));
  }
}

}  // namespace barostat::daemon
