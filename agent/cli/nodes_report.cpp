#include "agent/cli/nodes_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/cli/node_clearing.h"
#include "agent/cli/settings_table.h"

namespace barostat::cli {
namespace {

constexpr std::size_t kLongestNodeCell = 120;
constexpr Duration kRecentIncident = 24h;
constexpr const char* kAbsentNote =
    "\nAbsent: barostat is not there, is older than 0.2.0, or is configured to observe.\n";

std::string node_cell(const std::string& text) {
  return text.empty() ? "-" : cut_text(text, kLongestNodeCell);
}

Json story_of(const Summary& summary) {
  auto story = parse_json(summary.story, "story");
  return story ? std::move(*story) : Json();
}

std::string dated(const std::optional<ActionBrief>& action) {
  return action ? action->time + " " + describe(*action) : "";
}

std::string kubelet_cell(const policy::NodeReport& node, const Summary& summary) {
  return node_cell(
      std::string(trim(join(node.raised_by_kubelet, ",") + " " + dated(summary.kubelet_eviction))));
}

std::string recent_cell(const Json& incidents, WallTime now) {
  if (!incidents.is_array()) return "-";
  const auto count = std::ranges::count_if(incidents.items(), [&](const Json& one) {
    return parse_timestamp(one["start"].text()) > now - kRecentIncident;
  });
  return std::to_string(count) + (std::cmp_less(count, kIncidentsInSummary) ? "" : "+");
}

std::string memory_cell(const Json& story) {
  const Json& memory = story["thresholds"]["memory.available"];
  return node_cell(memory["hard"].text() + (memory.has("onTrial") ? " (trial)" : ""));
}

std::string warned_cell(const Json& warned) {
  std::vector<std::string> names;
  for (const Json& one : warned.items()) {
    if (names.empty() || names.back() != one["name"].text()) names.push_back(one["name"].text());
  }
  return node_cell(join(names, ","));
}

std::string describe_warned(const Json& one) {
  const std::string& why = one["why"].text();
  if (why == "thrashing") return one["name"].text() + " thrashes at its own memory limit";
  return one["name"].text() + " leaks toward " +
         (why == "own-limit" ? "its own memory limit" : "the threshold of " + why);
}

std::string incidents_table(const Json& incidents) {
  if (incidents.items().empty()) return "There has been no incident.\n";
  std::vector<TableRow> rows{{"ID", "START", "CONDITION", "CAUSE", "ACTIONS"}};
  for (const Json& one : incidents.items()) {
    std::vector<std::string> actions;
    for (const Json& action : one["actions"].items()) actions.push_back(action.text());
    rows.push_back({node_cell(one["id"].text()), node_cell(one["start"].text()),
                    node_cell(one["condition"].text()), node_cell(one["cause"].text()),
                    actions.empty() ? "-" : join(actions, ", ")});
  }
  return format_table(rows);
}

std::string thresholds_table(const Json& thresholds) {
  std::vector<TableRow> rows{{"SIGNAL", "HARD", "SOFT", "FROM"}};
  for (const auto& [signal, one] : thresholds.members()) {
    rows.push_back({signal, node_cell(one["hard"].text()), node_cell(one["soft"].text()),
                    one["from"].text() + (one.has("onTrial") ? ", on trial" : "")});
  }
  return format_table(rows);
}

}  // namespace

Json fleet_json(const NodeReports& nodes) {
  Json list = Json::array();
  for (const policy::NodeReport& node : nodes) {
    const Summary summary = node.summary.value_or(Summary());
    list.push_back(
        Json::object({{"name", node.name},
                      {"state", name_of(node.state)},
                      {"version", text_or_null(summary.version)},
                      {"mode", text_or_null(summary.mode)},
                      {"route", text_or_null(summary.route)},
                      {"raised", strings_to_json(node.raised)},
                      {"lastAction", summary.last_action ? to_json(*summary.last_action) : Json()},
                      {"kubeletRaised", strings_to_json(node.raised_by_kubelet)},
                      {"kubeletEviction",
                       summary.kubelet_eviction ? to_json(*summary.kubelet_eviction) : Json()},
                      {"attention", strings_to_json(node.attention)},
                      {"story", story_of(summary)}}));
  }
  return Json::object({{"nodes", std::move(list)}});
}

std::string fleet_table(const NodeReports& nodes, WallTime now) {
  std::vector<TableRow> rows{{"NAME", "STATE", "VERSION", "MODE", "ROUTE", "MEMORY", "RAISED",
                              "ATTENTION", "INCIDENTS", "WARNED", "LAST ACTION", "KUBELET"}};
  bool any_absent = false;
  for (const policy::NodeReport& node : nodes) {
    const Summary summary = node.summary.value_or(Summary());
    const Json story = story_of(summary);
    any_absent = any_absent || !node.summary;
    rows.push_back({node.name, std::string(name_of(node.state)), node_cell(summary.version),
                    node_cell(summary.mode), node_cell(summary.route), memory_cell(story),
                    node_cell(join(node.raised, ",")), node_cell(join(node.attention, ",")),
                    recent_cell(story["incidents"], now), warned_cell(story["warned"]),
                    node_cell(dated(summary.last_action)), kubelet_cell(node, summary)});
  }
  return format_table(rows) + (any_absent ? kAbsentNote : "");
}

std::string node_story(const policy::NodeReport& node) {
  const Summary summary = node.summary.value_or(Summary());
  const Json story = story_of(summary);
  std::vector<TableRow> head{{"Node:", node.name},
                             {"State:", std::string(name_of(node.state))},
                             {"Version:", node_cell(summary.version)},
                             {"Mode:", node_cell(summary.mode)},
                             {"Taint route:", node_cell(summary.route)},
                             {"Raised:", node_cell(join(node.raised, ", "))},
                             {"Attention:", node_cell(join(node.attention, ", "))},
                             {"Last action:", node_cell(dated(summary.last_action))},
                             {"Kubelet:", kubelet_cell(node, summary)}};
  if (const Json& refusal = story["refusal"]; !refusal.is_null())
    head.push_back({"Settings:", "the last good ones, because of " + refusal.text()});
  for (const Json& one : story["warned"].items())
    head.push_back({"Warning:", describe_warned(one)});
  for (const Json& one : story["findings"].items()) {
    const std::string& holder = one["holder"].text();
    head.push_back({"Finding:", one["resource"].text() + " is short" +
                                    (holder.empty() ? "" : ", and " + holder + " has most of it")});
  }
  if (!node.summary) return format_table(head) + kAbsentNote;
  if (story.is_null())
    return format_table(head) +
           "\nFrom 0.3.0 on, a node also tells of its incidents and settings.\n";
  return fmt::format("{}\n{}\n{}\n{}", format_table(head), incidents_table(story["incidents"]),
                     thresholds_table(story["thresholds"]), format_settings(story["settings"]));
}

}  // namespace barostat::cli
