// Who pays for each kind of cause, and what the operator can say about it.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "tests/simulation/simulated_node.h"

namespace barostat::testing {
namespace {

using policy::KillScope;

// 1 GiB, a quarter of an hour old, with 300 MiB available.
SimulatedNode settled_node(const std::vector<SimulatedPod>& pods,
                           Signal signal = Signal::MemoryAvailable) {
  double room = 300;
  for (const SimulatedPod& pod : pods) room += pod.use(0);
  SimulatedNode node(2000, room, pods, signal);
  node.run(900);
  return node;
}

SimulatedPod important() {
  return {.name = "vip",
          .use = steady(100),
          .qos = Qos::Burstable,
          .request = 100,
          .priority = 1'000'000'000};
}

SimulatedPod batch(const std::string& name = "batch") {
  return {.name = name, .use = steady(250), .priority = -100};
}

TEST(EvictionChoice, ReplicasThatGainThreadsAlikeCountTogether) {
  std::vector<SimulatedPod> pods;
  for (int at = 0; at < 4; ++at) {
    pods.push_back({fmt::format("steady-{}", at), steady(200)});
    pods.push_back({.name = fmt::format("replica-{}", at),
                    .use = ramp(50, 5),
                    .qos = Qos::Burstable,
                    .owner = "ReplicaSet/worker"});
  }
  SimulatedNode node(32768, 6000, pods, Signal::PidAvailable);
  node.run(200, [&] { return !node.deeds.empty(); });
  EXPECT_EQ(node.story(), "evict replica-0");
}

TEST(EvictionChoice, ALowerPriorityGoesBeforeALowerClass) {
  SimulatedNode node(8192, 3600,
                     {{.name = "storage", .use = steady(250), .priority = 1'000'000'000},
                      {"app", steady(3000), Qos::Burstable, 100}});
  node.give_threshold(400);
  node.run(90);
  EXPECT_EQ(node.story(), "evict app");
}

TEST(EvictionChoice, LowerPodsMakeRoomForAnImportantPodUpToALimit) {
  for (const auto& [growth, story] :
       {std::pair{230.0, "evict batch"}, std::pair{900.0, "evict batch, evict vip"}}) {
    auto node = settled_node({important(), batch(), batch("other")});
    node.grow("vip", ramp(0, 5, 0, growth));
    node.run(60);
    node.restart_barostat();
    node.run(200);
    EXPECT_EQ(node.story(), story);
  }
}

TEST(EvictionChoice, AnImportantPodIsNotBlamedWhenTheLowerOneComesBack) {
  auto node = settled_node({important(), batch()});
  node.grow("vip", ramp(0, 5, 0, 230));
  node.run(120);
  node.add(batch("again"));
  node.run(70);
  EXPECT_EQ(node.story(), "evict batch, evict again");
}

TEST(EvictionChoice, GrowthThatAllShareIsNoCoverForALeak) {
  std::vector<SimulatedPod> pods{{.name = "leak", .use = steady(10), .kind = Kind::Service}};
  for (int at = 0; at < 10; ++at)
    pods.push_back({fmt::format("drifts-{}", at), ramp(100, 0.1, 900, 150)});
  SimulatedNode node(2000, 1650, pods);
  node.run(1500);
  node.grow("leak", ramp(0, 5, 0));
  node.run(25);
  EXPECT_EQ(node.story(), "kill leak");
}

TEST(EvictionChoice, AnUntouchableServiceThatGrewEarlierIsNoCoverForALeak) {
  std::vector<SimulatedPod> pods{
      {.name = "jvm", .use = ramp(10, 5, 900, 1010), .kind = Kind::UntouchableService},
      {"idle", steady(500)},
      {"leak", ramp(10, 6, 1200)}};
  SimulatedNode node(2000, 1700, pods);
  node.run(1260);
  EXPECT_TRUE(node.only_lost("leak")) << node.story();
}

TEST(EvictionChoice, ASlowLeakIsCaughtUnderAThresholdFarAboveTheFloor) {
  SimulatedNode node(200000, 22000,
                     {{.name = "leak", .use = ramp(10, 7, 100), .kind = Kind::Service}});
  node.give_threshold(20000);
  node.shortest_step_seconds = 1;
  node.run(4000, [&] { return node.has_lost("leak"); });
  EXPECT_EQ(node.story(), "kill leak");
}

TEST(EvictionChoice, AStuckPodOfTheSamePriorityDoesNotHoldUpALeaksEviction) {
  auto node = settled_node({{"leak", steady(10)}, {"stuck", steady(100)}});
  node.kubelet_seconds = 3600;
  node.start_terminating("stuck", 1s);
  node.kubelet_seconds = 1;
  node.grow("leak", ramp(0, 0.5, 0));
  node.run(600);
  EXPECT_EQ(node.story(), "evict leak");
}

TEST(EvictionChoice, AnUntouchableCauseCostsAPodOnlyAtTheFloor) {
  for (const Kind kind : {Kind::AnnotatedPod, Kind::UntouchableService}) {
    for (const auto& [left, story] :
         {std::pair{70, ""}, std::pair{17, "evict batch, kill batch"}}) {
      SimulatedPod grower = important();
      grower.kind = kind;
      auto node = settled_node({grower, batch()});
      node.grow("vip", ramp(0, 20, 0, 300 - left));
      node.run(120);
      EXPECT_EQ(node.story(), story);
    }
  }
}

TEST(EvictionChoice, ALeakWithinItsRequestGoesOnceItHasHadItsRoom) {
  auto node = settled_node({{"leak", steady(10), Qos::Guaranteed, 900},
                            {"db", steady(200), Qos::Guaranteed, 250},
                            batch()});
  node.grow("leak", ramp(0, 5, 0));
  node.run(200);
  EXPECT_EQ(node.story(), "evict batch, evict leak");
}

TEST(EvictionChoice, ANewPodThatLeaksWithinItsRequestIsFoundToo) {
  auto node = settled_node({{"db", steady(200), Qos::Guaranteed, 250}});
  node.add({"leak", ramp(0, 30, 0), Qos::Guaranteed, 900});
  SimulatedNode narrow = node;
  node.run(30);
  EXPECT_EQ(node.story(), "kill leak, evict leak");
  narrow.eviction_settings.kill_scope = KillScope::Pods;
  narrow.run(30);
  EXPECT_EQ(narrow.story(), "ran out");
}

TEST(EvictionChoice, TheScopeSaysWhatTheLastResortReaches) {
  const std::vector<std::tuple<Kind, KillScope, std::string>> cases{
      {Kind::CriticalPod, KillScope::Pods, "evict batch, kill batch, ran out"},
      {Kind::CriticalPod, KillScope::Critical, "evict batch, kill batch, kill leak"},
      {Kind::Service, KillScope::Critical, "evict batch, kill batch, ran out"},
      {Kind::Service, KillScope::Host, "kill leak"},
      {Kind::AnnotatedPod, KillScope::Host, "evict batch, kill batch, ran out"},
      {Kind::UntouchableService, KillScope::Host, "evict batch, kill batch, ran out"}};
  for (const auto& [kind, scope, story] : cases) {
    auto node = settled_node({{.name = "leak", .use = steady(10), .kind = kind}, batch()});
    node.eviction_settings.kill_scope = scope;
    node.grow("leak", ramp(0, 10, 0));
    node.run(90, [&] { return node.has_lost("leak"); });
    node.run(5);
    EXPECT_EQ(node.story(), story);
  }
}

TEST(EvictionChoice, WhatKeepsComingBackIsKilledEachTimeAndCostsNobodyElse) {
  for (const Kind kind : {Kind::CriticalPod, Kind::Service}) {
    auto node =
        settled_node({{.name = "leak", .use = steady(10), .kind = kind}, {"idle", steady(20)}});
    node.grow("leak", ramp(0, 30, 0));
    node.run(1800);
    EXPECT_TRUE(node.only_lost("leak")) << node.story();
    EXPECT_EQ(node.story().find("evict"), std::string::npos);
  }
}

TEST(EvictionChoice, ACriticalPodIsGivenRoomUpToALimitAndNoneForALeakOfHours) {
  for (const auto& [per_second, story] :
       {std::pair{2.0, "evict first, kill first, kill leak"}, std::pair{0.05, "kill leak"}}) {
    auto node = settled_node({{.name = "leak", .use = steady(10), .kind = Kind::CriticalPod},
                              {"first", steady(161)},
                              {"second", steady(160)}});
    node.shortest_short_step_seconds = 0.5;
    node.grow("leak", ramp(0, per_second, 0));
    node.run(9000, [&] { return node.has_lost("leak"); });
    EXPECT_EQ(node.story(), story);
  }
}

TEST(EvictionChoice, ACriticalPodThatRestartsIsGivenNoMoreRoom) {
  auto node = settled_node({{.name = "leak", .use = steady(10), .kind = Kind::CriticalPod},
                            {"first", steady(161)},
                            {"second", steady(160)}});
  node.shortest_short_step_seconds = 0.5;
  node.grow("leak", ramp(0, 0.7, 0));
  node.run(3000, [&] { return node.deeds.size() >= 4; });
  EXPECT_EQ(node.story(), "evict first, kill first, kill leak, kill leak");
}

TEST(EvictionChoice, AnImportantPodThatOutrunsItsRoomIsKilled) {
  auto node = settled_node({important(), {"batch", steady(100)}, {"other", steady(99)}});
  node.freeing_seconds = 0.5;
  node.grow("vip", ramp(0, 600, 0));
  node.run(5);
  EXPECT_FALSE(node.ran_out) << node.story();
  EXPECT_TRUE(node.has_lost("vip")) << node.story();
  EXPECT_FALSE(node.has_lost("other")) << node.story();
}

TEST(EvictionChoice, AtTheFloorWhatStillGrowsGoesBeforeWhatHasStopped) {
  SimulatedNode node(2048, 1000, {{"cache", steady(50)}, {"leak", steady(150)}});
  node.run(600);
  node.grow("cache", ramp(0, 5, 0, 600));
  node.run(300);
  node.grow("leak", ramp(0, 10, 0));
  node.run(30);
  EXPECT_TRUE(node.only_lost("leak")) << node.story();
}

TEST(EvictionChoice, APodWithABudgetIsNeverKilledForAnother) {
  for (const double speed : {5, 20}) {
    SimulatedPod large = important();
    large.use = steady(900);
    SimulatedPod shielded = batch();
    shielded.has_budget = true;
    auto node = settled_node({large, shielded});
    node.grow("vip", ramp(0, speed, 0));
    node.run(90);
    EXPECT_TRUE(node.only_lost("vip")) << node.story();
  }
}

TEST(EvictionChoice, AWorkloadThatWasWarnedOfPassesNoPeakOnToItsNextPod) {
  SimulatedPod web{
      .name = "old", .use = ramp(20, 0.03), .owner = "StatefulSet/web", .ends_at = 7000};
  SimulatedNode node(2000, 600, {web, batch()});
  node.shortest_step_seconds = 5;
  node.run(7100);
  ASSERT_EQ(node.warnings.size(), 1U);
  web.name = "new";
  web.ends_at.reset();
  node.add(web);
  node.run(9000, [&] { return !node.deeds.empty(); });
  EXPECT_EQ(node.story(), "evict new");
}

TEST(EvictionChoice, AServiceIsKilledOnlyWhileItIsTheCause) {
  auto node = settled_node(
      {{.name = "collector", .use = sawtooth(200, 0.4, 30, 0), .kind = Kind::Service}, batch()});
  node.host_use = steady(175);
  node.run(120);
  EXPECT_TRUE(node.only_lost("batch")) << node.story();
}

TEST(EvictionChoice, AnOldCauseThatCannotBeEndedDoesNotLetTheNodeRunOut) {
  SimulatedPod shielded{.name = "old", .use = steady(10), .has_budget = true, .shared = true};
  for (const Kind kind : {Kind::Pod, Kind::UntouchableService}) {
    shielded.kind = kind;
    auto node = settled_node({shielded});
    node.grow("old", ramp(0, 20, 0, 150));
    node.run(600);
    node.add({"new", ramp(0, 10, 0), Qos::Guaranteed, 900});
    node.run(40);
    EXPECT_TRUE(node.only_lost("new")) << node.story();
  }
}

TEST(EvictionChoice, ATerminatingPodWhoseMemoryWouldStayDoesNotHoldUpTheOrder) {
  auto node = settled_node(
      {{.name = "going", .use = steady(500), .shared = true, .ignores_sigterm = true}, batch()});
  node.start_terminating("going", 3600s);
  node.host_use = ramp(0, 10, 900, 320);
  node.run(60);
  EXPECT_TRUE(node.only_lost("batch")) << node.story();
}

TEST(EvictionChoice, ABurstHasItsMinuteInEachShortageThatIsApartFromTheLast) {
  auto node = settled_node({{"cache", steady(300)}});
  node.grow("cache", ramp(0, 100, 0, 190));
  node.host_use = [](double at) { return std::fmod(at, 300) > 290 ? 30 : 0; };
  node.run(3000);
  EXPECT_TRUE(node.held_for(policy::Skip::Burst));
  EXPECT_EQ(node.story(), "");
}

TEST(EvictionChoice, AFastLeakThatSomebodyElseEndedExcusesNoNextPod) {
  SimulatedPod web{.name = "old",
                   .use = ramp(20, 2),
                   .owner = "StatefulSet/web",
                   .has_budget = true,
                   .starts_at = 900,
                   .ends_at = 1012};
  auto node = settled_node({{"idle", steady(300)}});
  node.add(web);
  node.run(120);
  ASSERT_TRUE(node.held_for(policy::Skip::Refused));
  // The next pod meets the threshold long before it is as large.
  for (const char* name : {"a", "b"}) node.add({name, steady(40)});
  node.add({.name = "new", .use = web.use, .owner = web.owner});
  node.run(120);
  EXPECT_EQ(node.story(), "evict new");
}

TEST(EvictionChoice, AWarningDoesNotMakeALeakOfTheNextPod) {
  SimulatedPod web{
      .name = "old", .use = ramp(20, 0.03), .owner = "StatefulSet/web", .ends_at = 7000};
  SimulatedNode node(2000, 600, {web, batch()});
  node.shortest_step_seconds = 5;
  node.run(7010);
  ASSERT_EQ(node.warnings.size(), 1U);
  node.add({.name = "new", .use = ramp(2, 4, 0, 200), .owner = web.owner});
  node.run(70);
  node.host_use = steady(70);
  node.run(30);
  EXPECT_EQ(node.story(), "");
}

TEST(EvictionChoice, TheKubeletsOrderIgnoresWhoGrew) {
  auto node = settled_node({{"leak", steady(10)}, {"large", steady(900), Qos::Burstable, 10}});
  node.eviction_settings.order = policy::EvictionOrder::Kubelet;
  node.grow("leak", ramp(0, 5, 0));
  node.run(60);
  EXPECT_EQ(node.story(), "evict large");
}

TEST(EvictionChoice, TheOperatorHasTheLastWordOnProtection) {
  using Settings = policy::EvictionSettings;
  const std::vector<std::tuple<Kind, Settings, std::string>> cases{
      {Kind::AnnotatedPod, {}, ""},
      {Kind::AnnotatedPod, {.protect_annotation_namespaces = {"default"}}, "evict leak"},
      {Kind::Pod, {.protect_namespaces = {"other", "def*"}}, ""},
      {Kind::Pod, {.protect_namespaces = {"def"}}, "evict leak"},
      {Kind::Pod, {.protect_priority = 7}, ""},
      {Kind::Pod, {.protect_priority = 8}, "evict leak"}};
  for (const auto& [kind, settings, story] : cases) {
    auto node = settled_node({{.name = "leak", .use = steady(10), .priority = 7, .kind = kind}});
    node.eviction_settings = settings;
    node.grow("leak", ramp(0, 5, 0, 230));
    node.run(90);
    EXPECT_EQ(node.story(), story);
  }
}

TEST(EvictionChoice, ATenantsAnnotationDoesNotExemptItsOwnGrowth) {
  for (const auto order : {policy::EvictionOrder::Qos, policy::EvictionOrder::Kubelet}) {
    auto node = settled_node(
        {{.name = "leak", .use = steady(10), .annotated = true}, {"bystander", steady(900)}});
    node.eviction_settings.order = order;
    node.grow("leak", ramp(0, 5, 0));
    node.run(90);
    EXPECT_EQ(node.story(), "evict leak");
  }
}

TEST(EvictionChoice, ATenantsAnnotationShieldsItFromOthersGrowthUnlessAListLeavesItOut) {
  for (const auto& [shields, victim] : {std::pair{true, "other"}, {false, "annotated"}}) {
    auto node =
        settled_node({{.name = "annotated", .use = steady(900), .annotated = true},
                      {"other", steady(900), Qos::Burstable, 10},
                      {.name = "runtime", .use = steady(10), .kind = Kind::UntouchableService}});
    node.eviction_settings.annotation_shields_elsewhere = shields;
    node.grow("runtime", ramp(0, 5, 0));
    node.run(120, [&] { return !node.deeds.empty(); });
    EXPECT_TRUE(node.only_lost(victim)) << node.story();
  }
}

TEST(EvictionChoice, AKillTakesTheContainerThatGrewNotTheLargest) {
  const policy::ConsumerId id{policy::Kind::Pod, "pod"};
  policy::History history;
  policy::Use use;
  for (int look = 0; look < 20; ++look) {
    use.containers = {{"app", Amount(look % 2 == 0 ? 5000 : 3000)}, {"sidecar", Amount(50 * look)}};
    use.reclaimable = use.containers["app"] + use.containers["sidecar"];
    record_usage(history,
                 {Resource::Pids, {{id, use}}, {}, {}, Amount(1000), Instant(1h) + 10s * look});
  }
  EXPECT_EQ(container_to_kill(history.tracks.at(id), use, Amount(1000)), "sidecar");
  EXPECT_EQ(policy::container_to_kill({}, use, Amount(1000)), "app");
}

}  // namespace
}  // namespace barostat::testing
