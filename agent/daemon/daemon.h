#pragma once

#include <functional>

#include "agent/config/settings.h"

namespace barostat::daemon {

// Guards the node until SIGTERM or SIGINT, then ends the process. `load_settings` is called again,
// on another thread, for each reload. Throws InputError if it cannot start.
[[noreturn]] void run_daemon(const std::function<config::Settings()>& load_settings);

}  // namespace barostat::daemon
