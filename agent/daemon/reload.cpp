#include "agent/daemon/reload.h"

#include <algorithm>

namespace barostat::daemon {

Result<config::Settings> try_loading(const std::function<config::Settings()>& load_settings) {
  try {
    return load_settings();
  } catch (const std::exception& error) {
    return Error{error.what()};
  }
}

Reloaded merge_reloaded(const config::Settings& running, config::Settings loaded) {
  Reloaded merged;
  const auto keep = [&](const char* key, const auto& old_value, auto& value) {
    if (value != old_value) merged.need_restart.emplace_back(key);
    value = old_value;
  };
  keep("client or local-dir", running.local_dir, loaded.local_dir);
  keep("node-name", running.node_name, loaded.node_name);
  keep("metrics-address", running.metrics_address, loaded.metrics_address);
  keep("runtime-dir", running.runtime_dir, loaded.runtime_dir);
  if (running.kubeconfig_given || loaded.kubeconfig_given) {
    keep("kubeconfig", running.kubeconfig_candidates, loaded.kubeconfig_candidates);
  }
  // Every other path is under the root.
  if (running.host.root != loaded.host.root) keep("host-root", running.host, loaded.host);

  for (const auto& note : loaded.notes) {
    if (std::count(running.notes.begin(), running.notes.end(), note) == 0) {
      merged.new_notes.push_back(note);
    }
  }
  merged.settings = std::move(loaded);
  return merged;
}

}  // namespace barostat::daemon
