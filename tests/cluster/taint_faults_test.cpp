#include <fmt/core.h>

#include <atomic>
#include <random>
#include <thread>

#include "agent/base/documents.h"
#include "tests/cluster/taints_fixture.h"

namespace barostat::testing {
namespace {

class TaintFaults : public TaintsTest {
 protected:
  // Adds a taint or gives it a new value, as a well-behaved writer does. False on a conflict.
  [[nodiscard]] bool try_to_put_taint(const std::string& key, int value) const {
    const Json node = cluster().get(node_path());
    Json taints = Json::array(
        {Json::object({{"key", key}, {"value", std::to_string(value)}, {"effect", "NoSchedule"}})});
    for (const Json& taint : node["spec"]["taints"].items()) {
      if (taint["key"].text() != key) taints.push_back(taint);
    }
    Json patch;
    patch.at("metadata").at("resourceVersion") = node["metadata"]["resourceVersion"];
    patch.at("spec").at("taints") = taints;
    return cluster().request("PATCH", node_path(), to_json_text(patch)).ok();
  }
};

TEST_F(TaintFaults, ANodeThatIsDeletedAndMadeAgainIsTaintedAgain) {
  add_bare_node();
  press_memory();
  start_as_node();
  ASSERT_TRUE(taints_become({kStandardMemoryTaint}));
  cluster().must("DELETE", node_path());
  cluster().must("POST", "/api/v1/nodes",
                 fmt::format("{{metadata: {{name: {}}}, status: {{conditions: [{{type: Ready, "
                             "status: 'True'}}]}}}}",
                             node_));
  EXPECT_TRUE(taints_become({kStandardMemoryTaint}));
}

TEST_F(TaintFaults, AWriterThatNeverRestsLosesNothingAndKeepsNothingOut) {
  add_bare_node();
  start_as_admin({"--taint-keys", "own", "--eviction-pressure-transition-period", "1ms"});
  std::atomic<bool> stop = false;
  int written = 0;
  int lost = 0;
  std::thread writer([&] {
    while (!stop) {
      if (written > 0 && !cluster().has_taint(node_, fmt::format("count={}:NoSchedule", written))) {
        ++lost;
      }
      if (try_to_put_taint("count", written + 1)) ++written;
    }
  });
  for (int cycle = 0; cycle < 3; ++cycle) {
    relieve_memory();
    EXPECT_TRUE(eventually([&] { return !cluster().has_taint(node_, kOwnMemoryTaint); }));
    press_memory();
    EXPECT_TRUE(eventually([&] { return cluster().has_taint(node_, kOwnMemoryTaint); }));
  }
  stop = true;
  writer.join();
  EXPECT_EQ(lost, 0);
  EXPECT_TRUE(taints_become({kOwnMemoryTaint, fmt::format("count={}:NoSchedule", written)}));
}

TEST_F(TaintFaults, ARestartUnderPressureNeverDropsTheTaints) {
  add_bare_node();
  press_memory();
  start_as_admin({"--memory-taint", "barostat/busy:NoExecute"});
  ASSERT_TRUE(taints_become({kStandardMemoryTaint, "barostat/busy:NoExecute"}));
  ASSERT_TRUE(summary_comes());
  TaintWatch watch(cluster(), node_);
  const int writes = stored_writes("/nodes/");
  for (const int signal : {SIGTERM, SIGKILL}) {
    daemon_->restart(signal);
    ASSERT_TRUE(route_becomes("standard-no-kubelet") && summary_comes());
  }
  EXPECT_TRUE(taints_stay({kStandardMemoryTaint, "barostat/busy:NoExecute"}));
  // The controller manager may write too: it stamps the standard taint with a time of its own.
  EXPECT_EQ(watch.gaps_in("memory-pressure"), 0);
  EXPECT_EQ(watch.gaps_in("barostat/busy"), 0);
  // The summary says "stopped", then "running".
  EXPECT_EQ(stored_writes("/nodes/"), writes + 2);
}

// PID pressure lasts throughout, while memory pressure comes and goes to keep the writes coming.
TEST_F(TaintFaults, TwoHundredKillsAtRandomMomentsLeaveTheNodeRight) {
  add_bare_node();
  patch_node("spec: {taints: [{key: foreign, effect: NoSchedule}]}");
  host_.set_threads(30000);
  start_as_admin({"--memory-taint", "barostat/busy:NoSchedule",
                  "--eviction-pressure-transition-period", "1ms"});
  const Arguments lasting{"foreign:NoSchedule", kStandardPidTaint};
  ASSERT_TRUE(taints_become(lasting));
  TaintWatch watch(cluster(), node_);

  std::mt19937 random(20240229);
  for (int kill = 0; kill < 200; ++kill) {
    random() % 2 == 0 ? press_memory() : relieve_memory();
    daemon_->restart(SIGKILL);
    // The writes start once the route is known, however long that takes on this machine.
    if (random() % 4 == 0) {
      ASSERT_TRUE(eventually([&] { return daemon_->logged("taint route"); }));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 25));
  }
  press_memory();
  EXPECT_TRUE(taints_become(lasting + Arguments{kStandardMemoryTaint, "barostat/busy:NoSchedule"}));
  relieve_memory();
  EXPECT_TRUE(taints_become(lasting));
  EXPECT_GT(watch.versions().size(), 10U);
  EXPECT_EQ(watch.gaps_in("foreign"), 0);
  EXPECT_EQ(watch.gaps_in("pid-pressure"), 0);
}

}  // namespace
}  // namespace barostat::testing
