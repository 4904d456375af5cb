#pragma once

#include <string>

#include "agent/base/json.h"
#include "agent/cli/command.h"

namespace barostat::cli {

// The signals and conditions of a report from `check` or the daemon, for people.
std::string format_pressure_tables(const Json& report);
ExitCode exit_code_for_pressure(const Json& report);

}  // namespace barostat::cli
