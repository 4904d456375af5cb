#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/cli/node_clearing.h"
#include "agent/cli/nodes_report.h"
#include "agent/config/values.h"
#include "agent/model/selector.h"

namespace barostat::cli {
namespace {

std::string nodes_query(const Invocation& invocation) {
  const std::string selector = invocation.value("selector").value_or("");
  if (const auto name = invocation.argument()) {
    if (!selector.empty()) throw InputError("a name and --selector exclude each other: give one");
    config::check_node_name(*name).or_throw();
    return "?fieldSelector=" + client::url_encode("metadata.name=" + *name);
  }
  if (selector.empty()) return "";
  if (const auto parsed = parse_selector(selector); !parsed)
    throw InputError("--selector: " + parsed.error().message);
  return "?labelSelector=" + client::url_encode(selector);
}

std::string format_nodes(const Invocation& invocation, const NodeReports& nodes) {
  if (invocation.wants_json()) return to_indented_json_text(fleet_json(nodes));
  if (nodes.empty())
    return invocation.has("selector") ? "No Node has those labels.\n"
                                      : "The cluster has no Nodes.\n";
  return invocation.argument() ? node_story(nodes.front()) : fleet_table(nodes, wall_now());
}

ExitCode run_nodes(const Invocation& invocation) {
  const std::string query = nodes_query(invocation);
  const auto rest = client::make_rest_client(personal_options(invocation));
  NodeReports nodes;
  const auto listed = rest->for_each("/api/v1/nodes" + query, [&](const Json& item) {
    const auto node = node_from_json(item);
    if (!node) fmt::print(stderr, "barostat: {}\n", printable(node.error().message));
    nodes.push_back(
        policy::report_on(node ? *node : Node{.name = item["metadata"]["name"].text()}));
  });
  if (!listed) {
    return report_api_failure(listed.error(),
                              "`barostat nodes` needs a --kubeconfig that may list Nodes.");
  }
  if (const auto name = invocation.argument(); name && nodes.empty())
    throw InputError(
        fmt::format("the cluster has no Node {}: see `barostat nodes`", in_quotes(*name)));
  fmt::print("{}", format_nodes(invocation, nodes));
  const auto is_fine = [](const policy::NodeReport& node) { return node.attention.empty(); };
  return std::all_of(nodes.begin(), nodes.end(), is_fine) ? ExitCode::Fine : ExitCode::Finding;
}

}  // namespace

Command nodes_command() {
  return {
      .name = "nodes",
      .summary = "Show barostat's state on every node, or one node's story, from anywhere",
      .examples =
          "barostat nodes\n"
          "barostat nodes edge-7\n"
          "barostat nodes -l pool=edge --context site-7 -o json",
      .flags = {{"selector", 'l', "SELECTOR", "Only the Nodes with these labels, as for kubectl"},
                {.name = "kubeconfig",
                 .value_name = "FILE",
                 .help = "One that may list Nodes. Default: $KUBECONFIG, else ~/.kube/config"},
                context_flag()},
      .takes_settings = false,
      .argument_name = "NAME",
      .run = run_nodes};
}

}  // namespace barostat::cli
