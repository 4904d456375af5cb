#pragma once

#include <string>

#include "agent/base/json.h"

namespace barostat::cli {

// The settings of a status or a summary, each with its source.
std::string format_settings(const Json& settings);

}  // namespace barostat::cli
