#pragma once

#include <string_view>
#include <vector>

#include "agent/base/result.h"

namespace barostat::config {

// A list. Refuses a name or an fnmatch(3) glob that no namespace's name can match.
Result<std::vector<std::string_view>> parse_namespace_patterns(std::string_view text);

}  // namespace barostat::config
