#include "agent/cli/local_daemon.h"

#include <fmt/core.h>

#include <cerrno>

#include "agent/base/text.h"

namespace barostat::cli {

// The daemon goes on when its config is broken, and that is just when one asks how it is.
std::string runtime_dir_to_ask(const Invocation& invocation) {
  if (const auto given = invocation.value("runtime-dir")) return *given;
  std::string refusal;
  std::string folder = invocation.load_usable_settings(refusal).runtime_dir;
  if (!refusal.empty()) fmt::print(stderr, "warning: {}\n", printable(refusal));
  return folder;
}

void require_named_node(const Invocation& invocation, const Json& status) {
  const std::string named = invocation.value("node-name").value_or("");
  if (named.empty() || named == status["node"].text()) return;
  throw InputError(
      fmt::format("--node-name {}: the daemon on this host guards {}; run this on the "
                  "other node, or see `barostat nodes`",
                  in_quotes(named), in_quotes(status["node"].text())));
}

ExitCode report_no_daemon(const Error& error) {
  fmt::print(stderr, "barostat: cannot reach the daemon: {}; {}\n", printable(error.message),
             error.system_code == EACCES
                 ? "run this as root"
                 : "start it (`systemctl start barostat`), or give its --runtime-dir. For other "
                   "machines, see `barostat nodes`");
  return ExitCode::Unreachable;
}

}  // namespace barostat::cli
