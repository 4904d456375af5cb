// `barostat nodes`, the summary behind it, and the Events that owners see.
#include <fmt/core.h>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "tests/cluster/taints_fixture.h"
#include "tests/support/fake_pods.h"

namespace barostat::testing {
namespace {

class FleetView : public TaintsTest {
 protected:
  static Outcome nodes(const Arguments& flags = {}) {
    return run_barostat(Arguments{"nodes", "--kubeconfig", cluster().admin_kubeconfig()} + flags);
  }
  [[nodiscard]] Json row() const {
    const Json all = parse_json(nodes({"-o", "json"}).out, "nodes").or_throw();
    for (const Json& node : all["nodes"].items()) {
      if (node["name"].text() == node_) return node;
    }
    return {};
  }
  [[nodiscard]] ::testing::AssertionResult shows(const std::string& key, const Json& value) const {
    if (eventually([&] { return row()[key] == value; })) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << to_json_text(row());
  }
  void stop_daemon() {
    daemon_->process().signal(SIGTERM);
    EXPECT_EQ(daemon_->process().wait(), 0);
  }

  // The one pod of a real Deployment, which holds enough to end a shortage.
  std::string deploy() {
    cluster().must("POST", kDeployments,
                   fmt::format(R"(
metadata: {{name: {0}}}
spec:
  selector: {{matchLabels: {{app: {0}}}}}
  template:
    metadata: {{labels: {{app: {0}}}}}
    spec: {{nodeName: {0}, automountServiceAccountToken: false, containers: [{{name: c, image: none}}]}})",
                               node_));
    Json pods;
    EXPECT_TRUE(eventually([&] {
      pods = cluster().get("/api/v1/namespaces/default/pods?labelSelector=app=" + node_);
      return !pods["items"].items().empty();
    }));
    const Json& metadata = pods["items"].items().at(0)["metadata"];
    FakePod{.uid = metadata["uid"].text()}.set_memory(host_, mebibytes(900));
    host_.set_memory_available(mebibytes(150));
    return metadata["name"].text();
  }
  static bool described_with(const std::string& object, const std::string& text) {
    return eventually([&] {
      return cluster().kubectl({"describe", object}).out.find(text) != std::string::npos;
    });
  }
  void TearDown() override {
    daemon_.reset();
    if (ControlPlane::installed()) {
      cluster().must("DELETE", kDeployments);
      cluster().must("DELETE", "/apis/apps/v1/namespaces/default/replicasets");
    }
    TaintsTest::TearDown();
  }

  static constexpr const char* kDeployments = "/apis/apps/v1/namespaces/default/deployments";
  const Arguments given_threshold_{"--eviction-hard", "memory.available<410Mi"};
};

TEST_F(FleetView, FollowsADaemonFromStartToClearWithNoWriteAtRest) {
  add_kubelet_node();
  EXPECT_EQ(row(), parse_json(R"({"name": ")" + node_ + R"(", "state": "absent", "version": null,
      "mode": null, "route": null, "raised": [], "lastAction": null, "attention": ["unguarded"],
      "kubeletRaised": [], "kubeletEviction": null, "story": null})",
                              "expected")
                       .or_throw());
  start_as_node();
  ASSERT_TRUE(shows("attention", Json::array({"cannot-taint"})));
  ASSERT_EQ(run_setup().status, 0);
  ASSERT_TRUE(shows("route", "standard-held"));
  EXPECT_EQ(row()["version"], daemon_->status()["version"]);
  EXPECT_EQ(nodes().status, 0);
  const int writes = stored_writes();
  kubelet_reports();
  EXPECT_TRUE(holds_for([&] { return stored_writes() <= writes + 1; }, 8s));

  press_memory();
  ASSERT_TRUE(shows("raised", Json::array({"MemoryPressure"})));
  EXPECT_EQ(nodes().status, 1);
  relieve_memory();
  patch_node(R"(metadata: {annotations: {barostat/mode: observe}})");
  ASSERT_TRUE(shows("mode", "observe"));

  stop_daemon();
  EXPECT_EQ(row()["state"].text(), "stopped");
  EXPECT_EQ(nodes().status, 1);
  EXPECT_EQ(
      run_barostat({"clear", "--node", node_, "--kubeconfig", cluster().admin_kubeconfig()}).status,
      0);
  EXPECT_EQ(row()["state"].text(), "absent");
}

