#include <fmt/core.h>

#include <cerrno>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/cli/incident_files.h"
#include "agent/cli/incident_report.h"

namespace barostat::cli {
namespace {

void print_incidents_json(Json incidents) {
  fmt::print("{}", to_indented_json_text(Json::object({{"incidents", std::move(incidents)}})));
}

ExitCode tell_incident(const Invocation& invocation, const std::string& folder,
                       const std::string& id) {
  const Json incident =
      store::load_incident(folder, find_incident(invocation, folder, id)).or_throw();
  invocation.wants_json() ? print_incidents_json(Json::array({incident}))
                          : fmt::print("{}", format_incident(incident));
  return ExitCode::Fine;
}

ExitCode print_recording(const Invocation& invocation) {
  const auto id = invocation.argument();
  if (!id) throw InputError("--recording needs an incident's ID: `barostat incidents` lists them");
  fmt::print("{}",
             read_file(recording_of_incident(invocation, *id), kMaxManifestFileSize).or_throw());
  return ExitCode::Fine;
}

ExitCode run_incidents(const Invocation& invocation) {
  if (invocation.has("recording")) return print_recording(invocation);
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
  return {
      .name = "incidents",
      .summary =
          "List this node's pressure, OOM kills and kubelet evictions, or tell one with a chart",
      .examples =
          "sudo barostat incidents\n"
          "sudo barostat incidents 12\n"
          "sudo barostat incidents 12 --recording >night.jsonl\n"
          "barostat incidents --state-dir copy-of-var-lib-barostat -o json",
      .flags = {{.name = "recording",
                 .help = "Print the recording of the incident ID, which `barostat replay` reads"}},
      .argument_name = "ID",
      .run = run_incidents};
}

}  // namespace barostat::cli
