// Today's program on what earlier releases wrote and answered; see tests/compatibility/record.
#include <csignal>
#include <map>

#include "tests/compatibility/release.h"
#include "tests/support/growing_pod.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class Compatibility : public ::testing::TestWithParam<Release> {
 protected:
  using Conditions = std::map<std::string, Json>;

  void start() {
    daemon_.emplace(host_, Arguments{"--config", host_.path("barostat.conf"), "--runtime-dir",
                                     host_.path("run")});
  }
  [[nodiscard]] Json node() const {
    return parse_documents(host_.read("node/node.yaml"), "node.yaml").or_throw().at(0);
  }
  [[nodiscard]] Conditions conditions() const {
    const Json object = node();
    Conditions by_type;
    for (const Json& each : object["status"]["conditions"].items()) {
      by_type[each["type"].text()] = each;
    }
    return by_type;
  }
  [[nodiscard]] std::set<std::string> taints() const {
    const Json object = node();
    std::set<std::string> specs;
    for (const Json& taint : object["spec"]["taints"].items()) {
      specs.insert(fmt::format("{}:{}", taint["key"].text(), taint["effect"].text()));
    }
    return specs;
  }
  [[nodiscard]] bool has_evicted(const FakePod& pod) const {
    return host_.read("node/evicted.yaml").find(pod.uid) != std::string::npos;
  }

  // The trouble that the release saw, but for memory.
  void break_pids_and_network() const {
    host_.set_threads(32000);
    host_.set_cni_plugin_present(false);
  }
  void expect_takeover_then_clearing(const std::string& scene);
  void expect_same_marks_anew(const std::string& scene);

  ReleaseHost host_{GetParam()};
  std::optional<RunningDaemon> daemon_;
};

TEST_P(Compatibility, KeysFlagsExitCodesJsonFieldsAndMetricsAreAllThere) {
  host_.write("barostat.conf", host_.read("every-key.conf"));
  host_.write("node/pods/pods.yaml", host_.read("pods.yaml"));
  host_.set_cni_plugin_present(false);
  start();
  ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") == 3; }));
  std::optional<GrowingPod> growing(std::in_place, host_, host_.web, mebibytes(600));
  host_.set_memory_available(mebibytes(300));
  ASSERT_TRUE(eventually([&] {
    const Json status = daemon_->status();
    return daemon_->logged("evicted pod default/web") &&
           status["conditions"]["NetworkUnavailable"]["status"].text() == "True" &&
           status["taints"]["applied"].items().size() == 4;
  }));
  // Under the soft threshold alone: the pressure stays, and however slow the rest, no more pods go.
  host_.set_memory_available(mebibytes(450));
  growing.reset();
  host_.web.end(host_);

  const std::string series = GetParam().read("metrics.txt");
  EXPECT_TRUE(eventually([&] { return missing_series(series, daemon_->scrape()).empty(); }))
      << missing_series(series, daemon_->scrape());
  expect_recorded_answers(GetParam().read("commands.txt"), host_);
}

TEST_P(Compatibility, TheLocalFolderIsCarriedOn) {
  GetParam().copy("evicted", host_);
  const std::string old_events = host_.read("node/events.jsonl");
  host_.web.end(host_);
  start();
  // The third stays evicted.
  ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") == 2; }));
  const GrowingPod growing(host_, host_.cache, mebibytes(600));
  host_.set_memory_available(mebibytes(300));
  ASSERT_TRUE(eventually([&] { return has_evicted(host_.cache); }));
  EXPECT_TRUE(has_evicted(host_.web));
  EXPECT_FALSE(daemon_->logged("evicted pod default/web"));
  EXPECT_TRUE(eventually([&] {
    return host_.read("node/events.jsonl").find("evicted pod default/cache") != std::string::npos;
  }));
  EXPECT_TRUE(host_.read("node/events.jsonl").starts_with(old_events));
}

// With no credential there is nowhere else to learn the pods and the mode from.
TEST_P(Compatibility, TheRuntimeFolderIsUsedDuringAnOutage) {
  GetParam().copy("hard", host_);
  const Arguments resumed = GetParam().resumed_in(host_);
  if (resumed.empty()) return;
  const RunningDaemon daemon(host_,
                             {"--host-root", ".", "--runtime-dir", host_.path("run"), "--node-name",
                              "edge", "--eviction-hard", "memory.available<400Mi"},
                             {}, resumed);
  EXPECT_FALSE(daemon.logged("ignoring"));
  const Json status = daemon.status();
  EXPECT_EQ(status["apiReachable"], Json(false));
  EXPECT_EQ(status["configuredMode"].text(), "evict");
  EXPECT_EQ(status["mode"].text(), "taint");
  EXPECT_EQ(daemon.metric("barostat_pods"), 3);

  // The choice shows that each pod's UID, class, priority and request were read.
  host_.web.set_memory(host_, mebibytes(600));
  host_.set_memory_available(mebibytes(150));
  ASSERT_TRUE(eventually([&] { return daemon.logged("would evict pod default/web"); }));
  EXPECT_TRUE(daemon.logged("default/web (Burstable, priority 0, 550Mi over its request)"));
  EXPECT_TRUE(daemon.logged("default/cache (Burstable, priority 0, 20Mi over its request)"));
  EXPECT_TRUE(daemon.logged("default/db (Guaranteed, priority 1000"));
}

