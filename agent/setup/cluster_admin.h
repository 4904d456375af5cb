#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/client/rest.h"
#include "agent/setup/clearing.h"

namespace barostat::setup {

struct ListedNode {
  std::string name;
  bool has_own_entries = false;  // barostat runs there, or has
};

struct ClusterSurvey {
  std::string hold_policy_version;  // empty: the cluster serves no mutating admission policies
  bool has_confinement_policy = false;
  std::vector<ListedNode> nodes;
};

// What `barostat setup` and `barostat clear` do to a whole cluster. Every call blocks.
class ClusterAdmin {
 public:
  // Throws InputError for a kubeconfig that is wrong.
  explicit ClusterAdmin(client::ClientOptions options);

  client::ApiResult<std::vector<ListedNode>> list_nodes();
  client::ApiResult<ClusterSurvey> survey();
  client::ApiResult<Done> apply(const Json& object);
  // Admission policies take a moment to come into force.
  client::ApiResult<Done> await_confinement();
  client::ApiResult<Done> await_hold(const std::string& node);
  client::ApiResult<Done> await_end_of_hold(const std::string& node);
  // Each returns what it deleted, as KIND/NAME.
  client::ApiResult<std::vector<std::string>> delete_node_rights();
  client::ApiResult<std::vector<std::string>> delete_policies(const ClusterSurvey& survey);
  // Has the daemon there look for its route now. If this fails, it does so within ten minutes.
  void nudge(const std::string& node);
  client::ApiResult<ClearedNode> clear(const std::string& node);

 private:
  [[nodiscard]] std::unique_ptr<client::ApiClient> client_for(const std::string& node) const;
  client::ApiResult<std::vector<std::string>> delete_all_like(const std::vector<Json>& samples);

  client::ClientOptions options_;
  std::unique_ptr<client::RestClient> rest_;
};

// KIND/NAME
std::string object_label(const Json& object);

}  // namespace barostat::setup
