#pragma once

#include <string>
#include <string_view>

#include "agent/config/discovery/command_line.h"
#include "agent/config/discovery/host_files.h"

namespace barostat::config {

// What systemd would start for a service. Empty if there is no such service.
struct Unit {
  CommandLine command;
  Variables environment;
};

// With its drop-ins and environment files. `name` has no ".service".
Unit read_unit(HostFiles& files, const std::string& name);
// Of the services named PROGRAM* that run a node: one in `running_role`, else one that is enabled.
Unit read_node_unit(HostFiles& files, const std::string& program, const std::string& running_role);
// Adds the NAME=VALUE lines of a file, if it is there.
void read_environment_file(HostFiles& files, std::string_view path, Variables& variables);

}  // namespace barostat::config
