// A mistake that reaches every node at once.
#include <csignal>
#include <deque>

#include "tests/cluster/eviction_fixture.h"

namespace barostat::testing {
namespace {

class Fleet : public ClusterEviction {
 protected:
  static constexpr int kNodes = 30;
  static constexpr int kPodsEach = 8;

  struct Member {
    std::string name;
    FakeHost host;
    std::vector<FakePod> pods;
    std::optional<RunningDaemon> daemon;
  };

  void TearDown() override {
    members_.clear();
    ClusterEviction::TearDown();
  }

  // With 3Gi free, and steady.
  void add_member() {
    Member& member = members_.emplace_back();
    member.name = unique_name("fleet");
    cluster().add_node(member.name);
    member.host.set_memory_available(gibibytes(3));
    for (int number = 0; number < kPodsEach; ++number) {
      member.pods.push_back(create({member.name + "-" + std::to_string(number)}, member.name));
      member.pods.back().set_memory(member.host, mebibytes(400));
    }
    member.daemon.emplace(member.host,
                          Arguments{"--kubeconfig", cluster().admin_kubeconfig(), "--node-name",
                                    member.name, "--config", configs_.path("barostat.conf")});
  }
  void set_threshold(const std::string& amount) const {
    configs_.write("barostat.conf", "eviction-hard = memory.available<" + amount +
                                        ",nodefs.available<0%,imagefs.available<0%\n");
  }
  static std::vector<std::string> terminating_pods() {
    std::vector<std::string> names;
    const Json pods = cluster().get(kPods);
    for (const Json& pod : pods["items"].items()) {
      const Json& metadata = pod["metadata"];
      if (metadata.has("deletionTimestamp")) names.push_back(metadata["name"].text());
    }
    return names;
  }

  TempDir configs_;
  std::deque<Member> members_;
};

TEST_F(Fleet, AWrongThresholdCostsNoPodDuringItsTrialAndARealLeakIsStillEnded) {
  set_threshold("500Mi");
  for (int number = 0; number < kNodes; ++number) add_member();
  for (const Member& member : members_) {
    ASSERT_TRUE(eventually([&] { return member.daemon->metric("barostat_pods") == kPodsEach; }));
  }

  set_threshold("4Gi");
  for (std::size_t at = 0; at < members_.size(); ++at) {
    RunningDaemon& daemon = *members_[at].daemon;
    at % 3 == 0 ? daemon.restart(SIGTERM) : daemon.process().signal(SIGHUP);
  }
  for (const Member& member : members_) {
    ASSERT_TRUE(eventually([&] { return !cluster().taints(member.name).empty(); }));
    EXPECT_EQ(member.daemon->metric(R"(barostat_threshold_on_trial{signal="memory.available"})"),
              1);
  }
  EXPECT_TRUE(eventually([&] {
    const Json events =
        cluster().get("/api/v1/namespaces/default/events?fieldSelector=reason=ThresholdOnTrial");
    return events["items"].items().size() >= kNodes;
  }));
  // With no trial, the first pods go after a minute.
  EXPECT_TRUE(holds_for([&] { return terminating_pods().empty(); }, 70s));

  const Member& leaking = members_[7];
  std::optional<GrowingPod> growing(std::in_place, leaking.host, leaking.pods[2], mebibytes(3100));
  leaking.host.set_memory_available(mebibytes(372));
  const std::vector only_the_leak{leaking.pods[2].name};
  EXPECT_TRUE(eventually([&] { return terminating_pods() == only_the_leak; }));
  growing.reset();
  leaking.pods[2].end(leaking.host);
  leaking.host.set_memory_available(mebibytes(3472));
  EXPECT_TRUE(holds_for([&] { return terminating_pods() == only_the_leak; }, 5s));
}

}  // namespace
}  // namespace barostat::testing
