#include "agent/policy/pressure.h"

#include <gtest/gtest.h>

#include <random>

#include "agent/policy/pacing.h"

namespace barostat::policy {
namespace {

// The policy on a clock of its own, on a healthy 2Gi node until told otherwise.
class PressureTest : public ::testing::Test {
 protected:
  PressureTest() {
    for (const Signal signal : kSignals) set(signal, gibibytes(2));
    readings.network = NetworkReading{.ready = true};
    readings.stall = StallCounters{};
  }

  void set(Signal signal, Bytes available) {
    readings.signals[signal].level = Level{amount_of(available), amount_of(gibibytes(2))};
  }
  void set_memory(std::int64_t mib) { set(Signal::MemoryAvailable, mebibytes(mib)); }

  const Pressure& after(Duration time) {
    now += time;
    for (const Signal signal : kSignals) {
      if (signal != stuck) readings.signals[signal].taken_at = now;
    }
    auto step = judge_pressure(settings, state, readings, now);
    state = step.state;
    return pressure = step.pressure;
  }
  bool raised_after(Duration time, Condition condition = Condition::Memory) {
    return after(time).conditions[condition].status == ConditionStatus::True;
  }
  bool thrashes_after(int seconds, Duration stalled_a_second, std::int64_t reclaimed_a_second) {
    for (int second = 0; second < seconds; ++second) {
      readings.stall = StallCounters{readings.stall->full_total + stalled_a_second,
                                     readings.stall->pages_reclaimed + reclaimed_a_second};
      after(1s);
    }
    return pressure.signals[Signal::MemoryStall].status == SignalStatus::Low;
  }
  SignalThresholds& memory_thresholds() { return settings.thresholds[Signal::MemoryAvailable]; }
  static ThresholdValue mib(std::int64_t count) {
    return {.at_least = amount_of(mebibytes(count))};
  }

