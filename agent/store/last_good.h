// A copy of the config files as the daemon last accepted them, for a start when they are refused.
#pragma once

#include "agent/config/load.h"
#include "agent/store/state_file.h"

namespace barostat::store {

StateFile last_good_file(const config::FlagValues& flags, const config::Settings& accepted);
// Fails if `folder` has no copy of the config that `flags` name, or `flags` are wrong themselves.
Result<config::Settings> load_last_good(const config::FlagValues& flags, const std::string& folder);

}  // namespace barostat::store
