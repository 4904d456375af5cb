#pragma once

#include <string>
#include <vector>

#include "agent/cli/command.h"

namespace barostat::cli {

std::string program_help(const std::vector<Command>& commands);
std::string command_help(const Command& command);

}  // namespace barostat::cli
