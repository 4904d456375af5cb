// Who goes, and who does not, as a node's use changes over time.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/simulation/simulated_node.h"

namespace barostat::testing {
namespace {

using policy::Skip;
constexpr double kDay = 86400;

SimulatedPod burstable(const std::string& name, Curve use, double request = 50) {
  return {.name = name, .use = std::move(use), .qos = Qos::Burstable, .request = request};
}

std::vector<SimulatedPod> crowd(int count, const Curve& use) {
  std::vector<SimulatedPod> pods;
  pods.reserve(count + 1);
  for (int at = 0; at < count; ++at) pods.push_back({fmt::format("crowd-{:02}", at), use});
  return pods;
}

// With the default thresholds T is 100 MiB on 1 GiB, and 1024 MiB on 32 GiB.
TEST(EvictionCause, TheLeakAloneGoesAtAnySpeed) {
  for (const double speed : {0.5, 20.0, 100.0, 300.0, 900.0}) {
    SimulatedNode node(1024, 620,
                       {{"db", steady(200), Qos::Guaranteed, 250},
                        {"idle", steady(20)},
                        burstable("leak", ramp(1, speed))});
    node.run(60 + 400 / speed);
    EXPECT_TRUE(node.only_lost("leak")) << speed << ": " << node.story();
  }
}

TEST(EvictionCause, ALeakGoesBeforeThirtySteadyPodsOfALowerClass) {
  auto pods = crowd(30, steady(400));
  pods.push_back(burstable("leak", ramp(100, 100)));
  SimulatedNode node(32768, 15000, pods);
  node.give_threshold(1024);
  node.run(90);
  EXPECT_EQ(node.story(), "evict leak");
}

TEST(EvictionCause, WithNoRequestsASmallLeakGoesBeforeABigDatabase) {
  SimulatedNode node(8192, 7500, {{"database", steady(6000)}, {"leak", ramp(10, 20)}});
  node.run(120);
  EXPECT_EQ(node.story(), "evict leak");
}

TEST(EvictionCause, AGuaranteedPodGoesForItsThreadsOrItsFiles) {
  for (const Signal signal : {Signal::PidAvailable, Signal::NodefsAvailable,
                              Signal::ImagefsAvailable, Signal::NodefsInodesFree}) {
    auto pods = crowd(5, steady(900));
    pods.push_back({"hog", ramp(10, 200), Qos::Guaranteed});
    SimulatedNode node(32768, 14000, pods, signal);
    node.run(120);
    EXPECT_EQ(node.story(), "evict hog") << name_of(signal);
  }
}

TEST(EvictionCause, ALeakIsFoundAmongPodsThatSwing) {
  std::vector<SimulatedPod> pods{burstable("leak", ramp(100, 5))};
  for (int at = 0; at < 8; ++at) {
    pods.push_back({fmt::format("swing-{}", at), swinging(700, 11 + 7 * at, at / 8.0)});
  }
  SimulatedNode node(8192, 7500, pods);
  node.run(600);
  EXPECT_EQ(node.story(), "evict leak");
}

TEST(EvictionCause, ALargePodOnAnUpswingIsGivenTimeToTurn) {
  const Curve upswing = [](double age) {
    return 4000 + 25 * std::max(0.0, 12 - std::abs(age - 12));
  };
  SimulatedNode node(8192, 5300, {{"large", upswing}, burstable("leak", ramp(480, 16, 0))});
  node.run(60);
  EXPECT_EQ(node.story(), "evict leak");
}

TEST(EvictionCause, ALeakThatWasUnderWayWhenFirstMeasuredIsStillFound) {
  for (const double speed : {1.0, 20.0, 100.0}) {
    for (const double left : {95.0, 45.0}) {
      if (left < 50 && speed < 20) continue;  // too near the end to wait for so slow a sign
      SimulatedNode node(1024, 600 + left,
                         {{"idle", steady(300)}, burstable("leak", ramp(300, speed, 0))});
      node.give_threshold(100);
      node.run(90);
      EXPECT_TRUE(node.only_lost("leak")) << speed << ", " << left << ": " << node.story();
    }
  }
}

TEST(EvictionCause, ARestartJustBeforeTheCrossingLosesNothing) {
  SimulatedNode node(1024, 620, {{"idle", steady(200)}, burstable("leak", ramp(1, 20))});
  node.run(60, [&] { return node.available() < 105; });
  node.restart_barostat();
  node.run(30);
  EXPECT_TRUE(node.only_lost("leak")) << node.story();
}

TEST(EvictionCause, GrowthThatEndedDaysAgoIsNotTheCause) {
  for (const bool host_leaks : {false, true}) {
    const Curve late = ramp(60, 2, 2 * kDay);
    SimulatedNode node(
        1024, 555,
        {{"settled", ramp(300, 0.1, 100, 385)}, burstable("leak", host_leaks ? steady(60) : late)});
    if (host_leaks) node.host_use = ramp(0, 2, 2 * kDay, 55);
    node.shortest_step_seconds = 60;
    node.run(2 * kDay - 120);
    node.shortest_step_seconds = 0;
    node.run(240);
    EXPECT_TRUE(host_leaks ? node.deeds.empty() : node.only_lost("leak")) << node.story();
  }
}

TEST(EvictionCause, ALeakThatTakesDaysIsTheCause) {
  SimulatedNode node(1024, 700, {{"big", steady(400)}, burstable("leak", ramp(60, 50 / kDay))});
  node.shortest_step_seconds = 120;
  node.run(4 * kDay);
  EXPECT_EQ(node.story(), "evict leak");
}

TEST(EvictionCause, ALargeAmountThatFitsCostsNothing) {
  SimulatedNode node(1024, 620, {{"idle", steady(20)}, {"burst", ramp(0, 2000, 5, 495)}});
  node.stall_share = [&] { return node.seconds() > 5 && node.seconds() < 7 ? 0.9 : 0; };
  node.run(60);
  EXPECT_EQ(node.story(), "");
}

TEST(EvictionCause, AWellPackedSteadyNodeLosesNothing) {
  SimulatedNode node(32768, 12900, crowd(30, steady(400)));
  node.run(120);
  EXPECT_EQ(node.story(), "");
  EXPECT_TRUE(node.held_for(Skip::NoCause));
}

TEST(EvictionCause, NobodyPaysAboveTheFloorForWhatNoCgroupAccountsFor) {
  for (const bool given : {false, true}) {
    SimulatedNode node(
        1024, 620,
        {{"idle", steady(200)}, {.name = "small", .use = steady(30), .kind = Kind::Service}});
    if (given) node.give_threshold(100);
    node.host_use = ramp(0, 10);
    node.run(45, [&] { return node.available() < 51; });
    EXPECT_EQ(node.story(), "");
    ASSERT_TRUE(node.held_for(Skip::CauseOutOfReach));
    EXPECT_EQ(node.inactions.back().cause, "(the rest)");
    node.run(5);
    EXPECT_EQ(node.story(), "evict idle, kill idle");
  }
}

// The pod is too small for the shortage, or the host is its cause, until the host lets go.
TEST(EvictionCause, NobodyPaysWhileTheNodeRecovers) {
  for (const double pod : {20, 200}) {
    for (const double speed : {2, 20, 200}) {
      SimulatedNode node(1024, 565 + pod, {{"idle", steady(pod)}});
      node.give_threshold(350);
      const double taken_at = pod < 100 ? 0 : 20;
      node.host_use = [=](double at) {
        return at < taken_at ? 0 : std::clamp(340 - (at - 200) * speed, 0.0, 340.0);
      };
      node.run(500);
      EXPECT_GT(node.longest_shortage_seconds, 150);
      EXPECT_EQ(node.story(), "") << pod << " MiB, at " << speed << " MiB/s";
    }
  }
}

TEST(EvictionCause, APodGoesAMinuteAfterItHasBecomeEnough) {
  SimulatedNode node(1024, 585, {{"idle", steady(20)}});
  node.give_threshold(350);
  node.host_use = [](double at) { return at < 200 ? 300 : 220; };
  node.run(250);
  EXPECT_EQ(node.story(), "");
  node.run(30);
  EXPECT_EQ(node.story(), "evict idle");
}

TEST(EvictionCause, NobodyPaysForTheHostsFillAfterItHasStopped) {
  SimulatedNode node(32768, 12000, crowd(4, steady(1000)), Signal::NodefsAvailable);
  node.give_threshold(3000);
  node.host_use = ramp(0, 100, 5, 5500);
  node.run(3600);
  EXPECT_EQ(node.story(), "");
  ASSERT_FALSE(node.inactions.empty());
  EXPECT_EQ(node.inactions.back().skip, Skip::CauseOutOfReach);
}

TEST(EvictionCause, AnEarlierStepOfTheHostIsNoCoverForALeak) {
  SimulatedNode node(1024, 620, {{"idle", steady(200)}, burstable("leak", ramp(100, 10, 60))});
  node.host_use = ramp(0, 20, 5, 260);
  node.run(70);
  EXPECT_TRUE(node.only_lost("leak")) << node.story();
}

TEST(EvictionCause, GrowthWhileThereWasPlentyCountsAcrossARestart) {
  for (const bool keeps_history : {true, false}) {
    SimulatedNode node(1024, 620,
                       {{"idle", steady(100)}, burstable("leak", ramp(20, 1, 100, 390))});
    node.run(900);
    node.restart_barostat(keeps_history);
    node.run(5);
    node.add({"newcomer", steady(55)});
    node.run(90);
    EXPECT_EQ(node.story(), keeps_history ? "evict leak" : "");
  }
}

TEST(EvictionCause, AStepFromJustOutsideTheWatchedRangeCounts) {
  const Curve leak = [](double age) { return age < 10 ? 60 : ramp(160, 2, 10, 180)(age); };
  SimulatedNode node(1024, 290, {{"idle", steady(20)}, burstable("leak", leak)});
  node.give_threshold(100);
  node.host_use = [](double at) { return at < 5 ? 20 : 0; };
  node.run(60);
  EXPECT_EQ(node.story(), "evict leak");
}

TEST(EvictionCause, ADriftOfTheHostIsNoCoverForThrashing) {
  SimulatedNode node(2048, 1550, {{"big", steady(1200)}});
  node.host_use = ramp(0, 100, 4, 15);
  node.stall_share = [&] { return node.available() < 400 ? 0.9 : 0; };
  node.run(60);
  EXPECT_TRUE(node.only_lost("big")) << node.story();
}

TEST(EvictionCause, AWobbleIsNotBlamedForThrashing) {
  SimulatedNode node(1024, 800,
                     {{"first", steady(300)}, burstable("wobbles", ramp(300, 8, 3, 308))});
  node.host_use = [](double at) { return 20 - ramp(0, 7, 3, 7)(at); };
  node.stall_share = [&] { return node.available() < 300 ? 0.9 : 0.01; };
  node.run(60);
  EXPECT_TRUE(node.only_lost("first")) << node.story();
}

TEST(EvictionCause, AProtectedPodsLeakIsNamed) {
  SimulatedNode node(
      1024, 620,
      {{"idle", steady(200)}, {.name = "agent", .use = ramp(0, 10), .kind = Kind::CriticalPod}});
  node.run(45, [&] { return node.available() < 51; });
  EXPECT_EQ(node.story(), "");
  ASSERT_FALSE(node.inactions.empty());
  EXPECT_NE(node.inactions.back().why.find("protected pod default/agent"), std::string::npos);
}

TEST(EvictionCause, PodsThatGrowTogetherGoByTheOrder) {
  auto pods = crowd(8, ramp(100, 5, 5, 250));
  pods.push_back({"first", steady(1000)});
  SimulatedNode node(8192, 3150, pods);
  node.run(120);
  EXPECT_TRUE(node.only_lost("first")) << node.story();
  EXPECT_TRUE(node.deeds.at(0).action.shortage.at_floor());
}

TEST(EvictionCause, SpaceHeldOutsidePodsCostsNoPod) {
  SimulatedNode node(32768, 1064, crowd(4, steady(10)), Signal::NodefsAvailable);
  node.give_threshold(3000);
  node.run(180);
  EXPECT_EQ(node.story(), "");
  ASSERT_FALSE(node.inactions.empty());
  EXPECT_EQ(node.inactions.back().why, "nothing has grown enough to be the cause");
}

TEST(EvictionCause, AReadOnlyFilesystemCostsNoPod) {
  SimulatedNode node(32768, 9000, {{"hog", ramp(0, 200)}}, Signal::NodefsAvailable);
  node.read_only = true;
  node.run(120);
  EXPECT_EQ(node.story(), "");
  EXPECT_TRUE(node.held_for(Skip::Fault));
}

TEST(EvictionCause, AStaleReadingEvictsNothing) {
  SimulatedNode node(1024, 380, {{"big", steady(300)}});
  node.give_threshold(100);
  node.run(0.5);
  node.readable = false;
  node.run(60);
  EXPECT_EQ(node.story(), "");
  node.readable = true;
  node.run(10);
  EXPECT_EQ(node.story(), "evict big");
}

TEST(EvictionCause, PodsAreMeasuredSeldomAtRest) {
  SimulatedNode node(1024, 620, {{"pod", ramp(419, 1, 300, 425)}});
  node.run(300);
  EXPECT_EQ(node.looks, 10);
  node.run(100);
  EXPECT_LT(node.looks, 25);
}

TEST(EvictionCause, TheHistoryStaysSmallAndForgetsWhatHasGone) {
  SimulatedNode node(8192, 7000, {{"pod", swinging(500, 90, 0)}, {"job", steady(10)}});
  node.start_terminating("job", 1s);
  node.shortest_step_seconds = 60;
  for (int day = 0; day < 5; ++day) {
    node.run(kDay);
    EXPECT_LE(node.history().tracks.at({policy::Kind::Pod, "pod"}).spans.size(), 100U);
  }
  EXPECT_FALSE(node.history().tracks.contains({policy::Kind::Pod, "job"}));
}

}  // namespace
}  // namespace barostat::testing
