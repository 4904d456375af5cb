#pragma once

#include <string>
#include <vector>

#include "agent/client/api_client.h"

namespace barostat::setup {

struct ClearedNode {
  std::string name;
  std::vector<std::string> removed;  // as own_entries_on() names them
  std::vector<std::string> left;     // for want of a right
};

// The types of barostat's conditions on the Node, the taints that it wrote or brought about, and
// its summary's key.
std::vector<std::string> own_entries_on(const Node& node);

// Removes barostat's conditions, taints and summary from the client's Node. Blocks.
client::ApiResult<ClearedNode> clear_node(client::ApiClient& client);

}  // namespace barostat::setup