void Compatibility::expect_takeover_then_clearing(const std::string& scene) {
  GetParam().copy(scene, host_);
  const Conditions recorded = conditions();
  const auto recorded_taints = taints();
  break_pids_and_network();
  // Above the threshold but short of its minimum reclaim: low only to a daemon that has understood
  // from the release's message which threshold was met.
  host_.set_memory_available(mebibytes(600));
  start();
  ASSERT_TRUE(eventually([&] {
    const Json memory = daemon_->status()["signals"].items().at(0);
    return memory["state"].text() == "low" && memory["missingToClear"] == Json(mebibytes(100));
  }));
  // Only a write of today's daemon shows what it keeps. A fixture's heartbeat is overdue.
  const auto heartbeat = [](const Conditions& all) {
    return all.at("BarostatMemoryPressure")["lastHeartbeatTime"].text();
  };
  ASSERT_TRUE(eventually([&] { return heartbeat(conditions()) != heartbeat(recorded); }, 2min));
  Conditions renewed = conditions();
  for (const auto& [type, before] : recorded) {
    for (const char* field : {"status", "reason", "lastTransitionTime"}) {
      EXPECT_EQ(renewed[type][field].text(), before[field].text()) << type << " " << field;
    }
    const auto has_note = [](const Json& condition) {
      return condition["message"].text().find("[own taint keys]") != std::string::npos;
    };
    EXPECT_EQ(has_note(renewed[type]), has_note(before)) << type;
  }
  EXPECT_EQ(taints(), recorded_taints);
  EXPECT_FALSE(daemon_->logged("removed taint"));

  host_.set_memory_available(gibibytes(6));
  host_.set_threads(500);
  host_.set_cni_plugin_present(true);
  host_.write("conf.d/room.conf", "eviction-hard = nodefs.available<0%");
  daemon_->process().signal(SIGHUP);
  const std::set<std::string> foreign{"example.com/foreign:NoSchedule"};
  EXPECT_TRUE(eventually([&] {
    const Conditions now = conditions();
    return taints() == foreign && std::all_of(now.begin(), now.end(), [](const auto& entry) {
             return entry.first == "Ready" || entry.second["status"].text() == "False";
           });
  })) << host_.read("node/node.yaml");
  const Json network = conditions()["NetworkUnavailable"];
  EXPECT_EQ(network["reason"].text(), "CalicoIsUp");
  EXPECT_EQ(network["message"].text(), "Calico is running on this node");
}

TEST_P(Compatibility, TakesOverAndClearsAHardThreshold) { expect_takeover_then_clearing("hard"); }

TEST_P(Compatibility, TakesOverAndClearsASoftThreshold) { expect_takeover_then_clearing("soft"); }

TEST_P(Compatibility, TakesOverAndClearsAHardThresholdUnderOwnKeys) {
  expect_takeover_then_clearing("hard-own-keys");
}

TEST_P(Compatibility, TakesOverAndClearsASoftThresholdUnderOwnKeys) {
  expect_takeover_then_clearing("soft-own-keys");
}

void Compatibility::expect_same_marks_anew(const std::string& scene) {
  GetParam().copy(scene, host_);
  const Conditions recorded = conditions();
  const auto recorded_taints = taints();
  host_.write("node/node.yaml", host_.read("node.yaml"));
  break_pids_and_network();
  host_.set_memory_available(mebibytes(450));
  start();
  const auto is_written = [&](const Conditions::value_type& theirs) {
    const Json ours = conditions()[theirs.first];
    return ours["status"] == theirs.second["status"] && ours["reason"] == theirs.second["reason"];
  };
  EXPECT_TRUE(eventually([&] {
    return taints() == recorded_taints && std::all_of(recorded.begin(), recorded.end(), is_written);
  })) << host_.read("node/node.yaml")
      << "The release wrote:\n"
      << GetParam().read(scene + "/node/node.yaml");
}

TEST_P(Compatibility, TheSameTroubleGivesTheSameStandardTaintsAndConditions) {
  expect_same_marks_anew("hard");
}

TEST_P(Compatibility, TheSameTroubleGivesTheSameOwnTaintsAndConditions) {
  expect_same_marks_anew("hard-own-keys");
}

INSTANTIATE_TEST_SUITE_P(Releases, Compatibility, ::testing::ValuesIn(Release::all()),
                         Release::test_name);

}  // namespace
}  // namespace barostat::testing
