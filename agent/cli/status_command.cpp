#include <fmt/core.h>

#include "agent/base/documents.h"
#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/cli/local_daemon.h"
#include "agent/cli/pressure_tables.h"
#include "agent/cli/settings_table.h"
#include "agent/daemon/sockets.h"
#include "agent/model/marks.h"

namespace barostat::cli {
namespace {

std::string taint_list_cell(const Json& taints) {
  std::vector<std::string> specs;
  for (const auto& taint : taints.items()) specs.push_back(taint.text());
  return specs.empty() ? "none" : join(specs, ", ");
}

std::string format_status(const Json& status) {
  const Json& taints = status["taints"];
  std::string mode = status["mode"].text();
  if (mode != status["configuredMode"].text()) {
    mode += fmt::format(" (lowered from {} by the Node's {})", status["configuredMode"].text(),
                        kModeAnnotation);
  }
  std::vector<TableRow> summary{
      {"Node:", status["node"].text()},
      {"Mode:", mode},
      {"Cluster:", status["apiTrouble"].is_null() ? "in reach" : status["apiTrouble"].text()},
      {"Taint route:", taints["route"].text()},
      {"Taints wanted:", taint_list_cell(taints["wanted"])},
      {"Taints applied:", taint_list_cell(taints["applied"])}};
  if (!taints["remedy"].is_null()) summary.push_back({"Remedy:", taints["remedy"].text()});
  if (const Json& refusal = status["settingsRefused"]; !refusal.is_null()) {
    summary.push_back({"Settings:", "the last good ones, because of " + refusal.text()});
  }
  if (const Json& trouble = status["clusterSettingsTrouble"];
      !trouble.is_null() && status["apiTrouble"].is_null()) {
    summary.push_back({"Not read:", "the cluster's settings; `barostat doctor` says why"});
  }
  if (const Json& trouble = status["stateTrouble"]; !trouble.is_null()) {
    summary.push_back({"Not written:", trouble.text()});
  }
  for (const Json& trial : status["trials"].items()) {
    summary.push_back({"On trial:", trial["message"].text()});
  }
  for (const Json& warning : status["warnings"].items()) {
    summary.push_back({"Warning:", warning.text()});
  }
  for (const Json& leak : status["leaks"].items()) summary.push_back({"Leak:", leak.text()});
  for (const Json& warning : status["limitWarnings"].items())
    summary.push_back({"Own limit:", warning.text()});
  for (const Json& finding : status["findings"].items()) {
    summary.push_back({"Finding:", finding["message"].text()});
  }
  if (const Json& last = status["lastIncident"]; last.is_object()) {
    summary.push_back({"Last incident:", fmt::format("{} at {}; see `barostat incidents {}`",
                                                     last["condition"].text(), last["start"].text(),
                                                     last["id"].text())});
  }

  std::vector<TableRow> decisions{{"TIME", "DECISION"}};
  for (const auto& decision : status["decisions"].items()) {
    decisions.push_back({decision["time"].text(), decision["message"].text()});
  }
  return fmt::format("{}\n{}\n{}\n{}", format_table(summary), format_pressure_tables(status),
                     format_settings(status["settings"]),
                     decisions.size() > 1 ? format_table(decisions)
                                          : "No eviction decisions since the daemon started.\n");
}

ExitCode run_status(const Invocation& invocation) {
  const auto status = daemon::ask_status(runtime_dir_to_ask(invocation));
  if (!status) return report_no_daemon(status.error());
  require_named_node(invocation, *status);
  fmt::print("{}",
             invocation.wants_json() ? to_indented_json_text(*status) : format_status(*status));
  return exit_code_for_pressure(*status);
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Show what the daemon has raised, what would clear it, and its last decisions",
          .examples =
              "sudo barostat status\n"
              "barostat status --runtime-dir build/run -o json",
          .run = run_status};
}

}  // namespace barostat::cli
