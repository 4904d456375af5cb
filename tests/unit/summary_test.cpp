#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/model/owner.h"
#include "agent/policy/node/fleet.h"

namespace barostat::policy {
namespace {

Node node_summarised_as(const Summary& summary) {
  Node node{.name = "edge", .kubelet_version = "v1.34.3", .boot_id = "first"};
  node.annotations["barostat/summary"] = plan_summary(node, summary).value();
  return node;
}

std::string standing_of_node(const Node& node) {
  const NodeReport report = report_on(node);
  return std::string(name_of(report.state)) + ":" + join(report.attention, ",");
}

TEST(NodeSummary, IsWrittenOnlyWhenItChangesAndKeepsTheLastAction) {
  const Summary acted{.mode = "evict", .last_action = ActionBrief{"then", "a/b", "kill", "killed"}};
  Node node = node_summarised_as(acted);
  EXPECT_EQ(plan_summary(node, acted), std::nullopt);
  EXPECT_EQ(plan_summary(node, {.mode = "evict"}), std::nullopt);
  node.annotations["barostat/summary"] = plan_summary(node, {.mode = "taint"}).value();
  EXPECT_EQ(summary_on(node).value().mode, "taint");
  EXPECT_EQ(summary_on(node).value().last_action, acted.last_action);
}

TEST(NodeSummary, ANodeNeedsAttentionForEachKindOfTrouble) {
  Node node = node_summarised_as({});
  EXPECT_EQ(standing_of_node(node), "running:");
  EXPECT_EQ(standing_of_node(node_summarised_as({.running = false})), "stopped:unguarded");
  EXPECT_EQ(
      standing_of_node(node_summarised_as({.route = "none-permitted", .settings_refused = true})),
      "running:cannot-taint,bad-config");
  node.conditions = {{"Ready", ConditionStatus::Unknown},
                     {"BarostatPIDPressure", ConditionStatus::True}};
  EXPECT_EQ(standing_of_node(node), "running:silent,pressure");
  node.conditions.clear();
  node.boot_id = "after a power cut";
  EXPECT_EQ(standing_of_node(node), "stopped:unguarded");
  for (const char* junk : {"", "{", "[]", R"({"state": 1})"}) {
    node.annotations["barostat/summary"] = junk;
    EXPECT_EQ(standing_of_node(node), "absent:unguarded") << junk;
  }
}

TEST(PodOwner, TheWorkloadAndTheLimitSurviveBeingSaved) {
  const auto pod_with = [](const std::string& metadata, const std::string& spec) {
    const std::string text = "---\n{metadata: {name: p, " + metadata + "}, spec: {" + spec + "}}";
    Pod pod = pod_from_json(parse_documents(text, "pod").or_throw().at(0)).or_throw();
    EXPECT_TRUE(pod_from_json(to_json(pod)).or_throw() == pod) << text;
    return pod;
  };
  const std::string owned =
      "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: my-web-5d4f, uid: u, "
      "controller: true}]";
  EXPECT_EQ(workload_name(pod_with("", "")), "Pod/p");
  EXPECT_EQ(workload_name(pod_with(owned, "")), "ReplicaSet/my-web-5d4f");
  EXPECT_EQ(workload_name(pod_with("labels: {pod-template-hash: 5d4f}, " + owned, "")),
            "Deployment/my-web");

  const std::string limited = "{resources: {limits: {memory: 1Mi}}}";
  EXPECT_EQ(pod_with("", "initContainers: [{}], containers: [" + limited + "," + limited + "]")
                .memory_limit,
            mebibytes(2));
  EXPECT_EQ(pod_with("", "containers: [" + limited + ", {}]").memory_limit, std::nullopt);
  EXPECT_EQ(pod_with("", "resources: {limits: {memory: 3Mi}}, containers: [{}]").memory_limit,
            mebibytes(3));
}

}  // namespace
}  // namespace barostat::policy
