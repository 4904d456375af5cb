// A copy of the config files as the daemon last accepted them, for a start when they are refused.
#pragma once

#include "agent/base/result.h"
#include "agent/config/load.h"

namespace barostat::config {

Result<Done> store_last_good(const FlagValues& flags, const Settings& accepted);
// Fails if `folder` has no copy of the config that `flags` name, or `flags` are wrong themselves.
Result<Settings> load_last_good(const FlagValues& flags, const std::string& folder);

}  // namespace barostat::config
