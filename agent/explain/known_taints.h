#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace barostat::explain {

struct TaintStory {
  std::string set_by;
  std::string why;
  std::string cleared;
};

// Nothing for a key that neither Kubernetes nor barostat gives a meaning.
std::optional<TaintStory> story_of(std::string_view key);
// Whether the controller manager derives this key from the node's conditions or its cordon.
bool follows_node_state(std::string_view key);

}  // namespace barostat::explain
