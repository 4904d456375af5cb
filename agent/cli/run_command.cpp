#include <fmt/core.h>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/cli/command.h"
#include "agent/daemon/client_options.h"
#include "agent/daemon/daemon.h"

namespace barostat::cli {
namespace {

ExitCode validate_settings(const Invocation& invocation) {
  config::Settings settings = invocation.load_settings();
  // Only a kubeconfig that was named can keep the daemon from starting.
  if (settings.local_dir.empty() && settings.kubeconfig_given) {
    client::make_client(daemon::client_options(settings));
    if (!path_exists(settings.kubeconfig_candidates.at(0))) {
      settings.notes.push_back(fmt::format("--kubeconfig {} is not there; the daemon waits for it",
                                           in_quotes(settings.kubeconfig_candidates.at(0))));
    }
  }
  for (const auto& note : settings.notes) fmt::print(stderr, "note: {}\n", note);
  fmt::print("{}", invocation.wants_json() ? to_indented_json_text(Json::object({{"valid", true}}))
                                           : "The settings are valid.\n");
  return ExitCode::Fine;
}

ExitCode run_run(const Invocation& invocation) {
  if (invocation.has("validate")) return validate_settings(invocation);
  daemon::run_daemon([&invocation] { return invocation.load_settings(); });
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Guard this node: raise conditions and taints, and evict when it must",
          .examples =
              "barostat run\n"
              "barostat run --mode observe --eviction-hard 'memory.available<500Mi'\n"
              "barostat run --client local --local-dir ./node --runtime-dir ./run\n"
              "barostat run --validate --config ./barostat.conf",
          .flags = {{.name = "validate", .help = "Only check the settings"}},
          .run = run_run};
}

}  // namespace barostat::cli
