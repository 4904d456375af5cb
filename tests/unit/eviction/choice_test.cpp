// Who pays for each kind of cause, and what the operator can say about it.
#include <fmt/core.h>
#include <gtest/gtest.h>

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
  node.run(100);
  EXPECT_EQ(node.story(), "evict replica-0");
}

TEST(EvictionChoice, ALowerPriorityGoesBeforeALowerClass) {
  SimulatedNode node(8192, 3600,
                     {{.name = "storage", .use = steady(250), .priority = 1'000'000'000},
                      {"app", steady(3000), Qos::Burstable, 100}});
  node.give_threshold(400);
  node.run(30);
  EXPECT_EQ(node.story(), "evict app");
}

TEST(EvictionChoice, LowerPodsPayOnceForAnImportantPod) {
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
  node.run(60);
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

TEST(EvictionChoice, AServiceThatGrewEarlierDoesNotStandInTheWayOfTheLastResort) {
  std::vector<SimulatedPod> pods{
      {.name = "jvm", .use = ramp(10, 5, 900, 1010), .kind = Kind::Service}};
  for (int at = 0; at < 3; ++at) pods.push_back({fmt::format("leak-{}", at), ramp(10, 2, 1200)});
  SimulatedNode node(2000, 1200, pods);
  node.run(1230);
  EXPECT_TRUE(node.story().starts_with("kill leak-")) << node.story();
  EXPECT_FALSE(node.ran_out || node.has_lost("jvm"));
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
         {std::pair{70, ""}, std::pair{17, "kill batch, evict batch"}}) {
      SimulatedPod grower = important();
      grower.kind = kind;
      auto node = settled_node({grower, batch()});
      node.grow("vip", ramp(0, 20, 0, 300 - left));
      node.run(120);
      EXPECT_EQ(node.story(), story);
    }
  }
}

TEST(EvictionChoice, ALeakWithinItsRequestGoesLastAndAtTheFloor) {
  auto node = settled_node({{"leak", steady(10), Qos::Guaranteed, 900},
                            {"db", steady(200), Qos::Guaranteed, 250},
                            batch()});
  node.grow("leak", ramp(0, 5, 0));
  node.run(200);
  EXPECT_EQ(node.story(), "evict batch, kill leak, evict leak");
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
      {Kind::CriticalPod, KillScope::Pods, "kill batch, evict batch, ran out"},
      {Kind::CriticalPod, KillScope::Critical, "kill batch, evict batch, kill leak"},
      {Kind::Service, KillScope::Critical, "kill batch, evict batch, ran out"},
      {Kind::Service, KillScope::Host, "kill leak"},
      {Kind::AnnotatedPod, KillScope::Host, "kill batch, evict batch, ran out"},
      {Kind::UntouchableService, KillScope::Host, "kill batch, evict batch, ran out"}};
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

TEST(EvictionChoice, LowerPodsPayOnceForACriticalPodHoweverSlowlyItGrowsOn) {
  for (const double per_second : {0.05, 0.1, 0.2, 1.0}) {
    auto node = settled_node({{.name = "leak", .use = steady(10), .kind = Kind::CriticalPod},
                              {"first", steady(121)},
                              {"second", steady(120)}});
    node.grow("leak", [=](double age) { return std::min(20 * age, 340 + per_second * age); });
    node.run(900, [&] { return node.has_lost("leak"); });
    EXPECT_EQ(node.story(), "kill first, evict first, kill leak") << per_second;
  }
}

TEST(EvictionChoice, AServiceThatHasStoppedGrowingIsNotKilled) {
  auto node = settled_node({{.name = "backup", .use = steady(10), .kind = Kind::Service}, batch()});
  node.grow("backup", ramp(0, 20, 0, 245));
  node.run(60);
  node.host_use = steady(6);
  node.run(60);
  ASSERT_LT(node.available(), 50);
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
      {Kind::AnnotatedPod, {.protect_annotation_namespaces = {"kube-*"}}, "evict leak"},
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

TEST(EvictionChoice, AKillTakesTheContainerThatGrewNotTheLargest) {
  policy::History history;
  policy::Use use;
  for (int look = 0; look < 20; ++look) {
    use.containers = {{"app", Amount(look % 2 == 0 ? 5000 : 3000)}, {"sidecar", Amount(50 * look)}};
    use.reclaimable = use.containers["app"] + use.containers["sidecar"];
    record_usage(history, {{"pod", use}}, {Amount(9000) - use.reclaimable, Amount(9000)},
                 Amount(1000), Instant(1h) + 10s * look);
  }
  EXPECT_EQ(container_that_grew(history.tracks.at("pod"), use), "sidecar");
  EXPECT_EQ(container_that_grew({}, use), "app");
}

}  // namespace
}  // namespace barostat::testing
