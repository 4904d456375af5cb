// Finds what the daemon has kept of incidents. All of these throw InputError.
#pragma once

#include "agent/cli/command.h"
#include "agent/store/incident_folder.h"

namespace barostat::cli {

std::string state_folder_to_read(const Invocation& invocation);
std::vector<store::IncidentName> incidents_in(const Invocation& invocation,
                                              const std::string& folder);
store::IncidentName find_incident(const Invocation& invocation, const std::string& folder,
                                  const std::string& id);
// The path of its file.
std::string recording_of_incident(const Invocation& invocation, const std::string& id);

}  // namespace barostat::cli
