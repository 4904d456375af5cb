#pragma once

#include <string>

#include "agent/config/settings.h"

namespace barostat::config {

// Where the daemon keeps what outlives a reboot.
std::string state_folder(const Settings& settings);
// The same for another command, which has not been given the unit's $STATE_DIRECTORY.
std::string find_state_folder(const Settings& settings);

}  // namespace barostat::config