TEST_F(FleetView, AConfiguredObserveModeWritesNothingAndAReloadIntoItLeavesNoFalseSummary) {
  add_bare_node();
  const TempDir folder;
  start_as_admin({"--config", folder.write("a.conf", "mode = observe\n")});
  ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_api_reachable") == 1; }));
  daemon_->restart(SIGTERM);
  EXPECT_EQ(stored_writes(), 0);

  folder.write("a.conf", "mode = taint\n");
  daemon_->process().signal(SIGHUP);
  ASSERT_TRUE(shows("mode", "taint"));
  folder.write("a.conf", "mode = observe\n");
  daemon_->process().signal(SIGHUP);
  EXPECT_TRUE(shows("state", "absent"));
}

TEST_F(FleetView, SaysWhyItCannotList) {
  const Outcome refused =
      run_barostat({"nodes", "--kubeconfig", cluster().user_kubeconfig("nobody")});
  EXPECT_EQ(refused.status, 1);
  EXPECT_NE(refused.err.find("may list Nodes"), std::string::npos);
  EXPECT_EQ(run_barostat({"nodes", "--kubeconfig", "/no/such/file"}).status, 2);
}

TEST_F(FleetView, DescribeTellsOfTheVictimOnItsDeploymentAndOnTheNode) {
  add_kubelet_node();
  ASSERT_EQ(run_setup().status, 0);
  const std::string pod = deploy();
  start_as_node(given_threshold_);
  EXPECT_TRUE(described_with("deployment/" + node_, "evicted pod default/" + pod));
  EXPECT_TRUE(described_with("node/" + node_, "evicted pod default/" + pod));
  daemon_->restart(SIGKILL);
  EXPECT_TRUE(eventually([&] { return row()["lastAction"]["target"].text() == "default/" + pod; }));
}

TEST_F(FleetView, WithoutTheRightToFindTheDeploymentItsReplicaSetIsTold) {
  add_kubelet_node();
  ASSERT_EQ(run_setup().status, 0);
  cluster().must("DELETE",
                 "/apis/rbac.authorization.k8s.io/v1/clusterroles/barostat:find-deployments");
  const std::string pod = deploy();
  start_as_node(given_threshold_);
  EXPECT_TRUE(
      described_with("replicaset/" + pod.substr(0, pod.rfind('-')), "evicted pod default/" + pod));
}

TEST_F(FleetView, EventsThatAnOutageHeldUpArriveOnceAfterAReboot) {
  add_bare_node();
  const TempDir state;
  start_as_admin({"--state-dir", state.path()});
  ASSERT_TRUE(shows("state", "running"));
  cluster().stop("apiserver");
  press_memory();
  const bool kept = eventually([&] {
    return state.read("unsent-events.json").find("MemoryPressure is True") != std::string::npos;
  });
  const std::string unsent = state.read("unsent-events.json");
  daemon_.reset();
  relieve_memory();
  cluster().start("apiserver");
  for (const char* part : {"controller-manager", "scheduler"}) {
    cluster().stop(part);
    cluster().start(part);
  }
  ASSERT_TRUE(kept);

  // The second time, as if the power had failed before the file was removed.
  for (int boot = 0; boot < 2; ++boot) {
    daemon_.reset();
    state.write("unsent-events.json", unsent);
    start_as_admin({"--state-dir", state.path()});
    ASSERT_TRUE(eventually([&] { return !path_exists(state.path("unsent-events.json")); }));
    const Json events = cluster().get(
        "/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=" + node_);
    const auto& items = events["items"].items();
    EXPECT_EQ(std::count_if(items.begin(), items.end(),
                            [](const Json& event) {
                              return event["message"].text().starts_with("MemoryPressure is True");
                            }),
              1);
  }
}

}  // namespace
}  // namespace barostat::testing
