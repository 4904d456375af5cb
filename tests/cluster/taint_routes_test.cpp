#include "tests/cluster/taints_fixture.h"

namespace barostat::testing {
namespace {

using TaintRoutes = TaintsTest;

TEST_F(TaintRoutes, SetupTurnsAConditionIntoAHeldTaint) {
  add_kubelet_node();
  press_memory();
  start_as_node();
  ASSERT_TRUE(status_becomes("BarostatMemoryPressure", "True"));
  ASSERT_TRUE(route_becomes("none-permitted"));
  EXPECT_EQ(daemon_->metric("barostat_taints_permitted"), 0);
  EXPECT_TRUE(daemon_->logged("run `barostat setup`"));
  EXPECT_EQ(field_of("MemoryPressure", "reason"), "KubeletSaysFalse");
  EXPECT_TRUE(cluster().taints(node_).empty());

  ASSERT_EQ(run_setup().status, 0);
  ASSERT_TRUE(taints_become({kStandardMemoryTaint}));
  EXPECT_TRUE(route_becomes("standard-held"));
  EXPECT_EQ(field_of("MemoryPressure", "reason"), field_of("BarostatMemoryPressure", "reason"));
  EXPECT_TRUE(cluster().get(node_path())["metadata"]["annotations"]["barostat/recheck"].is_null());

  TaintWatch watch(cluster(), node_);
  host_.set_threads(30000);
  ASSERT_TRUE(taints_become({kStandardMemoryTaint, kStandardPidTaint}));
  kubelet_reports();
  daemon_->restart(SIGKILL);
  kubelet_reports();
  EXPECT_EQ(watch.gaps_in("memory-pressure"), 0);

  // The kubelet has just said False, so the taint need not wait for it to say so again.
  kubelet_reports();
  relieve_memory();
  ASSERT_TRUE(taints_become({kStandardPidTaint}));
  EXPECT_EQ(field_of("MemoryPressure", "reason"), "KubeletHasSufficientMemory");
}

TEST_F(TaintRoutes, TheHoldNeverOverridesTheKubeletAndLapses) {
  add_kubelet_node();
  ASSERT_EQ(run_setup().status, 0);
  start_as_node();
  const auto set_pressure = [&](bool on) {
    on ? press_memory() : relieve_memory();
    ASSERT_TRUE(status_becomes("BarostatMemoryPressure", on ? "True" : "False"));
  };

  SCOPED_TRACE("the kubelet comes to agree, and keeps our reason");
  set_pressure(true);
  kubelet_reports(false, -2s);
  kubelet_reports(true);
  set_pressure(false);
  EXPECT_EQ(field_of("MemoryPressure", "status"), "True");

  SCOPED_TRACE("the kubelet has been silent for a tick, so it may agree");
  set_pressure(true);
  kubelet_reports(false, -11s);
  set_pressure(false);
  EXPECT_EQ(field_of("MemoryPressure", "status"), "True");
  kubelet_reports();
  ASSERT_TRUE(taints_become({}));

  SCOPED_TRACE("barostat is gone");
  set_pressure(true);
  daemon_.reset();
  kubelet_reports(false, 4min);
  EXPECT_EQ(field_of("MemoryPressure", "status"), "True");
  kubelet_reports(false, 5min);
  EXPECT_TRUE(taints_become({}));
  // Against a clock that is ahead, `setup --remove` could not see whether the policy has gone.
  kubelet_reports();
}

TEST_F(TaintRoutes, MovesBetweenOwnKeysAndTheHoldWithNothingLeftBehind) {
  add_kubelet_node();
  install_rights_alone();
  press_memory();
  const std::string config = "eviction-hard = nodefs.available<0%,imagefs.available<0%\n";
  start_as_node({"--config", host_.write("barostat.conf", config)});
  const auto reload_with_keys = [&](const std::string& keys) {
    kubelet_reports();
    host_.write("barostat.conf", config + "taint-keys = " + keys + "\n");
    daemon_->process().signal(SIGHUP);
  };
  ASSERT_TRUE(taints_become({kOwnMemoryTaint}));
  EXPECT_TRUE(route_becomes("own-keys"));
  EXPECT_EQ(field_of("MemoryPressure", "reason"), "KubeletSaysFalse");

  TaintWatch watch(cluster(), node_);
  ASSERT_EQ(run_setup().status, 0);
  ASSERT_TRUE(taints_become({kStandardMemoryTaint}));
  reload_with_keys("own");
  ASSERT_TRUE(taints_become({kOwnMemoryTaint}));
  reload_with_keys("auto");
  ASSERT_TRUE(taints_become({kStandardMemoryTaint}));
  EXPECT_EQ(watch.gaps_in("memory-pressure"), 0);

  delete_hold_binding();
  ASSERT_TRUE(eventually([&] {
    kubelet_reports();
    return field_of("MemoryPressure", "status") == "False";
  }));
  ASSERT_TRUE(taints_become({kOwnMemoryTaint}));

  reload_with_keys("standard");
  EXPECT_TRUE(route_becomes("none-permitted"));
  EXPECT_TRUE(taints_become({}));
}

TEST_F(TaintRoutes, AKubeletThatAppearsGetsItsConditionBack) {
  add_bare_node();
  install_rights_alone();
  press_memory();
  start_as_node();
  ASSERT_TRUE(taints_become({kStandardMemoryTaint}));
  cluster().must("PATCH", node_path() + "/status", "status: {nodeInfo: {kubeletVersion: v1.34.3}}");
  EXPECT_TRUE(taints_become({kOwnMemoryTaint}));
  EXPECT_TRUE(eventually([&] { return cluster().condition(node_, "MemoryPressure").is_null(); }));
}

}  // namespace
}  // namespace barostat::testing
