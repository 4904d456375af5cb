#include <fmt/core.h>

#include <cerrno>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/cli/command.h"
#include "agent/cli/incident_report.h"
#include "agent/config/state_folder.h"
#include "agent/daemon/sockets.h"
#include "agent/store/incident_folder.h"

namespace barostat::cli {
namespace {

// A running daemon knows best: it may have been given the folder by a flag.
std::string state_folder_to_read(const Invocation& invocation) {
  if (const auto given = invocation.value("state-dir")) return *given;
  std::string refusal;
  const config::Settings settings = invocation.load_usable_settings(refusal);
  if (!refusal.empty()) fmt::print(stderr, "warning: {}\n", printable(refusal));
  const auto status = daemon::ask_status(settings.runtime_dir);
  const std::string told = status ? (*status)["stateDir"].text() : "";
  return told.starts_with('/') ? told : config::find_state_folder(settings);
}

std::vector<store::IncidentName> incidents_in(const Invocation& invocation,
                                              const std::string& folder) {
  const auto names = store::list_incidents(folder);
  if (!names) {
    throw InputError(names.error().message +
                     (names.error().system_code == EACCES ? "; run this as root" : ""));
  }
  // A slip in the path must not pass for a node on which nothing happened.
  if (!is_folder(folder) && (invocation.has("state-dir") || invocation.has("runtime-dir"))) {
    throw InputError(
        fmt::format("there is no folder {}; give the daemon's --state-dir", in_quotes(folder)));
  }
  return *names;
}

void print_incidents_json(Json incidents) {
  fmt::print("{}", to_indented_json_text(Json::object({{"incidents", std::move(incidents)}})));
}

ExitCode tell_incident(const Invocation& invocation, const std::string& folder,
                       const std::string& id) {
  for (const store::IncidentName name : incidents_in(invocation, folder)) {
    if (std::to_string(name.number) != id) continue;
    const Json incident = store::load_incident(folder, name).or_throw();
    invocation.wants_json() ? print_incidents_json(Json::array({incident}))
                            : fmt::print("{}", format_incident(incident));
    return ExitCode::Fine;
  }
  throw InputError(
      fmt::format("there is no incident {}: `barostat incidents` lists them", in_quotes(id)));
}

ExitCode run_incidents(const Invocation& invocation) {
  const std::string folder = state_folder_to_read(invocation);
  if (const auto id = invocation.argument()) return tell_incident(invocation, folder, *id);
  ExitCode code = ExitCode::Fine;
  Json incidents = Json::array();
  for (const store::IncidentName name : incidents_in(invocation, folder)) {
    auto incident = store::load_incident(folder, name);
    if (incident) {
      incidents.push_back(std::move(*incident));
    } else if (incident.error().system_code == EACCES) {
      throw InputError(incident.error().message + "; run this as root");
    } else if (incident.error().system_code != ENOENT) {
      fmt::print(stderr, "barostat: skipped: {}\n", printable(incident.error().message));
      code = ExitCode::Finding;
    }
  }
  if (invocation.wants_json()) {
    print_incidents_json(std::move(incidents));
  } else if (incidents.items().empty()) {
    fmt::print("No incident is on record in the state folder {}.\n", printable(folder));
  } else {
    fmt::print("{}", format_incident_list(incidents));
  }
  return code;
}

}  // namespace

Command incidents_command() {
  return {.name = "incidents",
          .summary = "List this node's episodes of pressure, or tell one with a chart",
          .examples =
              "sudo barostat incidents\n"
              "sudo barostat incidents 12\n"
              "barostat incidents --state-dir copy-of-var-lib-barostat -o json",
          .argument_name = "ID",
          .run = run_incidents};
}

}  // namespace barostat::cli
