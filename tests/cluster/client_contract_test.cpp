// What the daemon may count on from any client.
#include <fmt/core.h>

#include <set>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/client/connect.h"
#include "tests/support/client_view.h"
#include "tests/support/control_plane.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

using client::Failure;

class ClientContract : public ClusterTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!is_local()) ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (is_local()) {
      client = client::make_client(
          {.kind = ClientKind::Local, .local_dir = folder.path(), .node_name = node});
    } else {
      cluster().add_node(node);
      client = client::make_client(
          {.kubeconfig_candidates = {cluster().admin_kubeconfig()}, .node_name = node});
    }
    ASSERT_EQ(message_of(client->get_node()), "");
  }
  void TearDown() override {
    if (!is_local()) ClusterTest::TearDown();
  }

  static bool is_local() { return GetParam() == "local"; }
  Node present() const { return client->get_node().or_throw(); }

  // Another writer: kubectl, or a person with an editor.
  void add_foreign_taint() const {
    const Json taints = Json::array({to_json(foreign)});
    if (is_local()) {
      Json document = parse_documents(folder.read("node.yaml"), "node").or_throw().at(0);
      document.at("spec").at("taints") = taints;
      folder.write("node.yaml", to_yaml_text(document));
    } else {
      cluster().must("PATCH", "/api/v1/nodes/" + node,
                     "spec: {taints: " + to_json_text(taints) + "}");
    }
  }

  void add_pod(const std::string& name, const std::string& on_node, bool finished = false) const {
    const std::string status = finished ? "status: {phase: Succeeded}" : "status: {}";
    const std::string manifest = fmt::format(
        "metadata: {{name: {}}}\nspec: {{nodeName: {}, containers: [{{name: c, image: i, "
        "resources: {{requests: {{memory: 50Mi}}}}}}]}}\n{}",
        name, on_node, status);
    if (is_local()) {
      folder.write("pods/" + name + ".yaml", manifest);
      return;
    }
    cluster().must("POST", kPods, manifest);
    if (finished) cluster().must("PATCH", kPods + "/" + name + "/status", status);
  }

  void remove_pod(const std::string& name) const {
    if (is_local()) return folder.remove("pods/" + name + ".yaml");
    cluster().must("DELETE", kPods + "/" + name + "?gracePeriodSeconds=0");
  }

  // The controller manager may write to a new Node, so a first try can conflict.
  client::ApiResult<Node> write_taints(const std::vector<Taint>& taints,
                                       bool dry_run = false) const {
    for (;;) {
      auto written = client->replace_taints({taints, present().resource_version, dry_run});
      if (failure_of(written) != Failure::Conflict) return written;
    }
  }

  const std::string kPods = "/api/v1/namespaces/default/pods";
  const Taint foreign{"example.test/theirs", "v", Effect::NoExecute, "2024-05-06T07:08:09Z"};
  const Taint ours{.key = "barostat/memory-pressure"};
  const std::string node = unique_name("contract");
  const TempDir folder;
  std::unique_ptr<client::ApiClient> client;
};

INSTANTIATE_TEST_SUITE_P(Each, ClientContract, ::testing::Values("kubernetes", "local"),
                         [](const auto& test) { return test.param; });

TEST_P(ClientContract, SetsAndRemovesConditionsAndLeavesOthers) {
  const std::string now = format_timestamp(wall_now());
  NodeCondition condition{"BarostatMemoryPressure",
                          ConditionStatus::True,
                          "Low",
                          "a \"quote\",\n\x1b[31m: #no",
                          now,
                          now};
  EXPECT_EQ(present().name, node);
  EXPECT_EQ(present().kubelet_version, "");

  const Node tried = client->patch_conditions({.set = {condition}, .dry_run = true}).or_throw();
  EXPECT_NE(find_condition(tried, condition.type), nullptr);
  EXPECT_EQ(find_condition(present(), condition.type), nullptr);

  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(message_of(client->patch_conditions({.set = {condition}})), "");
    const Node stored = present();
    ASSERT_EQ(stored.conditions.size(), 2U);
    EXPECT_EQ(*find_condition(stored, condition.type), condition);
    condition = {condition.type, ConditionStatus::False, "", "", now, now};
  }

  const Node cleared =
      client->patch_conditions({.remove_types = {condition.type, "Absent"}}).or_throw();
  ASSERT_EQ(cleared.conditions.size(), 1U);
  EXPECT_EQ(cleared.conditions[0].type, "Ready");
  EXPECT_TRUE(client->patch_conditions({.remove_types = {"Ready"}}).or_throw().conditions.empty());
  EXPECT_TRUE(client->patch_conditions({.remove_types = {"Ready"}}).or_throw().conditions.empty());
}

TEST_P(ClientContract, TheStandardTaintFollowsTheNetworkCondition) {
  const std::vector<Taint> expected{{.key = "node.kubernetes.io/network-unavailable"}};
  ASSERT_TRUE(client->patch_conditions({.set = {{"NetworkUnavailable", ConditionStatus::True}}}));
  EXPECT_TRUE(eventually([&] {
    const auto taints = present().taints;
    return taints.size() == 1 && same_slot(taints[0], expected[0]);
  }));
  ASSERT_TRUE(client->patch_conditions({.set = {{"NetworkUnavailable", ConditionStatus::False}}}));
  EXPECT_TRUE(eventually([&] { return present().taints.empty(); }));
}

