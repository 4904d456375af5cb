#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"
#include "agent/config/keys.h"

namespace barostat::config {

// `key = value` lines as people save them. Checks the form, not the keys.
Result<std::vector<Assignment>> parse_ini(std::string_view text, const std::string& file);

}  // namespace barostat::config
