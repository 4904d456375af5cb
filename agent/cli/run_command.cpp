#include <fmt/core.h>

#include <set>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/cli/command.h"
#include "agent/cli/settings_review.h"
#include "agent/config/cluster_files.h"
#include "agent/daemon/daemon.h"
#include "agent/daemon/settings/reload.h"
#include "agent/model/settings_map.h"

namespace barostat::cli {
namespace {

Json text_list(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(text);
  return list;
}

// Returns whether the effects are still to be printed.
bool print_verdict(const Invocation& invocation, const std::vector<std::string>& warnings,
                   const std::vector<std::string>& effects) {
  for (const auto& warning : warnings) fmt::print(stderr, "warning: {}\n", printable(warning));
  const Json report = Json::object(
      {{"valid", true}, {"warnings", text_list(warnings)}, {"effects", text_list(effects)}});
  fmt::print("{}",
             invocation.wants_json() ? to_indented_json_text(report) : "The settings are valid.\n");
  return !invocation.wants_json();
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
  if (!print_verdict(invocation, warnings, review.effects)) return ExitCode::Fine;
  for (const auto& effect : review.effects) fmt::print("They {}.\n", printable(effect));
  if (review.effects.empty()) fmt::print("They would taint and evict nothing on this node now.\n");
  return ExitCode::Fine;
}

// Each pool is checked together with the keys that are for all nodes.
ExitCode validate_config_map(const Invocation& invocation, const std::string& path) {
  const Json config_map = read_settings_map(path).or_throw();
  const auto files = config::cluster_files_in(config_map).or_throw();
  if (files.empty())
    throw InputError(
        "the ConfigMap has no settings: put them under data, in a key such as 10-all.conf");
  std::set<std::string> warnings;
  if (!config_map["metadata"].has("namespace"))
    warnings.insert(fmt::format("the ConfigMap names no namespace, and nodes read it only in {}",
                                kSettingsMapNamespace));
  for (const auto& [key, text] : config_map["data"].members()) {
    if (!key.ends_with(".conf"))
      warnings.insert(in_quotes(key) + " does not end in .conf, so no node reads it");
  }
  std::vector<std::string> effects;
  std::set<Selector> pools;
  for (const config::ClusterFile& one : files) {
    pools.insert(one.nodes);
    effects.push_back(
        fmt::format("{} is for {}", one.file.path,
                    one.nodes.empty() ? "every node" : "nodes with " + format_selector(one.nodes)));
  }
  for (const Selector& pool : pools) {
    std::vector<config::ConfigFile> texts;
    for (const config::ClusterFile& one : files) {
      if (one.nodes.empty() || one.nodes == pool) texts.push_back(one.file);
    }
    for (const std::string& warning : config::review_cluster_texts(texts)) warnings.insert(warning);
  }
  if (print_verdict(invocation, {warnings.begin(), warnings.end()}, effects)) {
    for (const auto& effect : effects) fmt::print("{}.\n", printable(effect));
  }
  return ExitCode::Fine;
}

ExitCode run_run(const Invocation& invocation) {
  if (const auto path = invocation.value("config-map")) {
    if (!invocation.has("validate"))
      throw InputError("--config-map only checks a file: add --validate");
    return validate_config_map(invocation, *path);
  }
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
          "barostat run --validate --config ./barostat.conf\n"
          "barostat run --validate --config-map ./fleet.yaml",
      .flags = {{.name = "validate",
                 .help = "Only check the settings, and say what they would do on this node now"},
                {.name = "config-map",
                 .value_name = "FILE",
                 .help = "With --validate: check the ConfigMap kube-system/barostat in this file "
                         "instead; - is standard input"}},
      .run = run_run};
}

}  // namespace barostat::cli
