#pragma once

#include <string>
#include <vector>

#include "agent/cli/command.h"

namespace barostat::cli {

// The command's own flags, then those that every command has.
std::vector<Flag> command_flags(const Command& command);
// --config and the settings, less those that the command has a flag of its own for.
std::vector<Flag> setting_flags(const Command& command);

// `arguments` are those after the command's name. Throws InputError.
Invocation parse_options(const Command& command, const std::vector<std::string>& arguments);

}  // namespace barostat::cli
