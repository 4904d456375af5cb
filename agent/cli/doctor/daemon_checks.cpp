#include <cerrno>

#include "agent/cli/doctor/checks.h"
#include "agent/daemon/sockets.h"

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

}  // namespace

Findings examine_daemon(const config::Settings& settings) {
  const auto status = daemon::ask_status(settings.runtime_dir);
  if (!status) return {examine_silent_daemon(status.error())};
  Findings findings;
  findings.push_back({Severity::Ok, "daemon", "runs in " + (*status)["mode"].text() + " mode"});
  if (const Json& refusal = (*status)["settingsRefused"]; !refusal.is_null()) {
    findings.push_back({Severity::Problem, "daemon",
                        "runs on its last good settings, because of " + refusal.text(),
                        "correct that, then `systemctl reload barostat`"});
  }
  for (const Json& trial : (*status)["trials"].items()) {
    findings.push_back(
        {Severity::Info, "daemon", trial["message"].text(),
         "if that threshold is a slip, correct it and reload before the trial ends"});
  }
  return findings;
}

}  // namespace barostat::cli
