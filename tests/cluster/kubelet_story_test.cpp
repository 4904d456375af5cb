// The kubelet's own conditions and evictions. The test writes them as a kubelet does.
#include <fmt/core.h>

#include <csignal>

#include "tests/cluster/eviction_fixture.h"

namespace barostat::testing {
namespace {

class KubeletsStory : public ClusterEviction {
 protected:
  void start_with_room() {
    daemon_.emplace(host_, Arguments{"--kubeconfig", cluster().admin_kubeconfig(), "--node-name",
                                     node_, "--state-dir", state_.path(), "--taint-keys", "own"});
  }
  void report_memory_pressure(const char* status, const char* since) const {
    const Outcome patched = cluster().kubectl(
        {"patch", "node", node_, "--subresource=status", "-p",
         fmt::format(R"({{"status": {{"conditions": [{{"type": "MemoryPressure", "status": "{}",
             "reason": "KubeletHasInsufficientMemory", "lastTransitionTime": "2026-01-01T{}:00Z",
             "message": "kubelet has insufficient memory available"}}]}}}})",
                     status, since)});
    ASSERT_EQ(patched.status, 0) << patched.err;
  }
  static void set_status(const FakePod& pod, const std::string& fields) {
    cluster().must("PATCH", path_of(pod) + "/status", "status: {" + fields + "}");
  }
  [[nodiscard]] Json incidents() const {
    return json_of({"incidents", "--state-dir", state_.path()})["incidents"];
  }
  [[nodiscard]] Json row() const {
    const Json all = json_of({"nodes", "--kubeconfig", cluster().admin_kubeconfig()});
    for (const Json& node : all["nodes"].items()) {
      if (node["name"].text() == node_) return node;
    }
    return {};
  }
  [[nodiscard]] std::string told(const Arguments& words) const {
    return run_barostat(Arguments{"incidents", "--state-dir", state_.path()} + words).out;
  }
  static Json json_of(const Arguments& command) {
    return parse_json(run_barostat(command + Arguments{"-o", "json"}).out, "report").or_throw();
  }

  TempDir state_;
};

TEST_F(KubeletsStory, EachEpisodeOfItsPressureIsOneIncidentAcrossRestarts) {
  start_with_room();
  report_memory_pressure("True", "10:00");
  ASSERT_TRUE(eventually([&] { return incidents().items().size() == 1; }));
  EXPECT_EQ(row()["kubeletRaised"], Json::array({"MemoryPressure"}));
  EXPECT_EQ(row()["raised"], Json::array());
  EXPECT_EQ(row()["attention"].items().back(), Json("kubelet-pressure"));

  daemon_->restart(SIGKILL);
  ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_api_reachable") == 1; }));
  report_memory_pressure("False", "10:07");
  ASSERT_TRUE(eventually([&] { return !incidents().items().at(0)["end"].is_null(); }));
  report_memory_pressure("True", "11:00");
  report_memory_pressure("Unknown", "11:30");
  ASSERT_TRUE(eventually([&] { return incidents().items().back()["interrupted"] == Json(true); }));
  EXPECT_EQ(incidents().items().size(), 2U);
  EXPECT_NE(told({}).find("7m         KubeletMemoryPressure"), std::string::npos) << told({});
  EXPECT_NE(told({"1"}).find("kubelet has insufficient memory"), std::string::npos);
  EXPECT_EQ(daemon_->metric(R"(barostat_incidents_total{condition="MemoryPressure"})"), 0);
}

TEST_F(KubeletsStory, ItsEvictionIsToldOnceAndARefusedOrCrashedPodIsNot) {
  const FakePod refused = add({"refused"}, 1);
  const FakePod crashed = add({"crashed"}, 1);
  const FakePod evicted = add({"evicted"}, 1);
  const FakePod clean = add({"clean"}, 1);
  const FakePod shut_down = add({"shut-down"}, 1);
  const auto end_cleanly = [](const FakePod& pod, const std::string& message) {
    set_status(pod,
               "phase: Succeeded, conditions: [{type: DisruptionTarget, status: 'True', "
               "reason: TerminationByKubelet, message: '" +
                   message + "'}]");
  };
  for (const FakePod& pod : {crashed, evicted, clean, shut_down})
    set_status(pod, "startTime: '2026-01-01T00:00:00Z'");
  start_with_room();
  ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") == 5; }));
  end_cleanly(shut_down, "Pod was terminated in response to imminent node shutdown.");
  end_cleanly(clean, "The node was low on resource: pids. ");
  set_status(refused, "phase: Failed, reason: Evicted, startTime: '2026-01-01T00:00:00Z'");
  set_status(evicted,
             "phase: Failed, reason: Evicted, message: 'The node was low on resource: memory. '");
  remove(evicted);
  set_status(crashed, "phase: Failed");
  ASSERT_TRUE(eventually([&] {
    return daemon_->metric("barostat_pods") == 0 && incidents().items().size() >= 2 &&
           row()["kubeletEviction"]["target"].text() == "default/evicted";
  }));

  ASSERT_EQ(incidents().items().size(), 2U);
  EXPECT_EQ(incidents().items()[0]["condition"].text(), "KubeletEviction");
  EXPECT_NE(told({}).find("the kubelet evicted default/evicted"), std::string::npos);
  EXPECT_NE(told({"1"}).find("low on resource: pids.\n"), std::string::npos) << told({"1"});
  EXPECT_NE(told({"2"}).find("low on resource: memory.\n"), std::string::npos) << told({"2"});

  daemon_->restart(SIGTERM);
  ASSERT_TRUE(eventually([&] { return row()["state"].text() == "running"; }));
  EXPECT_EQ(row()["kubeletEviction"]["target"].text(), "default/evicted");
  EXPECT_TRUE(row()["lastAction"].is_null());
}

}  // namespace
}  // namespace barostat::testing
