// When a victim goes, and by which means.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "tests/simulation/simulated_node.h"

namespace barostat::testing {
namespace {

using policy::Emergency;
using policy::Skip;

// 8 GiB, steady at `left` MiB, under a given threshold of 1000.
SimulatedNode short_node(double left, const std::vector<SimulatedPod>& pods,
                         Signal signal = Signal::MemoryAvailable) {
  double room = left;
  for (const SimulatedPod& pod : pods) room += pod.use(0);
  SimulatedNode node(8192, room, pods, signal);
  node.give_threshold(1000);
  return node;
}

SimulatedNode leaking_node(SimulatedPod leak) {
  leak.qos = Qos::Burstable;
  return {1024, 620, {{"idle", steady(200)}, std::move(leak)}};
}

TEST(EvictionPacing, GoesOneAtATimeAndStopsWhenThereIsEnough) {
  auto node = short_node(
      700, {{"c", steady(200), Qos::Burstable, 10}, {"b", steady(150)}, {"a", steady(160)}});
  node.run(120);
  ASSERT_EQ(node.story(), "evict a, evict b");
  EXPECT_NEAR(node.deeds[0].at, 60, 2);
  EXPECT_GT(node.deeds[1].at - node.deeds[0].at, node.kubelet_seconds);
  EXPECT_EQ(node.deeds[0].action.grace, 30s);
}

TEST(EvictionPacing, MemoryThatIsFreedLateCostsNoSecondVictim) {
  auto node = short_node(150, {{"a", steady(1000)}, {"b", steady(900)}});
  node.freeing_seconds = 20;
  node.showing_seconds = 0.5;
  node.run(90);
  EXPECT_EQ(node.story(), "evict a, kill a");
}

TEST(EvictionPacing, AStallThatDecaysSlowlyCostsNoSecondVictim) {
  SimulatedNode node(1024, 570, {{"a", steady(120)}, {"b", steady(110)}, {"c", steady(110)}});
  node.stall_share = [&] { return node.available() < 300 ? 0.9 : 0.01; };
  node.run(60);
  ASSERT_EQ(node.story(), "evict a");
  EXPECT_TRUE(node.deeds[0].action.shortage.thrashing);
}

TEST(EvictionPacing, ASoftThresholdWaitsAndCapsTheGrace) {
  for (const auto& [cap, own, given] : {std::tuple{0s, 3600s, 1s}, std::tuple{20s, 3600s, 20s},
                                        std::tuple{20s, 7s, 7s}, std::tuple{20s, 0s, 1s}}) {
    SimulatedNode node(8192, 2500,
                       {{.name = "a", .use = steady(900), .grace = own, .ignores_sigterm = true},
                        {"b", steady(800)}});
    node.give_threshold(1000, false, 30s);
    node.eviction_settings.max_pod_grace = cap;
    node.run(120);
    ASSERT_EQ(node.story(), "evict a");
    EXPECT_GE(node.deeds[0].at, 30);
    EXPECT_EQ(node.deeds[0].action.grace, given);
  }
}

TEST(EvictionPacing, GraceIsThePodsOwnCutToTheTimeUntilTheFloor) {
  // The floor is 50 MiB under the threshold.
  for (const auto& [speed, own, given] : {std::tuple{0.1, 30s, 30}, std::tuple{5.0, 30s, 10},
                                          std::tuple{5.0, 4s, 4}, std::tuple{20.0, 30s, 2}}) {
    auto node = leaking_node({.name = "leak", .use = ramp(1, speed), .grace = own});
    node.run(60 + 350 / speed);
    ASSERT_EQ(node.story(), "evict leak") << speed;
    EXPECT_NEAR(seconds_of(node.deeds[0].action.grace), given, 1) << speed;
  }
}

TEST(EvictionPacing, OneStepDownIsNoSpeedAndCostsOnlyItsOwnSizeInGrace) {
  // The leak would cross at 84.75 s, with 12.5 s to the floor. The step takes 4 s of those.
  for (int quarter = 0; quarter < 16; ++quarter) {
    auto node = leaking_node({"leak", ramp(1, 4)});
    node.host_use = ramp(0, 1000, 81 + quarter / 4.0, 16);
    node.run(120);
    ASSERT_EQ(node.story(), "evict leak") << quarter;
    EXPECT_GE(node.deeds[0].action.grace, 7s) << quarter;
  }
}

TEST(EvictionPacing, OnlyAGivenCapConcernsAHardThreshold) {
  for (const bool given : {false, true}) {
    auto node = short_node(700, {{"a", steady(500)}});
    (given ? node.eviction_settings.max_pod_grace : node.eviction_settings.max_soft_grace) = 5s;
    node.run(70);
    ASSERT_EQ(node.story(), "evict a");
    EXPECT_EQ(node.deeds[0].action.grace, given ? 5s : 30s);
  }
}

TEST(EvictionPacing, APodIsAskedOnceAndKilledIfItsGraceOutlastsTheRoom) {
  const Curve use = [](double age) { return ramp(0, 10, 5, 520)(age) + ramp(0, 10, 200)(age); };
  SimulatedNode node(8192, 1500,
                     {{.name = "leak", .use = use, .grace = 3600s, .ignores_sigterm = true}});
  node.give_threshold(1000, false, 5s);
  node.run(300);
  ASSERT_EQ(node.story(), "evict leak, kill leak");
  EXPECT_EQ(node.deeds.front().action.grace, 3600s);
}

TEST(EvictionPacing, ATerminatingPodCountsOnlyIfItIsDueInTime) {
  for (const auto& [grace, story] : {std::pair{200s, ""}, std::pair{3600s, "evict other"}}) {
    auto node = short_node(700, {{.name = "going", .use = steady(500), .ignores_sigterm = true},
                                 {"other", steady(480)}});
    node.host_use = ramp(0, 2, 0);
    node.start_terminating("going", grace);
    node.run(70);
    EXPECT_EQ(node.story(), story);
  }
}

TEST(EvictionPacing, ADipOfTheHostEvictsNobodyHoweverOften) {
  for (const Kind kind : {Kind::Service, Kind::UntouchableService}) {
    const Curve dips = [](double age) {
      const double phase = std::fmod(age, 15) - 10;
      return phase > 0 && phase < 0.5 ? std::min(550.0, 2000 * phase) : 0;
    };
    SimulatedNode node(8192, 1700,
                       {{"idle", steady(800)}, {.name = "host", .use = dips, .kind = kind}});
    node.give_threshold(400);
    node.run(3600);
    EXPECT_EQ(node.story(), "");
    EXPECT_TRUE(node.tainted);
  }
}

TEST(EvictionPacing, BackOffAndTheRateLimitNeverTurnALeaksEvictionIntoAKill) {
  auto node = leaking_node(
      {.name = "leak", .use = ramp(1, 8, 0), .owner = "DaemonSet/leak", .comes_back = true});
  node.run(600);
  EXPECT_GT(node.deeds.size(), 2 * policy::kMostEvictionsInWindow);
  EXPECT_EQ(node.story().find("kill"), std::string::npos) << node.story();
}

TEST(EvictionPacing, BackOffCostsANewPodThatLeaksSlowlyNoMoreGraceThanADip) {
  // It takes most of the room as it starts, and then has 25 s from the threshold to the floor.
  const Curve leak = [](double age) { return std::min(300 + 2 * age, 100 * age); };
  auto node =
      leaking_node({.name = "leak", .use = leak, .owner = "DaemonSet/leak", .comes_back = true});
  node.run(300);
  EXPECT_GT(node.deeds.size(), policy::kMostEvictionsInWindow);
  for (const Deed& deed : node.deeds) EXPECT_GE(seconds_of(deed.action.grace), 20) << deed.at;
}

TEST(EvictionPacing, ANewPodThatWouldReachTheFloorWithinADipIsNotKeptWaiting) {
  for (const double speed : {12, 16, 20, 25, 30}) {
    auto node = leaking_node(
        {.name = "leak", .use = ramp(1, speed, 0), .owner = "DaemonSet/leak", .comes_back = true});
    node.run(300);
    EXPECT_GT(node.deeds.size(), policy::kMostEvictionsInWindow) << speed;
    EXPECT_EQ(node.story().find("kill"), std::string::npos) << speed << ": " << node.story();
  }
}

TEST(EvictionPacing, APodThatComesBackAndStopsWithTimeToSpareIsNoRunaway) {
  for (const auto& [speed, most] : {std::pair{2, 323}, std::pair{400, 350}}) {
    auto node = leaking_node({.name = "agent",
                              .use = ramp(1, speed, 0, most),
                              .owner = "DaemonSet/agent",
                              .comes_back = true});
    node.run(600);
    EXPECT_EQ(node.story().find("kill"), std::string::npos) << speed << ": " << node.story();
    EXPECT_LE(node.deeds.size(), policy::kMostEvictionsInWindow) << speed;
  }
}

// Seconds from each eviction until the taint has gone.
std::vector<double> taint_holds(double speed, bool period_given) {
  auto node = leaking_node({.name = "leak", .use = ramp(1, speed, 0), .comes_back = true});
  node.pressure_settings.transition_period_given = period_given;
  std::vector<double> holds;
  for (std::size_t round = 1; round <= 4; ++round) {
    node.run(600, [&] { return node.deeds.size() == round; });
    node.run(600, [&] { return !node.tainted; });
    holds.push_back(node.seconds() - node.deeds.at(round - 1).at);
  }
  return holds;
}

TEST(TaintHold, EndsWithItsCauseUnlessThePeriodWasGiven) {
  for (const double skip : taint_holds(3, false)) EXPECT_LT(skip, 5);
  for (const double skip : taint_holds(3, true)) EXPECT_GE(skip, 60);
}

TEST(TaintHold, GrowsWhilePressureKeepsComingBack) {
  const std::vector<double> holds = taint_holds(10, false);
  EXPECT_LT(holds.front(), 5);
  EXPECT_GT(holds.back(), 8);
}

TEST(TaintHold, IsWholeWhileTheCauseIsStillThere) {
  auto node = leaking_node({"burst", [](double age) { return age > 5 && age < 7 ? 340 : 1; }});
  node.run(60);
  EXPECT_EQ(node.story(), "");
  EXPECT_TRUE(node.tainted);
}

TEST(EvictionPacing, AKubeletThatHangsCostsNoSecondPod) {
  auto node = short_node(700, {{"a", steady(500)}, {"b", steady(400)}});
  node.kubelet_seconds = 3600;
  node.run(600);
  EXPECT_EQ(node.story(), "evict a");
  EXPECT_TRUE(node.held_for(Skip::Stuck));
}

TEST(EvictionPacing, ARefusalMovesOnToTheNextInTheOrder) {
  for (const auto& [request, story] : {std::pair{100, "evict other"}, std::pair{500, ""}}) {
    auto node = short_node(700, {{.name = "shielded", .use = steady(500), .has_budget = true},
                                 {"other", steady(400), Qos::Burstable, double(request)}});
    node.run(120);
    EXPECT_EQ(node.story(), story);
  }
}

TEST(EvictionPacing, AnOwnerThatPutsItsPodBackIsBackedOff) {
  auto node = short_node(
      700, {{.name = "agent", .use = steady(500), .owner = "DaemonSet/agent", .comes_back = true},
            {"other", steady(400)}});
  node.run(480);
  ASSERT_EQ(node.story(), "evict agent, evict agent, evict agent, evict agent");
  // Each return has a burst's minute, so only the third back-off is longer.
  EXPECT_NEAR(node.deeds[3].at - node.deeds[2].at, 120, 2);
}

TEST(EvictionPacing, TheRateLimitAllowsFiveInTenMinutes) {
  std::vector<SimulatedPod> pods(7);
  for (std::size_t at = 0; at < pods.size(); ++at) pods[at] = {fmt::format("p{}", at), steady(50)};
  auto node = short_node(660, pods);
  node.run(650);
  EXPECT_EQ(node.deeds.size(), 5U);
  EXPECT_TRUE(node.held_for(Skip::RateLimited));
  node.run(60);
  EXPECT_EQ(node.deeds.size(), 7U);
}

TEST(LastResort, KillsACauseThatABudgetShields) {
  auto node = leaking_node({.name = "leak", .use = ramp(1, 5, 5, 390), .has_budget = true});
  node.run(100);
  ASSERT_EQ(node.story(), "kill leak");
  EXPECT_EQ(node.deeds[0].action.shortage.emergency, Emergency::NearlyOut);
  EXPECT_TRUE(node.held_for(Skip::Refused));
}

TEST(LastResort, KillsAFastLeakAtTheThresholdAndThenEvictsIt) {
  SimulatedNode node(2048, 1620, {{"idle", steady(200)}, {"leak", ramp(1, 300)}});
  node.run(30);
  ASSERT_EQ(node.story(), "kill leak, evict leak");
  EXPECT_EQ(node.deeds[0].action.shortage.emergency, Emergency::AboutToRunOut);
}

TEST(LastResort, GivesWhatMayBeABurstUntilTheFloor) {
  auto node = leaking_node({"leak", ramp(1, 300)});
  node.run(30);
  ASSERT_EQ(node.story(), "kill leak, evict leak");
  EXPECT_EQ(node.deeds[0].action.shortage.emergency, Emergency::NearlyOut);
  EXPECT_TRUE(node.deeds[1].action.follows_kill);
}

TEST(LastResort, KillsBeforeOnlyReservedPidsAreLeft) {
  for (const double per_second : {2, 20, 200}) {
    SimulatedNode node(4000, 1200, {{"idle", steady(5)}, {"hog", ramp(1, per_second)}},
                       Signal::PidAvailable);
    node.api_up = false;
    node.run(600, [&] { return !node.deeds.empty(); });
    EXPECT_EQ(node.story(), "kill hog") << per_second;
  }
}

TEST(LastResort, SparesAPodThatStopsShortOfTheReservedPids) {
  SimulatedNode node(4000, 1200, {{"busy", ramp(0, 10, 5, 870)}}, Signal::PidAvailable);
  node.api_up = false;
  node.run(200);
  EXPECT_EQ(node.available(), 330);
  EXPECT_EQ(node.story(), "");
}

TEST(LastResort, CountsEveryPidWhereNoneIsReserved) {
  for (const double threshold : {300, 400}) {
    SimulatedNode node(4000, 1200, {{"busy", ramp(0, 10, 5, 950)}}, Signal::PidAvailable);
    node.unusable = 0;
    node.give_threshold(threshold);
    node.api_up = false;
    node.run(200);
    EXPECT_EQ(node.available(), 250);
    EXPECT_EQ(node.story(), "") << threshold;
  }
}

TEST(LastResort, KillsALeakEachTimeThatItComesBack) {
  for (const bool api_up : {false, true}) {
    auto node = leaking_node(
        {.name = "leak", .use = ramp(1, 60, 0), .owner = "DaemonSet/leak", .comes_back = true});
    node.api_up = api_up;
    node.run(120);
    EXPECT_TRUE(node.only_lost("leak")) << node.story();
    EXPECT_GE(node.deeds.size(), 10U);
  }
}

TEST(LastResort, KillsASecondLeakWhileTheFirstIsStillFreeing) {
  SimulatedNode node(1024, 620, {{"first", ramp(1, 150)}, {"second", ramp(1, 80, 8)}});
  node.freeing_seconds = 25;
  node.api_up = false;
  node.run(11);
  EXPECT_TRUE(node.story().starts_with("kill first, kill second")) << node.story();
  EXPECT_FALSE(node.ran_out);
}

TEST(LastResort, KeepsUpWithManyFastReplicas) {
  std::vector<SimulatedPod> pods(8);
  for (std::size_t at = 0; at < pods.size(); ++at) {
    pods[at] = {.name = fmt::format("r{}", at), .use = ramp(20, 110), .owner = "ReplicaSet/r"};
  }
  SimulatedNode node(2048, 900, pods);
  node.run(60);
  EXPECT_FALSE(node.ran_out) << node.story();
}

TEST(LastResort, EndsTenSecondsOfThrashing) {
  SimulatedNode node(1024, 500, {{"a", steady(250)}});
  node.stall_share = [&] { return node.available() < 300 ? 0.9 : 0; };
  node.api_up = false;
  node.run(15);
  ASSERT_EQ(node.story(), "kill a");
  EXPECT_EQ(node.deeds[0].action.shortage.emergency, Emergency::Thrashing);
}

TEST(LastResort, SharedMemoryIsEvictedBecauseAKillFreesNone) {
  auto node =
      short_node(150, {{.name = "a", .use = steady(1520), .shared = true}, {"b", steady(400)}});
  node.run(60);
  EXPECT_EQ(node.story(), "evict a");
}

TEST(LastResort, AWriterOfSharedMemoryIsStoppedOnce) {
  auto node = leaking_node({.name = "writer", .use = ramp(1, 20), .shared = true});
  node.api_up = false;
  node.run(120);
  EXPECT_EQ(node.story(), "kill writer");
}

TEST(LastResort, IsAllThatActsWhereTaintsAreNotPermitted) {
  auto node = leaking_node({"leak", ramp(1, 20)});
  node.allowed.evict = false;
  node.run(35);
  EXPECT_EQ(node.story(), "kill leak");
  EXPECT_TRUE(node.held_for(Skip::TaintsNotPermitted));
}

TEST(LastResort, CanBeSwitchedOff) {
  auto node = leaking_node({"leak", ramp(1, 300, 5, 400)});
  node.eviction_settings.emergency_kill = false;
  node.run(30);
  EXPECT_EQ(node.story(), "evict leak");
}

}  // namespace
}  // namespace barostat::testing
