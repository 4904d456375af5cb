#include "agent/cli/incident_files.h"

#include <fmt/core.h>

#include <cerrno>

#include "agent/base/text.h"
#include "agent/cli/local_daemon.h"
#include "agent/config/state_folder.h"
#include "agent/daemon/sockets.h"

namespace barostat::cli {
namespace {

const char* why_not_recorded(store::IncidentName name) {
  if (name.kind == store::IncidentKind::OomKill)
    return "the kernel chose its victim, and barostat decided nothing";
  if (name.kind != store::IncidentKind::Pressure)
    return "it is the kubelet's, and barostat decided nothing";
  if (name.condition == Condition::Network) return "nobody is evicted for the network";
  return "barostat 0.2.0 made none, none is made for logfs, and the oldest are deleted to make "
         "room for newer ones";
}

}  // namespace

// A running daemon knows best: it may have been given the folder by a flag.
std::string state_folder_to_read(const Invocation& invocation) {
  if (const auto given = invocation.value("state-dir")) return *given;
  std::string refusal;
  const config::Settings settings = invocation.load_usable_settings(refusal);
  if (!refusal.empty()) fmt::print(stderr, "warning: {}\n", printable(refusal));
  const auto status = daemon::ask_status(settings.runtime_dir);
  const std::string told = status ? (*status)["stateDir"].text() : "";
  if (status) require_named_node(invocation, *status);
  std::string folder = told.starts_with('/') ? told : config::find_state_folder(settings);
  // A machine that is not the node must not pass for a node on which nothing happened.
  const auto names = store::list_incidents(folder);
  const bool asks_elsewhere =
      invocation.has("kubeconfig") || invocation.has("context") || invocation.has("node-name");
  if (!status && names && names->empty() && (asks_elsewhere || !is_folder(folder))) {
    throw InputError(fmt::format(
        "no daemon runs on this machine, and {} has no incidents. Each node keeps its own, and the "
        "cluster does not have them: run this on the node, or give a copy of its state folder "
        "with --state-dir. From here, `barostat nodes` shows each node's last action",
        printable(folder)));
  }
  return folder;
}

std::vector<store::IncidentName> incidents_in(const Invocation& invocation,
                                              const std::string& folder) {
  const auto names = store::list_incidents(folder);
  if (!names) {
    throw InputError(names.error().message +
                     (names.error().system_code == EACCES ? "; run this as root" : ""));
  }
  // A slip in the path must not pass for a node on which nothing happened.
  if (!is_folder(folder) && invocation.has("state-dir")) {
    throw InputError(
        fmt::format("there is no folder {}; give the daemon's --state-dir", in_quotes(folder)));
  }
  return *names;
}

store::IncidentName find_incident(const Invocation& invocation, const std::string& folder,
                                  const std::string& id) {
  for (const store::IncidentName name : incidents_in(invocation, folder)) {
    if (std::to_string(name.number) == id) return name;
  }
  throw InputError(
      fmt::format("there is no incident {}: `barostat incidents` lists them", in_quotes(id)));
}

std::string recording_of_incident(const Invocation& invocation, const std::string& id) {
  const std::string folder = state_folder_to_read(invocation);
  const store::IncidentName name = find_incident(invocation, folder, id);
  std::string path = store::recording_path(folder, name.number);
  const auto file = open_to_read(path);
  if (file) return path;
  if (file.error().system_code != ENOENT) {
    throw InputError(file.error().message +
                     (file.error().system_code == EACCES ? "; run this as root" : ""));
  }
  throw InputError(fmt::format("incident {} has no recording: {}", id, why_not_recorded(name)));
}

}  // namespace barostat::cli
