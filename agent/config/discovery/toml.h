#pragma once

#include <string_view>

#include "agent/base/json.h"
#include "agent/base/result.h"

namespace barostat::config {

// Keeps tables, arrays, strings and integers; any other value is null. Errors never quote the
// text: a runtime's config may hold a registry's password.
Result<Json> parse_toml(std::string_view text, std::string_view source);

}  // namespace barostat::config
