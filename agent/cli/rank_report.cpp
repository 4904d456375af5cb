#include "agent/cli/rank_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::cli {
namespace {

std::string describe_outcome(const policy::Preview& preview) {
  if (preview.skip != policy::Skip::None) return "No pod would go, because " + preview.why;
  if (preview.victims.empty()) {
    return fmt::format("The largest process of {} would be killed, because {}", preview.cause,
                       preview.why);
  }
  return fmt::format("{} would go first, because {}", full_name(preview.victims.front()->pod->ref),
                     preview.why);
}

std::vector<std::pair<std::string, Amount>> folders_outside_pods(const policy::Usage& usage) {
  std::vector<std::pair<std::string, Amount>> folders;
  for (const auto& [consumer, use] : usage) {
    if (!consumer.is_folder() || !use) continue;
    Amount left = use->reclaimable;
    for (const auto& [uid, share] : use->shares) left -= uid.empty() ? Amount() : share;
    if (left > Amount()) folders.emplace_back(policy::consumer_name(consumer), left);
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

RankReport make_rank_report(const policy::Round& round, Signal signal, const std::vector<Pod>& pods,
                            const policy::Usage& usage, const std::string& why_no_history) {
  const policy::SignalVerdict& verdict = round.evicting().signals[signal];
  const policy::Preview preview = round.preview(signal, pods, usage);
  RankReport report{.signal = signal,
                    .folders = folders_outside_pods(usage),
                    .has_history = round.histories()[signal].measured_at.has_value()};
  if (!verdict.level) {
    report.verdict = fmt::format("{} is not known ({}), so no pod would go", name_of(signal),
                                 verdict.why_absent);
  } else if (!preview.shortage) {
    report.verdict = describe_available(signal, verdict.level->available, verdict.limits) +
                     " and under no threshold, so no pod would go";
  } else {
    report.verdict =
        policy::describe_shortage(*preview.shortage) + ". " + describe_outcome(preview);
    if (!report.has_history) {
      report.verdict +=
          fmt::format(". Growth is not known without the daemon's history ({})", why_no_history);
    }
  }
  for (const policy::RankedPod& ranked : preview.ranking) {
    report.rows.push_back({ranked, std::ranges::count(preview.victims, &ranked) > 0});
  }
  return report;
}

Json rank_json(const RankReport& report, const std::vector<std::string>& malformed) {
  const Resource resource = resource_of(report.signal);
  Json pods = Json::array();
  for (const auto& [ranked, victim] : report.rows) {
    pods.push_back(Json::object(
        {{"namespace", ranked.pod->ref.namespace_name},
         {"name", ranked.pod->ref.name},
         {"qos", name_of(ranked.pod->qos)},
         {"priority", ranked.pod->priority},
         {"request", ranked.request},
         {"usage", charge_of(ranked)},
         {"volumeUsage", ranked.in_volumes},
         {"protected", ranked.standing == policy::Standing::Protected || ranked.shielded},
         {"shielded", ranked.shielded},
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
