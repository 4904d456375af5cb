#pragma once

#include "agent/config/load.h"

namespace barostat::daemon {

// Guards the node until SIGTERM or SIGINT, then ends the process. Throws InputError if it cannot
// start.
[[noreturn]] void run_daemon(const config::FlagValues& flags);

}  // namespace barostat::daemon
