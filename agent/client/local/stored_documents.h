#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/base/json.h"
#include "agent/base/result.h"

namespace barostat::client {

// As parse_documents(), and also what 0.1.0 read and wrote in the local folder though kubectl would
// not: raw characters that YAML forbids or takes for line ends, and a taint's bare `yes` or `on`.
Result<std::vector<Json>> parse_stored_documents(std::string_view text, const std::string& path);
Result<std::vector<Json>> read_stored_documents(const std::string& path);

}  // namespace barostat::client
