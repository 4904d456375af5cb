#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/config/settings.h"

namespace barostat::config {

// Each flag's values in the order given, by its name without dashes.
using FlagValues = std::map<std::string, std::vector<std::string>>;

// Reads the config files and looks at the host. Flags that are no setting are passed over.
// Throws InputError.
Settings load_settings(const FlagValues& flags);

}  // namespace barostat::config
