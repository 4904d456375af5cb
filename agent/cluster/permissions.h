#pragma once

#include <string>

#include "agent/client/api_client.h"
#include "agent/policy/node/route.h"

namespace barostat::cluster {

// `barostat setup` sets and removes this Node annotation, to have the route looked for at once.
constexpr std::string_view kRecheckAnnotation = "barostat/recheck";

// Asks the cluster what it permits on `node`, by two or three dry runs. Blocks; stores nothing.
// A refusal is an answer; any other failure is an error. policy::choose_route() and
// policy::route_remedy() say what the answer comes to.
client::ApiResult<policy::NodePermissions> ask_permissions(client::ApiClient& client,
                                                           const Node& node);

// Only whether the mutating policy is in force.
client::ApiResult<bool> probe_hold(client::ApiClient& client);

// Whether the server turned a write down, by RBAC or by admission.
bool is_refusal(const client::ApiError& error);

}  // namespace barostat::cluster
