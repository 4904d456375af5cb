#include <fmt/core.h>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/cli/command.h"
#include "agent/cli/settings_review.h"
#include "agent/daemon/daemon.h"
#include "agent/daemon/settings/reload.h"

namespace barostat::cli {
namespace {

Json text_list(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(text);
  return list;
}

ExitCode validate_settings(const Invocation& invocation) {
  config::Settings settings = invocation.load_settings();
  daemon::check_named_kubeconfig(settings);
  if (settings.client == ClientKind::Kubernetes && settings.kubeconfig_given &&
      !path_exists(settings.kubeconfig_candidates.at(0))) {
    settings.notes.push_back(fmt::format("--kubeconfig {} is not there; the daemon waits for it",
                                         in_quotes(settings.kubeconfig_candidates.at(0))));
  }
  const SettingsReview review = review_settings(settings);
  std::vector<std::string> warnings = settings.warnings;
  warnings.insert(warnings.end(), review.slips.begin(), review.slips.end());
  for (const auto& note : settings.notes) fmt::print(stderr, "note: {}\n", printable(note));
  for (const auto& warning : warnings) fmt::print(stderr, "warning: {}\n", printable(warning));
  if (invocation.wants_json()) {
    fmt::print("{}", to_indented_json_text(Json::object({{"valid", true},
                                                         {"warnings", text_list(warnings)},
                                                         {"effects", text_list(review.effects)}})));
    return ExitCode::Fine;
  }
  fmt::print("The settings are valid.\n");
  for (const auto& effect : review.effects) fmt::print("They {}.\n", printable(effect));
  if (review.effects.empty()) fmt::print("They would taint and evict nothing on this node now.\n");
  return ExitCode::Fine;
}

ExitCode run_run(const Invocation& invocation) {
  if (invocation.has("validate")) return validate_settings(invocation);
  daemon::run_daemon(invocation.flags());
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Guard this node: raise conditions and taints, and evict when it must",
      .examples =
          "barostat run\n"
          "barostat run --mode observe --eviction-hard 'memory.available<500Mi'\n"
          "barostat run --client local --local-dir ./node --runtime-dir ./run\n"
          "barostat run --validate --config ./barostat.conf",
      .flags = {{.name = "validate",
                 .help = "Only check the settings, and say what they would do on this node now"}},
      .run = run_run};
}

}  // namespace barostat::cli
