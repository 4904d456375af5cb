#include "agent/base/documents.h"
#include "tests/cluster/taints_fixture.h"

namespace barostat::testing {
namespace {

class SetupAndClear : public TaintsTest {
 protected:
  static bool has_rights(const std::string& node) {
    return !cluster()
                .get("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/barostat:node:" + node)
                .is_null();
  }

  [[nodiscard]] Outcome clear_as_node() const {
    return run_barostat({"clear", "--host-root", host_.path(), "--kubeconfig",
                         cluster().node_kubeconfig(node_), "-o", "json"});
  }

  // All but the bookkeeping, which any write changes.
  [[nodiscard]] Json node_content() const {
    Json node = cluster().get(node_path());
    node.at("metadata").erase("resourceVersion");
    node.at("metadata").erase("managedFields");
    return node;
  }
};

TEST_F(SetupAndClear, TheNodesUserMayChangeOnlyItsOwnTaints) {
  const std::string other = unique_name("other");
  add_kubelet_node();
  cluster().add_node(other);
  const std::string foreign = R"({"key": "foreign", "effect": "NoSchedule"})";
  const std::string own = R"({"key": "barostat/x", "effect": "NoExecute"})";
  const auto taints = [](const std::string& list) {
    return R"({"spec": {"taints": [)" + list + "]}}";
  };
  patch_node(taints(foreign));
  ASSERT_EQ(run_setup({"--taint-keys", "own"}).status, 0);

  const auto patch_as = [&](const std::string& user, const std::string& node,
                            const std::string& patch, const Arguments& flags = {}) {
    return run_program(Arguments{"kubectl", "--kubeconfig", cluster().node_kubeconfig(node_),
                                 "--cache-dir", cluster().path("cache"), "--as",
                                 "barostat:node:" + user, "patch", "node", node, "-p", patch} +
                       flags);
  };
  const auto expect_refusal = [](const Outcome& outcome, const std::string& why) {
    EXPECT_NE(outcome.status, 0);
    EXPECT_NE(outcome.err.find(why), std::string::npos) << outcome.err;
  };
  const Json before = node_content();
  for (const auto& [patch, why] : std::vector<std::pair<std::string, std::string>>{
           {taints(own), "only barostat/ taints"},
           {taints(foreign + R"(, {"key": "more", "effect": "NoExecute"})"),
            "only barostat/ taints"},
           {R"({"spec": {"unschedulable": true}})", "spec but taints"},
           {R"({"spec": {"providerID": "x://y"}})", "spec but taints"},
           {R"({"metadata": {"labels": {"role": "x"}}})", "metadata"},
           {R"({"metadata": {"labels": null}})", "metadata"},
           {R"({"metadata": {"annotations": {"barostat/mode": "observe"}}})", "metadata"},
           {R"({"metadata": {"finalizers": ["example.com/x"]}})", "metadata"}}) {
    SCOPED_TRACE(patch);
    expect_refusal(patch_as(node_, node_, patch), why);
  }
  expect_refusal(
      patch_as(node_, node_, R"({"status": {"phase": "Running"}})", {"--subresource=status"}),
      "nodes/status");
  expect_refusal(patch_as(node_, other, taints(own)), "forbidden");
  expect_refusal(patch_as(other, other, taints(own)), "cannot impersonate");
  // The policy by itself keeps the user to its Node, whatever RBAC grants.
  expect_refusal(cluster().kubectl({"--as", "barostat:node:" + node_, "--as-group",
                                    "system:masters", "patch", "node", other, "-p", taints(own)}),
                 "only its own Node");
  EXPECT_EQ(node_content(), before);

  const Outcome allowed = patch_as(node_, node_, taints(foreign + "," + own));
  EXPECT_EQ(allowed.status, 0) << allowed.err;
}

TEST_F(SetupAndClear, SetupCanBeRunAgainAndUndoneUnderARunningDaemon) {
  add_kubelet_node();
  ASSERT_EQ(run_setup({"--print"}).status, 0);
  ASSERT_EQ(run_setup().status, 0);
  EXPECT_FALSE(has_rights(node_));
  ASSERT_EQ(run_setup({"--taint-keys", "own", "--node", "later-a", "--node", "later-b"}).status, 0);
  const std::string joined = unique_name("joined");
  cluster().add_node(joined);
  const Json report = parse_json(run_setup({"-o", "json"}).out, "setup").or_throw();
  EXPECT_EQ(report["route"].text(), "standard-held");
  const Arguments nodes{node_, joined, "later-a", "later-b"};
  for (const std::string& node : nodes) EXPECT_TRUE(has_rights(node)) << node;

  press_memory();
  start_as_node({"--taint-keys", "own"});
  ASSERT_TRUE(taints_become({kOwnMemoryTaint}));
  EXPECT_EQ(run_setup({"--remove"}).status, 0);
  EXPECT_TRUE(taints_stay({}));
  EXPECT_TRUE(route_becomes("none-permitted"));
  for (const std::string& node : nodes) EXPECT_FALSE(has_rights(node)) << node;
  const Outcome left = cluster().kubectl(
      {"get", "-o", "name",
       "clusterroles,validatingadmissionpolicies,validatingadmissionpolicybindings,"
       "mutatingadmissionpolicies,mutatingadmissionpolicybindings"});
  EXPECT_EQ(left.status, 0);
  EXPECT_EQ(left.out.find("barostat"), std::string::npos);
}

TEST_F(SetupAndClear, NoConditionHoweverOddBlocksAStatusUpdate) {
  add_kubelet_node();
  ASSERT_EQ(run_setup({"--taint-keys", "own"}).status, 0);
  set_condition("BarostatMemoryPressure", "True", "NoHeartbeat");
  kubelet_reports(true);
  kubelet_reports(false);
  EXPECT_EQ(field_of("MemoryPressure", "reason"), "KubeletSaysFalse");
  const Outcome refused = run_barostat({"setup", "--kubeconfig", cluster().node_kubeconfig(node_)});
  EXPECT_EQ(refused.status, 1);
  EXPECT_NE(refused.err.find("administrator"), std::string::npos);
}

TEST_F(SetupAndClear, WithoutMutatingPoliciesSetupInstallsTheRights) {
  const ControlPlane older({"MUTATING_POLICY=false"});
  older.add_node(node_, "v1.30.0");
  const Arguments setup{"setup", "--kubeconfig", older.admin_kubeconfig()};
  EXPECT_EQ(run_barostat(setup + Arguments{"--taint-keys", "standard"}).status, 1);
  press_memory();
  const RunningDaemon daemon(host_, {"--kubeconfig", older.node_kubeconfig(node_)});
  const Outcome outcome = run_barostat(setup);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_NE(outcome.out.find("own-keys"), std::string::npos);
  EXPECT_TRUE(eventually([&] { return older.has_taint(node_, kOwnMemoryTaint); }));
}

TEST_F(SetupAndClear, ClearLeavesTheNodeAsItWas) {
  add_kubelet_node();
  patch_node("spec: {taints: [{key: foreign, effect: NoSchedule}]}");
  install_rights_alone();
  const Json before = node_content();
  press_memory();
  host_.set_cni_plugin_present(false);
  start_as_node();
  ASSERT_TRUE(taints_become({"foreign:NoSchedule", kOwnMemoryTaint, kNetworkTaint}));
  ASSERT_TRUE(summary_comes());
  daemon_.reset();

  const Outcome outcome = clear_as_node();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(
      parse_json(outcome.out, "clear").or_throw()["nodes"].items().at(0)["removed"].items().size(),
      8U);
  EXPECT_TRUE(eventually([&] { return node_content() == before; }));
  EXPECT_EQ(clear_as_node().status, 0);
}

TEST_F(SetupAndClear, WhatANodeMayNotClearAnAdministratorMay) {
  const std::string other = unique_name("other");
  add_kubelet_node();
  cluster().add_node(other);
  const std::string taint = "spec: {taints: [{key: barostat/old, effect: NoSchedule}]}";
  patch_node(taint);
  cluster().must("PATCH", "/api/v1/nodes/" + other, taint);
  const Outcome refused = clear_as_node();
  EXPECT_EQ(refused.status, 1);
  EXPECT_NE(refused.err.find("barostat clear --node " + node_), std::string::npos) << refused.err;

  const Arguments clear{"clear", "--host-root", host_.path()};
  const Arguments admin{"KUBECONFIG=" + cluster().admin_kubeconfig()};
  EXPECT_EQ(run_barostat(clear + Arguments{"--node", "no-such-node"}, "", admin).status, 2);
  EXPECT_EQ(run_barostat(clear + Arguments{"--node", node_}, "", admin).status, 0);
  EXPECT_TRUE(cluster().taints(node_).empty());
  EXPECT_FALSE(cluster().taints(other).empty());
  EXPECT_EQ(run_barostat(clear + Arguments{"--all"}, "", admin).status, 0);
  EXPECT_TRUE(cluster().taints(other).empty());
}

}  // namespace
}  // namespace barostat::testing
