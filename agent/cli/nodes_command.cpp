#include <fmt/core.h>

#include <algorithm>

#include "agent/base/documents.h"
#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/cli/node_clearing.h"
#include "agent/policy/node/fleet.h"

namespace barostat::cli {
namespace {

using NodeReports = std::vector<policy::NodeReport>;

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
                      {"attention", strings_to_json(node.attention)}}));
  }
  return Json::object({{"nodes", std::move(list)}});
}

std::string dated(const std::optional<ActionBrief>& action) {
  return action ? action->time + " " + describe(*action) : "";
}

std::string kubelet_cell(const policy::NodeReport& node, const Summary& summary) {
  return std::string(
      trim(join(node.raised_by_kubelet, ",") + " " + dated(summary.kubelet_eviction)));
}

std::string fleet_table(const NodeReports& nodes) {
  if (nodes.empty()) return "The cluster has no Nodes.\n";
  // Whoever may write a Node decides what is in its summary.
  constexpr std::size_t kLongestCell = 120;
  const auto cell = [&](const std::string& text) {
    return text.empty() ? "-" : cut_text(text, kLongestCell);
  };
  std::vector<TableRow> rows{{"NAME", "STATE", "VERSION", "MODE", "ROUTE", "RAISED", "ATTENTION",
                              "LAST ACTION", "KUBELET"}};
  bool any_absent = false;
  for (const policy::NodeReport& node : nodes) {
    const Summary summary = node.summary.value_or(Summary());
    any_absent = any_absent || !node.summary;
    rows.push_back({node.name, std::string(name_of(node.state)), cell(summary.version),
                    cell(summary.mode), cell(summary.route), cell(join(node.raised, ",")),
                    cell(join(node.attention, ",")), cell(dated(summary.last_action)),
                    cell(kubelet_cell(node, summary))});
  }
  return format_table(rows) +
         (any_absent ? "\nAbsent: barostat is not there, is older than 0.2.0, or is configured to "
                       "observe.\n"
                     : "");
}

ExitCode run_nodes(const Invocation& invocation) {
  const auto rest = client::make_rest_client({.kubeconfig_candidates = client::personal_kubeconfigs(
                                                  invocation.value("kubeconfig").value_or(""))});
  NodeReports nodes;
  const auto listed = rest->for_each("/api/v1/nodes", [&](const Json& item) {
    const auto node = node_from_json(item);
    if (!node) fmt::print(stderr, "barostat: {}\n", printable(node.error().message));
    nodes.push_back(
        policy::report_on(node ? *node : Node{.name = item["metadata"]["name"].text()}));
  });
  if (!listed) {
    return report_api_failure(listed.error(),
                              "`barostat nodes` needs a --kubeconfig that may list Nodes.");
  }
  fmt::print("{}", invocation.wants_json() ? to_indented_json_text(fleet_json(nodes))
                                           : fleet_table(nodes));
  const auto is_fine = [](const policy::NodeReport& node) { return node.attention.empty(); };
  return std::all_of(nodes.begin(), nodes.end(), is_fine) ? ExitCode::Fine : ExitCode::Finding;
}

}  // namespace

Command nodes_command() {
  return {.name = "nodes",
          .summary = "Show barostat's state on every node of the cluster, from anywhere",
          .examples =
              "barostat nodes\n"
              "barostat nodes --kubeconfig site-7.conf -o json",
          .flags = {{.name = "kubeconfig",
                     .value_name = "FILE",
                     .help = "One that may list Nodes. Default: $KUBECONFIG, else ~/.kube/config"}},
          .takes_settings = false,
          .run = run_nodes};
}

}  // namespace barostat::cli
