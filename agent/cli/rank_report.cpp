#include "agent/cli/rank_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::cli {
namespace {

std::string describe_outcome(const policy::Choice& choice, const policy::Situation& situation) {
  const std::string why = policy::describe_choice(choice, situation);
  if (choice.skip != policy::Skip::None) return "No pod would go, because " + why;
  if (choice.victims.empty()) {
    return fmt::format("The largest process of {} would be killed, because {}",
                       policy::unit_of(choice.cause->consumer), why);
  }
  return fmt::format("{} would go first, because {}", full_name(choice.victims.front()->pod->ref),
                     why);
}

std::vector<std::pair<std::string, Amount>> folders_outside_pods(const policy::Usage& usage) {
  std::vector<std::pair<std::string, Amount>> folders;
  for (const auto& [consumer, use] : usage) {
    if (!policy::names_folder(consumer) || !use) continue;
    Amount left = use->reclaimable;
    for (const auto& [uid, share] : use->shares) left -= uid.empty() ? Amount() : share;
    if (left > Amount()) folders.emplace_back(policy::consumer_name(consumer, nullptr), left);
  }
  std::stable_sort(folders.begin(), folders.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return folders;
}

std::optional<Amount> charge_of(const policy::RankedPod& ranked) {
  return ranked.usage ? std::optional(*ranked.usage + ranked.in_volumes) : std::nullopt;
}

std::string format_folder_table(const RankReport& report) {
  constexpr std::size_t kFoldersListed = 8;
  std::vector<TableRow> table{{"OUTSIDE PODS", "USE"}};
  for (const auto& [name, use] : report.folders) {
    if (table.size() > kFoldersListed) break;
    table.push_back({name, format_amount(resource_of(report.signal), use)});
  }
  return table.size() > 1 ? format_table(table) + "\n" : "";
}

}  // namespace

RankReport make_rank_report(const std::vector<Pod>& pods, const policy::Usage& usage, Signal signal,
                            const policy::SignalVerdict& verdict, const config::Settings& settings,
                            Result<policy::History> history) {
  const Resource resource = resource_of(signal);
  const policy::EvictionSettings& eviction = settings.eviction;
  const policy::Ranking ranking = policy::rank_pods(pods, usage, resource, eviction);
  RankReport report{.signal = signal,
                    .folders = folders_outside_pods(usage),
                    .has_history = history && history->measured_at};
  policy::Choice choice;
  if (!verdict.level) {
    report.verdict = fmt::format("{} is not known ({}), so no pod would go", name_of(signal),
                                 verdict.why_absent);
  } else if (policy::met_threshold(verdict) == nullptr) {
    report.verdict =
        fmt::format("{} is {} and under no threshold, so no pod would go", name_of(signal),
                    format_amount(resource, verdict.level->available));
  } else {
    policy::History past = history ? std::move(*history) : policy::History();
    policy::record_usage(past, usage, *verdict.level, policy::guard_threshold(verdict),
                         monotonic_now());
    const auto shortage = policy::shortage_of(signal, verdict, verdict.hard && verdict.hard->met);
    const bool kills = eviction.emergency_kill && is_real_cluster(settings.client);
    const policy::Situation situation{
        past, usage, ranking, shortage, eviction.order, eviction.kill_scope, kills};
    choice = verdict.read_only ? policy::Choice{.skip = policy::Skip::ReadOnly}
                               : policy::choose_at_a_glance(situation);
    report.verdict =
        policy::describe_shortage(shortage) + ". " + describe_outcome(choice, situation);
    if (!report.has_history) {
      report.verdict +=
          fmt::format(". Growth is not known without the daemon's history ({})",
                      history ? "it has none of this signal" : history.error().message);
    }
  }
  for (const policy::RankedPod& ranked : ranking) {
    report.rows.push_back(
        {ranked, std::count(choice.victims.begin(), choice.victims.end(), &ranked) > 0});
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
                                 {"usage", charge_of(ranked)},
                                 {"volumeUsage", ranked.in_volumes},
                                 {"protected", ranked.standing == policy::Standing::Protected},
                                 {"victim", victim},
                                 {"terminating", ranked.pod->terminating},
                                 {"why", policy::explain_standing(ranked, resource)}}));
  }
  Json folders = Json::array();
  for (const auto& [name, use] : report.folders) {
    folders.push_back(Json::object({{"name", name}, {"usage", use}}));
  }
  Json skipped = Json::array();
  for (const std::string& message : malformed) skipped.push_back(message);
  return Json::object({{"resource", name_of(resource)},
                       {"signal", name_of(report.signal)},
                       {"verdict", report.verdict},
                       {"history", report.has_history},
                       {"pods", pods},
                       {"folders", folders},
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
                     ranked.usage ? format_amount(resource, *charge_of(ranked)) : "unknown",
                     victim ? "yes" : "no",
                     policy::explain_standing(ranked, resource) +
                         (ranked.pod->terminating ? "; terminating" : "")});
  }
  return fmt::format("{}\n{}{}.\n", format_table(table), format_folder_table(report),
                     printable(report.verdict));
}

}  // namespace barostat::cli
