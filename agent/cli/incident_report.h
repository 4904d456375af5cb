#pragma once

#include <string>

#include "agent/base/json.h"

namespace barostat::cli {

std::string format_incident_list(const Json& incidents);
std::string format_incident(const Json& incident);

}  // namespace barostat::cli
