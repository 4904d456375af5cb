#pragma once

#include "agent/client/kubernetes/access.h"
#include "agent/client/stop_signal.h"

namespace barostat::client {

struct PluginLogin {
  Login login;
  std::optional<WallTime> expiry;
};

// Kills the plugin and its children at the deadline. No error holds anything that it printed.
Result<PluginLogin> run_exec_plugin(const ExecPlugin& plugin, const Access& access,
                                    Duration deadline, const StopSignal& stop);

}  // namespace barostat::client
