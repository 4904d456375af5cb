#include "agent/cli/node_clearing.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/cluster/permissions.h"
#include "agent/config/values.h"

namespace barostat::cli {

std::vector<std::string> named_nodes(const Invocation& invocation) {
  std::vector<std::string> names;
  for (const std::string& value : invocation.values("node")) {
    for (const std::string_view name : split(value, ',')) {
      if (const auto valid = config::check_node_name(name); !valid) {
        throw InputError("--node: " + valid.error().message);
      }
      if (std::find(names.begin(), names.end(), name) == names.end()) names.emplace_back(name);
    }
  }
  return names;
}

client::ApiResult<std::vector<setup::ClearedNode>> clear_changed_nodes(
    setup::ClusterAdmin& admin, const std::vector<setup::ListedNode>& nodes) {
  std::vector<setup::ClearedNode> cleared;
  const auto total = std::count_if(nodes.begin(), nodes.end(), [](const setup::ListedNode& node) {
    return node.has_own_entries;
  });
  constexpr int kNodesPerProgressLine = 10;
  int done = 0;
  for (const setup::ListedNode& node : nodes) {
    if (!node.has_own_entries) continue;
    auto outcome = admin.clear(node.name);
    if (outcome) {
      cleared.push_back(std::move(*outcome));
    } else if (outcome.error().failure != client::Failure::NotFound) {
      return outcome.error();
    }
    if (++done % kNodesPerProgressLine == 0)
      fmt::print(stderr, "{} of {} nodes done\n", done, total);
  }
  return cleared;
}

bool anything_left(const std::vector<setup::ClearedNode>& nodes) {
  return std::any_of(nodes.begin(), nodes.end(),
                     [](const setup::ClearedNode& node) { return !node.left.empty(); });
}

Json strings_to_json(const std::vector<std::string>& strings) {
  Json array = Json::array();
  for (const std::string& text : strings) array.push_back(text);
  return array;
}

Json cleared_to_json(const std::vector<setup::ClearedNode>& nodes) {
  Json array = Json::array();
  for (const setup::ClearedNode& node : nodes) {
    array.push_back(Json::object({{"name", node.name},
                                  {"removed", strings_to_json(node.removed)},
                                  {"left", strings_to_json(node.left)}}));
  }
  return array;
}

void print_cleared(const std::vector<setup::ClearedNode>& nodes) {
  for (const setup::ClearedNode& node : nodes) {
    const std::string name = printable(node.name);
    if (node.removed.empty() && node.left.empty()) fmt::print("{}: nothing to clear\n", name);
    for (const std::string& entry : node.removed) {
      fmt::print("{}: removed {}\n", name, printable(entry));
    }
    for (const std::string& entry : node.left) {
      fmt::print("{}: could not remove {}\n", name, printable(entry));
    }
  }
}

ExitCode report_api_failure(const client::ApiError& error, std::string_view remedy) {
  fmt::print(stderr, "barostat: {}\n{}\n", printable(error.message), printable(remedy));
  return cluster::is_refusal(error) ? ExitCode::Finding : ExitCode::Unreachable;
}

}  // namespace barostat::cli