  PressureSettings settings;
  PressureState state;
  Readings readings;
  Pressure pressure;
  Instant now{1h};
  std::optional<Signal> stuck;
};

TEST_F(PressureTest, RaisesAtOnceAndClearsAfterTheTransitionPeriod) {
  memory_thresholds().hard = {mib(100)};
  set_memory(100);
  EXPECT_FALSE(raised_after(1s));
  set_memory(99);
  EXPECT_TRUE(raised_after(1ms));
  EXPECT_EQ(pressure.conditions[Condition::Memory].message,
            "memory.available is 99Mi, under the hard threshold of 100Mi");
  set_memory(500);
  EXPECT_TRUE(raised_after(59s));
  EXPECT_EQ(pressure.clears_in[Condition::Memory], 1s);
  EXPECT_FALSE(pressure.signals[Signal::MemoryAvailable].hard->firing);
  EXPECT_FALSE(raised_after(1s));
}

// As k3s has it: 5% of the disk, and a minimum reclaim of 10%. The disk has 8% free.
class InheritedReclaimTest : public PressureTest {
 protected:
  InheritedReclaimTest() { disk() = {Threshold{mib(100)}, {}, mib(200), true}; }
  SignalThresholds& disk() { return settings.thresholds[Signal::NodefsAvailable]; }
  bool is_held_after_a_dip_of(Duration time) {
    set(Signal::NodefsAvailable, mebibytes(90));
    EXPECT_TRUE(raised_after(1s, Condition::Disk));
    after(time);
    set(Signal::NodefsAvailable, mebibytes(160));
    after(1s);
    return raised_after(1h, Condition::Disk);
  }
};

TEST_F(InheritedReclaimTest, DoesNotCountForDipsHoweverMany) {
  for (int dip = 0; dip < 5; ++dip) EXPECT_FALSE(is_held_after_a_dip_of(3s));
}

TEST_F(InheritedReclaimTest, CountsOnceTheCrossingHasLasted) {
  EXPECT_TRUE(is_held_after_a_dip_of(11s));
  set(Signal::NodefsAvailable, mebibytes(300));
  after(1s);
  EXPECT_FALSE(raised_after(1h, Condition::Disk));
  EXPECT_FALSE(is_held_after_a_dip_of(3s));
}

TEST_F(InheritedReclaimTest, CountsWhenTheKubeletAgrees) {
  state.facts.kubelet_agrees[Condition::Disk] = true;
  EXPECT_TRUE(is_held_after_a_dip_of(3s));
}

TEST_F(InheritedReclaimTest, OneGivenToBarostatAlwaysCounts) {
  disk().reclaim_inherited = false;
  EXPECT_TRUE(is_held_after_a_dip_of(3s));
}

TEST_F(InheritedReclaimTest, IsNotOwedForAThresholdThatWasTakenBack) {
  disk().hard = Threshold{mib(500)};
  EXPECT_TRUE(is_held_after_a_dip_of(11s));
  disk().hard = Threshold{mib(100)};
  after(1s);
  EXPECT_FALSE(raised_after(1h, Condition::Disk));
}

TEST_F(PressureTest, TheNetworkIsRaisedOnlyAfterAFreshDiscovery) {
  state.facts.discovered_at = now;
  readings.network = NetworkReading{.reason = "CNIPluginMissing"};
  EXPECT_FALSE(after(1s).wants_discovery);
  EXPECT_FALSE(raised_after(1h, Condition::Network));
  EXPECT_TRUE(pressure.wants_discovery);
  state.facts.discovered_at = now;
  EXPECT_TRUE(raised_after(1s, Condition::Network));
  EXPECT_FALSE(pressure.wants_discovery);
}

TEST_F(PressureTest, OnlyAnAddressGivenSinceTheCnisLastChangeDisprovesTheProbe) {
  const WallTime changed_at{1000h};
  readings.network = NetworkReading{
      .reason = "CNIPluginMissing", .message = "no bridge", .changed_at = changed_at};
  state.facts.last_addressed = AddressedPod{"default/web", changed_at};
  after(1s);
  EXPECT_TRUE(raised_after(1min, Condition::Network));
  state.facts.last_addressed->addressed_at += 1s;
  EXPECT_FALSE(raised_after(1s, Condition::Network));
  EXPECT_TRUE(pressure.conditions[Condition::Network].disproved);

  for (const char* finding : {"no bridge", "no ptp"}) {
    readings.network = NetworkReading{.message = finding, .changed_at = changed_at + 1h};
    after(1s);
    EXPECT_EQ(raised_after(1min, Condition::Network), finding == std::string("no ptp"));
  }
}

TEST(NetworkProofTest, OutlivesItsPodAndIsNeverFromTheFuture) {
  const WallTime now{1000h};
  std::vector<Pod> pods(3);
  pods[0].addressed_at = now - 2min;
  pods[1].addressed_at = now + 1min;
  const auto proof = last_addressed(pods, std::nullopt, now);
  EXPECT_EQ(proof.value().addressed_at, now - 2min);
  EXPECT_TRUE(last_addressed({}, proof, now));
  EXPECT_FALSE(last_addressed({}, proof, now - 1h));
}

TEST_F(PressureTest, ASoftThresholdRaisesAtOnceButFiresOnlyAfterAnUnbrokenGrace) {
  memory_thresholds().soft = {mib(500), Origin::Flag, 30s};
  const auto fires_after = [&](Duration time) {
    return after(time).signals[Signal::MemoryAvailable].soft->firing;
  };
  set_memory(400);
  EXPECT_TRUE(raised_after(1s));
  EXPECT_FALSE(fires_after(29s));
  set_memory(600);
  EXPECT_FALSE(fires_after(1s));
  set_memory(400);
  EXPECT_FALSE(fires_after(1s));
  EXPECT_FALSE(fires_after(29s));
  EXPECT_TRUE(fires_after(1s));
}

TEST_F(PressureTest, MinimumReclaimHoldsOnlyWhatHasFired) {
  memory_thresholds() = {.hard = Threshold{mib(100)}, .minimum_reclaim = mib(200)};
  set_memory(150);
  EXPECT_FALSE(raised_after(1s));
  set_memory(50);
  EXPECT_TRUE(raised_after(1s));
  set_memory(250);
  EXPECT_TRUE(raised_after(1h));
  EXPECT_EQ(missing_to_clear(pressure.signals[Signal::MemoryAvailable]), amount_of(mebibytes(50)));
  set_memory(300);
  EXPECT_FALSE(raised_after(1h));
}

TEST_F(PressureTest, UnknownNeitherRaisesNorClears) {
  auto& level = readings.signals[Signal::MemoryAvailable].level;
  level = Reading<Level>::unknown("gone");
  EXPECT_EQ(after(1s).conditions[Condition::Memory].status, ConditionStatus::Unknown);
  set_memory(10);
  EXPECT_TRUE(raised_after(1s));
  level = Reading<Level>::unknown("gone");
  EXPECT_TRUE(raised_after(1h));
  EXPECT_FALSE(pressure.signals[Signal::MemoryAvailable].hard);
  set_memory(900);
  EXPECT_TRUE(raised_after(1s));
  EXPECT_FALSE(raised_after(1min));
}

TEST_F(PressureTest, AStaleReadingIsUnknownAndHoldsOnlyWhatItRaised) {
  after(1s);
  stuck = Signal::ImagefsAvailable;
  EXPECT_EQ(after(5s).signals[*stuck].status, SignalStatus::Ok);
  EXPECT_EQ(after(1s).signals[*stuck].status, SignalStatus::Unknown);
  set(Signal::NodefsAvailable, Bytes(0));
  EXPECT_TRUE(raised_after(1s, Condition::Disk));
  set(Signal::NodefsAvailable, gibibytes(1));
  EXPECT_FALSE(raised_after(2min, Condition::Disk));
}

TEST_F(PressureTest, AReadOnlyFilesystemRaisesWithoutMeetingAThreshold) {
  readings.signals[Signal::NodefsAvailable].fault = FilesystemFault::ReadOnly;
  EXPECT_EQ(after(1s).conditions[Condition::Disk].reason, "BarostatFilesystemReadOnly");
  EXPECT_EQ(met_threshold(pressure.signals[Signal::NodefsAvailable]), nullptr);
}

TEST_F(PressureTest, ThrashingNeedsAStallReclaimAndLittleMemory) {
  EXPECT_FALSE(thrashes_after(20, 800ms, 1000)) << "memory is plentiful";
  EXPECT_FALSE(thrashes_after(5, 0ms, 0));  // until that stall has left the window
  set_memory(350);
  EXPECT_FALSE(thrashes_after(20, 0ms, 1000));
  EXPECT_FALSE(thrashes_after(20, 800ms, 0)) << "a pod at its own limit";
  EXPECT_FALSE(raised_after(0s));
  EXPECT_TRUE(thrashes_after(11, 450ms, 1000));
  EXPECT_EQ(pressure.stall.thrashing_for, 10s);
  EXPECT_NEAR(*pressure.stall.share, 0.45, 0.001);
  EXPECT_EQ(pressure.conditions[Condition::Memory].reason, "BarostatMemoryThrashing");
  EXPECT_FALSE(thrashes_after(2, 0ms, 0));
}

TEST_F(PressureTest, ANetworkThatFlapsClearsEverLessOftenAndSoonAfterItIsMended) {
  int changes = 0;
  bool was_raised = false;
  for (int second = 0; second < 600; ++second) {
    readings.network = NetworkReading{second % 5 == 4, "CNIConfigMissing", "no config"};
    const bool raised = raised_after(1s, Condition::Network);
    changes += std::exchange(was_raised, raised) != raised ? 1 : 0;
  }
  EXPECT_LT(changes, 8);
  readings.network = NetworkReading{.ready = true};
  EXPECT_FALSE(raised_after(20s, Condition::Network));
}

TEST_F(PressureTest, TheNetworkHasAGraceAndNoTransitionPeriod) {
  after(1s);
  const NetworkReading down{false, "CNIPluginMissing", "no bridge"};
  readings.network = down;
  EXPECT_FALSE(raised_after(1s, Condition::Network));
  EXPECT_FALSE(raised_after(2s, Condition::Network));
  EXPECT_TRUE(raised_after(1s, Condition::Network));
  readings.network = Reading<NetworkReading>::unknown("I/O error");
  EXPECT_TRUE(raised_after(1min, Condition::Network));
  readings.network = NetworkReading{.ready = true};
  EXPECT_FALSE(raised_after(1ms, Condition::Network));
}

TEST_F(PressureTest, AnAdoptedConditionStaysUntilItIsMeasured) {
  readings.signals[Signal::NodefsAvailable].level = Reading<Level>::unknown("slow");
  state =
      adopt_raised(state, Condition::Disk, {ConditionStatus::True, "BarostatNodefsLow", ""}, now);
  EXPECT_TRUE(raised_after(1h, Condition::Disk));
  set(Signal::NodefsAvailable, gibibytes(1));
  EXPECT_TRUE(raised_after(1s, Condition::Disk));
  EXPECT_FALSE(raised_after(1min, Condition::Disk));
}

TEST_F(PressureTest, AnAdoptedConditionWaitsForNoOtherSignalNorForOneThatIsSwitchedOff) {
  readings.signals[Signal::ImagefsAvailable].level = Reading<Level>::unknown("gone");
  state =
      adopt_raised(state, Condition::Disk, {ConditionStatus::True, "BarostatNodefsLow", ""}, now);
  EXPECT_FALSE(raised_after(2min, Condition::Disk));

  state =
      adopt_raised(state, Condition::Disk, {ConditionStatus::True, "BarostatImagefsLow", ""}, now);
  EXPECT_TRUE(raised_after(2min, Condition::Disk));
  settings.thresholds[Signal::ImagefsAvailable] = {};
  EXPECT_EQ(after(2min).conditions[Condition::Disk].status, ConditionStatus::False);
}

TEST_F(PressureTest, AnAdoptedSoftThresholdKeepsItsMinimumReclaimButStartsItsGraceAnew) {
  memory_thresholds() = {.soft = Threshold{.value = mib(500), .grace = 30s},
                         .minimum_reclaim = mib(200)};
  const auto restart = [&] {
    state = adopt_raised({}, Condition::Memory, pressure.conditions[Condition::Memory], now);
  };
  set_memory(400);
  after(1s);
  set_memory(600);
  restart();
  EXPECT_FALSE(raised_after(2min)) << "it had not fired";

  set_memory(400);
  after(1s);
  after(30s);
  set_memory(600);
  restart();
  for (int round = 0; round < 3; ++round) EXPECT_TRUE(raised_after(2min));
  EXPECT_FALSE(pressure.signals[Signal::MemoryAvailable].soft->firing);
  EXPECT_EQ(missing_to_clear(pressure.signals[Signal::MemoryAvailable]), amount_of(mebibytes(100)));
  set_memory(700);
  EXPECT_FALSE(raised_after(2min));
  set_memory(600);
  EXPECT_FALSE(raised_after(1s));
}

TEST_F(PressureTest, AStallIsUnknownWhileReclaimCannotBeRead) {
  set_memory(350);
  for (int second = 0; second < 6; ++second) {
    readings.stall = StallCounters{.full_total = 450ms * second, .reclaim_known = false};
    after(1s);
  }
  EXPECT_EQ(pressure.signals[Signal::MemoryStall].status, SignalStatus::Unknown);
  EXPECT_NE(pressure.signals[Signal::MemoryStall].why_absent.find("vmstat"), std::string::npos);
}

TEST_F(PressureTest, ACniFolderThatIsGoneForAMomentChangesNothing) {
  const ConditionVerdict ready = after(1s).conditions[Condition::Network];
  readings.network = Reading<NetworkReading>::unknown("no such folder");
  EXPECT_EQ(after(2s).conditions[Condition::Network], ready);
  EXPECT_EQ(after(1s).conditions[Condition::Network].status, ConditionStatus::Unknown);
}

TEST_F(PressureTest, OnAnyWalkTheConditionIsRaisedExactlyWhileTheLastLowIsRecent) {
  memory_thresholds().hard = {mib(100)};
  std::mt19937 random(11);
  std::optional<Instant> last_low;
  int changes = 0;
  bool was_raised = false;
  for (int round = 0; round < 5000; ++round) {
    const bool low = random() % 12 == 0;
    set_memory(low ? 99 : 100 + static_cast<int>(random() % 3));
    const bool raised = raised_after(1ms * static_cast<int>(random() % 15000));
    if (low) last_low = now;
    ASSERT_EQ(raised, last_low && now - *last_low < settings.transition_period) << round;
    changes += std::exchange(was_raised, raised) != raised;
  }
  EXPECT_GT(changes, 100);
}

TEST_F(PressureTest, SamplingQuickensAsHeadroomShrinks) {
  std::vector<Duration> delays;
  for (const int available : {4000, 1000, 400, 200, 60}) {
    set_memory(available);
    delays.push_back(next_sample_delay(after(1s)));
  }
  EXPECT_EQ(delays.front(), 1s);
  EXPECT_EQ(delays.back(), 25ms);
  EXPECT_EQ(std::adjacent_find(delays.begin(), delays.end(), std::less_equal<>()), delays.end());
  set_memory(110);
  EXPECT_EQ(next_sample_delay(after(1s)), 10ms) << "quickest where a taint is about to be due";
}

TEST_F(PressureTest, ASoftThresholdPastItsGraceIsTakenOverWhateverTheTaintKeys) {
  for (const std::string note : {"", " [own taint keys]"}) {
    const ConditionVerdict raised{ConditionStatus::True, "BarostatMemoryLow",
                                  "memory.available is 150Mi, under the soft threshold of 200Mi; "
                                  "the soft grace period is over" +
                                      note};
    const SignalState taken =
        adopt_raised({}, Condition::Memory, raised, now).signals[Signal::MemoryAvailable];
    EXPECT_TRUE(taken.node.soft.adopted) << note;
    EXPECT_FALSE(taken.node.hard.adopted) << note;
  }
}

TEST(Adoption, ACrossingAtThePodsLimitIsNotTakenForTheNodes) {
  const ConditionVerdict raised{
      ConditionStatus::True, "BarostatMemoryLow",
      "memory.available is 50Mi within the pods' limit of 12Gi, under the hard threshold of 200Mi"};
  const SignalState taken =
      adopt_raised({}, Condition::Memory, raised, {}).signals[Signal::MemoryAvailable];
  EXPECT_TRUE(taken.pods.hard.adopted);
  EXPECT_FALSE(taken.node.hard.adopted);
}

}  // namespace
}  // namespace barostat::policy
