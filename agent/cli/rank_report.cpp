#include "agent/cli/rank_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/table.h"
#include "agent/base/text.h"

namespace barostat::cli {
namespace {

struct Glance {
  std::vector<const policy::RankedPod*> victims;
  std::string verdict;
};

Glance glance_at(const policy::Ranking& ranking, Signal signal,
                 const policy::SignalVerdict& verdict) {
  if (!verdict.level) {
    return {.verdict = fmt::format("{} is not known ({}), so no pod would go", name_of(signal),
                                   verdict.why_absent)};
  }
  Glance glance{
      .verdict = fmt::format("{} is {} and under no threshold, so no pod would go", name_of(signal),
                             format_amount(resource_of(signal), verdict.level->available))};
  for (const bool hard : {true, false}) {
    const auto& threshold = hard ? verdict.hard : verdict.soft;
    if (!threshold || !threshold->met) continue;
    const policy::Shortage shortage = policy::shortage_of(signal, verdict, hard);
    const policy::Choice choice = verdict.read_only ? policy::Choice{.hold = policy::Hold::ReadOnly}
                                                    : policy::choose_at_a_glance(ranking, shortage);
    const std::string trouble = policy::describe_shortage(shortage);
    if (!choice.victims.empty()) {
      return {choice.victims,
              trouble + ". The victims would go, unless the daemon sees another pod growing"};
    }
    glance.verdict = choice.hold == policy::Hold::Steady
                         ? trouble +
                               ". That threshold was not given to barostat itself, so a pod "
                               "goes only if the daemon sees growth or thrashing"
                         : trouble + ". No pod would go, because " +
                               policy::describe_choice(choice, ranking, shortage);
  }
  return glance;
}

}  // namespace

RankReport make_rank_report(const policy::Ranking& ranking, Signal signal,
                            const policy::SignalVerdict& verdict) {
  const Glance glance = glance_at(ranking, signal, verdict);
  RankReport report{.signal = signal, .verdict = glance.verdict};
  for (const policy::RankedPod& ranked : ranking) {
    const auto& victims = glance.victims;
    report.rows.push_back(
        {ranked, std::find(victims.begin(), victims.end(), &ranked) != victims.end()});
  }
  return report;
}

Json rank_json(const RankReport& report, const std::vector<std::string>& malformed) {
  const Resource resource = resource_of(report.signal);
  Json pods = Json::array();
  for (const auto& [ranked, victim] : report.rows) {
    pods.push_back(Json::object({{"namespace", ranked.pod->ref.namespace_name},
                                 {"name", ranked.pod->ref.name},
                                 {"qos", name_of(ranked.pod->qos)},
                                 {"priority", ranked.pod->priority},
                                 {"request", ranked.request},
                                 {"usage", ranked.usage},
                                 {"protected", ranked.standing == policy::Standing::Protected},
                                 {"victim", victim},
                                 {"terminating", ranked.pod->terminating},
                                 {"why", policy::explain_standing(ranked, resource)}}));
  }
  Json skipped = Json::array();
  for (const std::string& message : malformed) skipped.push_back(message);
  return Json::object({{"resource", name_of(resource)},
                       {"signal", name_of(report.signal)},
                       {"verdict", report.verdict},
                       {"pods", pods},
                       {"skipped", skipped}});
}

std::string format_rank_table(const RankReport& report) {
  if (report.rows.empty()) return "There are no pods to rank.\n";
  const Resource resource = resource_of(report.signal);
  std::vector<TableRow> table{{"POD", "CLASS", "PRIORITY", "REQUEST", "USE", "VICTIM", "WHY"}};
  for (const auto& [ranked, victim] : report.rows) {
    table.push_back({full_name(ranked.pod->ref), std::string(name_of(ranked.pod->qos)),
                     std::to_string(ranked.pod->priority),
                     ranked.request > Amount() ? format_amount(resource, ranked.request) : "-",
                     ranked.usage ? format_amount(resource, *ranked.usage) : "unknown",
                     victim ? "yes" : "no",
                     policy::explain_standing(ranked, resource) +
                         (ranked.pod->terminating ? "; terminating" : "")});
  }
  return fmt::format("{}\n{}.\n", format_table(table), printable(report.verdict));
}

}  // namespace barostat::cli
