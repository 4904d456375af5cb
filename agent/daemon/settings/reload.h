#pragma once

#include "agent/config/settings.h"

namespace barostat::daemon {

struct Reloaded {
  config::Settings settings;
  std::vector<std::string> need_restart;  // keys that changed, but keep their old values
};

Reloaded merge_reloaded(const config::Settings& running, config::Settings loaded);
// Throws InputError for a kubeconfig that was named, and would keep the daemon from starting.
void check_named_kubeconfig(const config::Settings& settings);

}  // namespace barostat::daemon
