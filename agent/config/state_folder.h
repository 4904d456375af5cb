#pragma once

#include <string>
#include <string_view>

#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/config/settings.h"

namespace barostat::config {

// Where the daemon keeps what outlives a reboot.
std::string state_folder(const Settings& settings);
// The same for another command, which has not been given the unit's $STATE_DIRECTORY.
std::string find_state_folder(const Settings& settings);

// Adds the format's version to the object `content`. Returns once the file would survive a power
// cut, so it may take long; a file that would not change is left alone.
Result<Done> store_state(const std::string& folder, std::string_view name, Json content);
// Whether a file of that name is what an unfinished store_state() leaves.
bool is_state_draft(std::string_view name);
// Fails for a file of another version.
Result<Json> load_state(const std::string& folder, std::string_view name);

}  // namespace barostat::config
