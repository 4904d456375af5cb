#pragma once

#include <string_view>

#include "agent/base/result.h"

namespace barostat::config {

// Refuses a name or an fnmatch(3) glob that no namespace's name can match.
Result<Done> check_namespace_pattern(std::string_view pattern);

}  // namespace barostat::config
