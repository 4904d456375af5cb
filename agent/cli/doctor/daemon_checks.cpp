#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>

#include "agent/cli/doctor/checks.h"
#include "agent/config/state_folder.h"
#include "agent/daemon/sockets.h"
#include "probes/dead_mounts.h"

namespace barostat::cli {
namespace {

Finding examine_silent_daemon(const Error& error) {
  // That says nothing of whether it runs.
  if (error.system_code == EACCES) {
    return {Severity::Info, "daemon", "cannot ask it: " + error.message, "run this as root"};
  }
  return {Severity::Problem, "daemon",
          "does not answer, so the node is unguarded: " + error.message,
          "start it (`systemctl restart barostat`; `journalctl -u barostat` says why it stopped), "
          "or give its --runtime-dir"};
}

// Empty if it can be written, or made. Under its unit, the daemon has only an owner's rights.
std::string why_unwritable(std::string folder) {
  if (probes::is_on_dead_mount(folder)) return "its mount does not answer";
  while (!path_exists(folder) && folder != parent_folder(folder)) folder = parent_folder(folder);
  struct stat about {};
  struct statvfs space {};
  if (::stat(folder.c_str(), &about) != 0 || ::statvfs(folder.c_str(), &space) != 0) return "";
  if (!S_ISDIR(about.st_mode)) return folder + " is not a folder";
  const bool is_barred = ::access(folder.c_str(), W_OK) != 0 && errno != EACCES;
  if (is_barred || (about.st_mode & S_IWUSR) == 0) return "it is read-only";
  const bool is_full =
      (space.f_blocks > 0 && space.f_bfree == 0) || (space.f_files > 0 && space.f_ffree == 0);
  return is_full ? "its filesystem is full" : "";
}

// The daemon notices only when it has something to write, but it sees through its sandbox.
Finding examine_state_folder(const config::Settings& settings, const Json& status) {
  const std::string& told = status["stateDir"].text();
  const std::string folder = told.starts_with('/') ? told : config::find_state_folder(settings);
  std::string why = why_unwritable(folder);
  if (why.empty()) why = status["stateTrouble"].text();
  if (why.empty()) return {Severity::Ok, "state-folder", folder};
  return {
      Severity::Problem, "state-folder",
      "the state folder " + folder + " cannot be written: " + why,
      "make it writable, or give another --state-dir; until then a restart loses new incidents, "
      "and a reboot forgets the Node's barostat/mode"};
}

}  // namespace

Findings examine_daemon(const config::Settings& settings) {
  const auto status = daemon::ask_status(settings.runtime_dir);
  if (!status) return {examine_silent_daemon(status.error()), examine_state_folder(settings, {})};
  Findings findings;
  findings.push_back({Severity::Ok, "daemon", "runs in " + (*status)["mode"].text() + " mode"});
  if (const Json& refusal = (*status)["settingsRefused"]; !refusal.is_null()) {
    findings.push_back({Severity::Problem, "daemon",
                        "runs on its last good settings, because of " + refusal.text(),
                        "correct that; if it is in a file, then run `systemctl reload barostat`"});
  }
  for (const Json& trial : (*status)["trials"].items()) {
    findings.push_back(
        {Severity::Info, "daemon", trial["message"].text(),
         "if that threshold is a slip, correct it and reload before the trial ends"});
  }
  findings.push_back(examine_state_folder(settings, *status));
  return findings;
}

}  // namespace barostat::cli
