#pragma once

#include <string>
#include <vector>

#include "agent/cli/command.h"

namespace barostat::cli {

// The command's own flags, then those that every command has.
std::vector<Flag> command_flags(const Command& command);
// --config and the settings that affect the command, less those that it has its own flag for.
std::vector<Flag> setting_flags(const Command& command);
// The other settings. They are accepted, so that one set of flags serves every command.
std::vector<Flag> idle_setting_flags(const Command& command);

// `arguments` are those after the command's name. Throws InputError.
Invocation parse_options(const Command& command, const std::vector<std::string>& arguments);

}  // namespace barostat::cli
