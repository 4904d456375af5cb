#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/model/marks.h"
#include "agent/model/taint.h"

namespace barostat {

enum class ConditionStatus { Unknown, False, True };

struct NodeCondition {
  std::string type;
  ConditionStatus status = ConditionStatus::Unknown;
  std::string reason;
  std::string message;
  std::string last_heartbeat_time;
  std::string last_transition_time;

  bool operator==(const NodeCondition&) const = default;
};

struct Node {
  std::string name;
  std::string uid;
  std::string resource_version;
  std::string kubelet_version;  // empty when no kubelet has registered
  std::string boot_id;          // likewise
  bool unschedulable = false;
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> annotations;
  std::vector<Taint> taints;
  std::vector<NodeCondition> conditions;
  ModeMark mode_mark;
};

std::string_view name_of(ConditionStatus status);
// Null when the node has no condition of that type.
const NodeCondition* find_condition(const Node& node, std::string_view type);

// With a `source`, errors start with "SOURCE:LINE: ".
Result<Node> node_from_json(const Json& json, std::string_view source = {});
Json to_json(const NodeCondition& condition);

}  // namespace barostat
