// The real API server behind a link that is slow, or that loses connections with no sign.
#include "tests/cluster/eviction_fixture.h"
#include "tests/support/poor_link.h"

namespace barostat::testing {
namespace {

class EdgeLink : public ClusterEviction {
 protected:
  void TearDown() override {
    daemon_.reset();
    ClusterEviction::TearDown();
  }

  void start_behind_link(Duration round_trip = {}) {
    leak_ = add({unique_name("leak"), Qos::Burstable}, 100);
    link_.emplace(cluster().url(), round_trip);
    host_.set_memory_available(mebibytes(1400));
    daemon_.emplace(host_,
                    Arguments{"--kubeconfig", link_->reroute(cluster().admin_kubeconfig()),
                              "--node-name", node_, "--eviction-hard", "memory.available<1000Mi",
                              "--protect-annotation-namespaces=default"});
    ASSERT_TRUE(
        eventually([&] { return reachable() && daemon_->metric("barostat_pods") == 1; }, 3min));
  }
  // Only then has nothing been left to write, which would find the dead connections first.
  void swallow_at_rest() {
    ASSERT_TRUE(eventually([&] {
      return cluster().condition(node_, "BarostatMemoryPressure")["status"].text() == "False";
    }));
    link_->swallow_open_connections();
  }
  void leak() {
    growing_.emplace(host_, leak_, mebibytes(700));
    host_.set_memory_available(mebibytes(900));
  }
  [[nodiscard]] bool reachable() const { return daemon_->status()["apiReachable"] == Json(true); }
  void expect_leak_evicted_over(Duration round_trip) {
    start_behind_link(round_trip);
    leak();
    EXPECT_TRUE(eventually([&] { return terminating(leak_); }, 3min));
    EXPECT_TRUE(eventually([&] { return !cluster().taints(node_).empty(); }, 3min));
  }

  FakePod leak_;
  std::optional<GrowingPod> growing_;
  std::optional<PoorLink> link_;
};

TEST_F(EdgeLink, TheOffSwitchHoldsThoughTheOpenConnectionsHaveDied) {
  start_behind_link();
  swallow_at_rest();
  cluster().must("PATCH", "/api/v1/nodes/" + node_,
                 "metadata: {annotations: {barostat/mode: observe}}");
  leak();
  EXPECT_TRUE(eventually([&] { return daemon_->status()["mode"].text() == "observe"; }));
  EXPECT_TRUE(holds_for([&] { return !terminating(leak_); }, 5s));
}

TEST_F(EdgeLink, SoDoesTheProtectionOfAPod) {
  start_behind_link();
  swallow_at_rest();
  cluster().must("PATCH", path_of(leak_), "metadata: {annotations: {barostat/protect: 'true'}}");
  leak();
  EXPECT_TRUE(logs("evicting nothing because"));
  EXPECT_TRUE(holds_for([&] { return !terminating(leak_); }, 5s));
}

TEST_F(EdgeLink, WithNeitherTheLeakGoes) {
  start_behind_link();
  swallow_at_rest();
  leak();
  EXPECT_TRUE(eventually([&] { return terminating(leak_); }));
}

TEST_F(EdgeLink, TheApiIsNotCalledReachableWhileRequestsFail) {
  start_behind_link();
  swallow_at_rest();
  link_->set_down(true);
  leak();
  EXPECT_TRUE(eventually([&] { return !reachable(); }));
  EXPECT_TRUE(eventually([&] { return daemon_->metric("barostat_api_reachable") == 0; }));
  EXPECT_TRUE(holds_for([&] { return !reachable(); }, 2s));
  link_->set_down(false);
  EXPECT_TRUE(eventually([&] { return reachable() && terminating(leak_); }, 3min));
}

TEST_F(EdgeLink, ARoundTripOfThreeSecondsNeedsNoRetry) {
  expect_leak_evicted_over(3s);
  EXPECT_FALSE(daemon_->logged("no answer within") || daemon_->logged("waiting for the cluster"));
}

TEST_F(EdgeLink, ARoundTripOfFiveSecondsWorks) { expect_leak_evicted_over(5s); }

}  // namespace
}  // namespace barostat::testing
