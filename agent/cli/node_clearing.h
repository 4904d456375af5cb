#pragma once

#include <string>
#include <vector>

#include "agent/cli/command.h"
#include "agent/setup/cluster_admin.h"

// What `clear` and `setup` share.
namespace barostat::cli {

// The values of --node, checked, each once. Throws InputError.
std::vector<std::string> named_nodes(const Invocation& invocation);

// Clears the nodes that barostat has changed, with its progress on standard error if they are many.
// One that has left the cluster meanwhile needs nothing.
client::ApiResult<std::vector<setup::ClearedNode>> clear_changed_nodes(
    setup::ClusterAdmin& admin, const std::vector<setup::ListedNode>& nodes);

bool anything_left(const std::vector<setup::ClearedNode>& nodes);
Json strings_to_json(const std::vector<std::string>& strings);
Json cleared_to_json(const std::vector<setup::ClearedNode>& nodes);
void print_cleared(const std::vector<setup::ClearedNode>& nodes);

// Prints the failure and `remedy` to standard error. A refusal is a finding; else the cluster is
// out of reach.
ExitCode report_api_failure(const client::ApiError& error, std::string_view remedy);

}  // namespace barostat::cli
