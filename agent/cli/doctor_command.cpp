#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agent/base/documents.h"
#include "agent/base/table.h"
#include "agent/cli/command.h"
#include "agent/cli/doctor/checks.h"

namespace barostat::cli {
namespace {

std::string severity_name(Severity severity) {
  switch (severity) {
    case Severity::Ok: return "ok";
    case Severity::Info: return "info";
    case Severity::Problem: return "problem";
    case Severity::Unreachable: return "unreachable";
  }
  return "";
}

std::string findings_table(const Findings& findings) {
  std::vector<TableRow> rows{{"STATUS", "CHECK", "DETAIL"}};
  int faults = 0;
  for (const Finding& finding : findings) {
    rows.push_back({severity_name(finding.severity), finding.check, finding.message});
    if (!finding.remedy.empty()) rows.push_back({"", "", "remedy: " + finding.remedy});
    if (finding.severity >= Severity::Problem) ++faults;
  }
  if (faults == 0) return format_table(rows) + "\nNothing is missing.\n";
  return fmt::format("{}\n{} {} to mend.\n", format_table(rows), faults,
                     faults == 1 ? "thing" : "things");
}

Json findings_json(const config::Settings& settings, const Findings& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back(Json::object({{"check", finding.check},
                                 {"status", severity_name(finding.severity)},
                                 {"message", finding.message},
                                 {"remedy", finding.remedy.empty() ? Json() : finding.remedy}}));
  }
  return Json::object({{"distribution", settings.distribution}, {"findings", list}});
}

ExitCode run_doctor(const Invocation& invocation) {
  std::string refusal;
  const config::Settings settings = invocation.load_usable_settings(refusal);
  require_client_files(invocation, settings);
  Findings findings = examine_host(settings);
  for (Finding& finding : examine_shortages(settings)) findings.push_back(std::move(finding));
  for (Finding& finding : examine_settings(settings, refusal))
    findings.push_back(std::move(finding));
  for (Finding& finding : examine_daemon(settings)) findings.push_back(std::move(finding));
  for (Finding& finding : examine_cluster(settings)) findings.push_back(std::move(finding));

  if (invocation.wants_json()) {
    fmt::print("{}\n", to_indented_json_text(findings_json(settings, findings)));
  } else {
    fmt::print("{}", findings_table(findings));
  }
  if (!refusal.empty()) throw InputError(refusal);
  Severity worst = Severity::Ok;
  for (const Finding& finding : findings) worst = std::max(worst, finding.severity);
  if (worst == Severity::Unreachable) return ExitCode::Unreachable;
  return worst == Severity::Problem ? ExitCode::Finding : ExitCode::Fine;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Check this node's installation, and say how to mend what is missing",
          .examples =
              "sudo barostat doctor\n"
              "sudo barostat doctor -o json | jq '.findings[] | select(.status != \"ok\")'\n",
          .run = run_doctor};
}

}  // namespace barostat::cli
