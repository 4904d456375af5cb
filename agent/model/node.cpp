#include "agent/model/node.h"

#include <algorithm>

#include "agent/base/text.h"

namespace barostat {
namespace {

std::map<std::string, std::string> scalars_by_key(const Json& mapping) {
  std::map<std::string, std::string> all;
  for (const auto& [key, value] : mapping.members()) all[key] = value.text();
  return all;
}

NodeCondition node_condition_from(const Json& json) {
  // In a file that a person wrote, True may have lost its quotes and become a boolean.
  const std::string status = lower_case(json["status"].text());
  return {.type = json["type"].text(),
          .status = status == "true"    ? ConditionStatus::True
                    : status == "false" ? ConditionStatus::False
                                        : ConditionStatus::Unknown,
          .reason = json["reason"].text(),
          .message = json["message"].text(),
          .last_heartbeat_time = json["lastHeartbeatTime"].text(),
          .last_transition_time = json["lastTransitionTime"].text()};
}

}  // namespace

std::string_view name_of(ConditionStatus status) {
  if (status == ConditionStatus::Unknown) return "Unknown";
  return status == ConditionStatus::True ? "True" : "False";
}

const NodeCondition* find_condition(const Node& node, std::string_view type) {
  for (const NodeCondition& condition : node.conditions) {
    if (condition.type == type) return &condition;
  }
  return nullptr;
}

Result<Node> node_from_json(const Json& json, std::string_view source) {
  FieldReader reader(source);
  const Json& metadata = reader.mapping(json, "metadata");
  const Json& spec = reader.mapping(json, "spec");
  const Json& status = reader.mapping(json, "status");
  Node node{.name = metadata["name"].text(),
            .uid = metadata["uid"].text(),
            .resource_version = metadata["resourceVersion"].text(),
            .kubelet_version = status["nodeInfo"]["kubeletVersion"].text(),
            .boot_id = status["nodeInfo"]["bootID"].text(),
            .unschedulable = reader.flag(spec, "unschedulable"),
            .labels = scalars_by_key(reader.mapping(metadata, "labels")),
            .annotations = scalars_by_key(reader.mapping(metadata, "annotations")),
            .mode_mark = read_mode_mark(metadata)};
  if (node.name.empty()) reader.refuse(json, "this Node has no name; set metadata.name");
  for (const Json& item : reader.mappings(spec, "taints")) {
    Taint taint = read_taint(item, reader);
    if (std::any_of(node.taints.begin(), node.taints.end(),
                    [&](const Taint& other) { return same_slot(taint, other); })) {
      reader.refuse(item, "taint " + in_quotes(format_taint(taint)) +
                              " has the key and effect of an earlier one; remove one of them");
    }
    node.taints.push_back(std::move(taint));
  }
  for (const Json& item : reader.mappings(status, "conditions")) {
    node.conditions.push_back(node_condition_from(item));
  }
  return reader.finish(std::move(node));
}

Json to_json(const NodeCondition& condition) {
  Json json = Json::object({{"type", condition.type},
                            {"status", name_of(condition.status)},
                            {"reason", condition.reason},
                            {"message", condition.message}});
  // The API server refuses an empty timestamp.
  if (!condition.last_heartbeat_time.empty()) {
    json.append("lastHeartbeatTime", condition.last_heartbeat_time);
  }
  if (!condition.last_transition_time.empty()) {
    json.append("lastTransitionTime", condition.last_transition_time);
  }
  return json;
}

}  // namespace barostat