TEST_P(ClientContract, AStaleWriteConflictsAndLosesNoTaint) {
  const std::string stale = present().resource_version;
  add_foreign_taint();
  EXPECT_EQ(failure_of(client->replace_taints({{ours}, stale})), Failure::Conflict);
  EXPECT_EQ(failure_of(client->replace_taints({{ours}, ""})), Failure::Invalid);
  EXPECT_EQ(failure_of(client->patch_conditions({.set = {{"X"}}, .resource_version = stale})),
            Failure::Conflict);
  EXPECT_EQ(failure_of(write_taints({ours, ours})), Failure::Invalid);
  EXPECT_EQ(write_taints({ours}, /*dry_run=*/true).or_throw().taints, std::vector{ours});
  EXPECT_EQ(present().taints, std::vector{foreign});

  ASSERT_EQ(message_of(write_taints({foreign, ours})), "");
  EXPECT_EQ(present().taints, (std::vector{foreign, ours}));
  EXPECT_TRUE(write_taints({}).or_throw().taints.empty());
}

TEST_P(ClientContract, ListsOnlyThisNodesUnfinishedPods) {
  constexpr std::size_t kMoreThanAPage = 23;
  for (std::size_t i = 0; i < kMoreThanAPage; ++i) add_pod(fmt::format("mine-{}", i), node);
  add_pod("elsewhere", "another-node");
  add_pod("finished", node, true);
  const auto pods =
      client->list_pods([](const Error& error) { FAIL() << error.message; }).or_throw();
  std::set<std::string> uids;
  for (const Pod& pod : pods) {
    EXPECT_TRUE(full_name(pod.ref).starts_with("default/mine-")) << full_name(pod.ref);
    EXPECT_EQ(pod.memory_request, mebibytes(50));
    EXPECT_EQ(pod.qos, Qos::Burstable);
    uids.insert(pod.ref.uid);
  }
  EXPECT_EQ(pods.size(), kMoreThanAPage);
  EXPECT_EQ(uids.size(), kMoreThanAPage);
}

TEST_P(ClientContract, EvictsOnlyThePodThatWasMeant) {
  add_pod("victim", node);
  const PodRef victim = client->list_pods({}).or_throw().at(0).ref;
  if (!is_local()) {  // else the server would think for 10 s before it refuses the wrong UID
    cluster().must("PATCH", kPods + "/victim/status", "status: {phase: Running}");
  }
  EXPECT_EQ(failure_of(client->evict({"default", "victim", "another-uid"}, 1s)), Failure::Conflict);
  EXPECT_EQ(failure_of(client->evict({"default", "nobody", victim.uid}, 1s)), Failure::NotFound);
  EXPECT_FALSE(client->list_pods({}).or_throw().at(0).terminating);

  ASSERT_EQ(message_of(client->evict(victim, 0s)), "");
  // In a cluster it stays until its kubelet has stopped it: a grace of 0 would not wait for that.
  const auto left = client->list_pods({}).or_throw();
  ASSERT_EQ(left.size(), is_local() ? 0U : 1U);
  for (const Pod& pod : left) EXPECT_TRUE(pod.terminating && pod.grace == 1s);
}

TEST_P(ClientContract, EventsShowWhereAPersonLooks) {
  add_pod("subject", node);
  const PodRef pod = client->list_pods({}).or_throw().at(0).ref;
  const WallTime time = wall_now();
  for (const client::Event& event : {client::Event{{}, true, "NodeOne", "first", time},
                                     {{}, false, "NodeTwo", std::string(3000, 'x'), time},
                                     {pod, true, "PodOne", "odd \"\n\xff", time}}) {
    ASSERT_EQ(message_of(client->post_event(event)), "");
  }
  const auto shown = [&](const std::string& object) {
    return is_local() ? folder.read("events.jsonl") : cluster().kubectl({"describe", object}).out;
  };
  const std::string on_node = shown("node/" + node);
  EXPECT_NE(on_node.find("NodeOne"), std::string::npos) << on_node;
  EXPECT_NE(on_node.find("NodeTwo"), std::string::npos);
  EXPECT_NE(shown("pod/subject").find("PodOne"), std::string::npos);
}

TEST_P(ClientContract, FollowsTheNodeAndItsPodsUntilStopped) {
  add_pod("early", node);
  const ClientView seen(*client);
  ASSERT_TRUE(eventually([&] { return seen().node && seen().pods.contains("early"); }));
  add_foreign_taint();
  add_pod("late", node);
  add_pod("elsewhere", "another-node");
  EXPECT_TRUE(eventually([&] { return seen().node.value().taints == std::vector{foreign}; }));
  EXPECT_TRUE(eventually([&] { return seen().pods.contains("late"); }));
  remove_pod("early");
  EXPECT_TRUE(eventually([&] { return seen().pods.size() == 1; }));
  EXPECT_TRUE(seen().node_failures.empty() && seen().pod_failures.empty());
}

}  // namespace
}  // namespace barostat::testing
