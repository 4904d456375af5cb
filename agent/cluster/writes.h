#pragma once

#include "agent/client/api_client.h"
#include "agent/policy/node/update.h"

// The two halves of a plan as requests. `version` is that of the Node that the plan was made from.
namespace barostat::cluster {

inline client::ApiResult<Node> write_conditions(client::ApiClient& client,
                                                const policy::ConditionChanges& changes,
                                                const std::string& version) {
  return client.patch_conditions(
      {changes.set, changes.remove_types, changes.shared ? version : "", false, changes.summary});
}

inline client::ApiResult<Node> write_taints(client::ApiClient& client,
                                            const std::vector<Taint>& taints,
                                            const std::string& version) {
  return client.replace_taints({taints, version});
}

}  // namespace barostat::cluster
