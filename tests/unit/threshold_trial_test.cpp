#include "agent/policy/threshold_trial.h"

#include <gtest/gtest.h>

#include "agent/store/thresholds_file.h"
#include "tests/support/temp_dir.h"

namespace barostat::policy {
namespace {

// A node with 3000 of 8000 free, whose threshold of 500 is proven.
class ThresholdTrialTest : public ::testing::Test {
 protected:
  static constexpr Signal kSignal = Signal::MemoryAvailable;

  ThresholdTrialTest() {
    set_free(3000);
    wanted() = {threshold(500)};
    after(1s);
  }
  static Threshold threshold(std::int64_t amount) { return {{.at_least = Amount(amount)}}; }
  SignalThresholds& wanted() { return settings.thresholds[kSignal]; }
  void set_free(std::int64_t amount) {
    readings.signals[kSignal].level = Level{Amount(amount), Amount(8000)};
  }
  SignalThresholds after(Duration time) {
    state = judge_trials(settings, state, readings, now += time);
    return evicting_thresholds(settings.thresholds, state)[kSignal];
  }

  PressureSettings settings;
  Readings readings;
  TrialState state;
  Instant now{1h};
};

TEST_F(ThresholdTrialTest, TheOldThresholdEvictsUntilThePeriodIsOver) {
  wanted().hard = threshold(4000);
  EXPECT_EQ(after(1s).hard, threshold(500));
  EXPECT_EQ(after(10min - 1s).hard, threshold(500));
  EXPECT_EQ(after(1s).hard, threshold(4000));
}

TEST_F(ThresholdTrialTest, OneThatTheNodeIsStillAboveIsOnTrialAndOneThatIsLoweredIsNot) {
  wanted().hard = threshold(2900);
  EXPECT_EQ(after(1s).hard, threshold(500));
  EXPECT_EQ(after(10min).hard, threshold(2900));
  set_free(100);
  wanted().hard = threshold(1000);
  EXPECT_EQ(after(1s).hard, threshold(1000));
}

TEST_F(ThresholdTrialTest, OneThatIsRaisedOnlyUnderThePodsLimitIsOnTrialToo) {
  const Threshold five_percent{{.share = 0.05F}};
  readings.signals[kSignal].pods_level = Level{Amount(3500), Amount(4000)};
  wanted().hard = five_percent;
  EXPECT_EQ(after(1s).hard, five_percent);
  wanted().hard = threshold(300);
  EXPECT_EQ(after(1s).hard, five_percent);
  EXPECT_EQ(after(10min).hard, threshold(300));
}

TEST_F(ThresholdTrialTest, AHardOneIsOnTrialUnderAHigherSoftOneWhichMayBeLoweredMeanwhile) {
  wanted().soft = threshold(5000);
  after(1s);
  after(10min);
  wanted().hard = threshold(4000);
  EXPECT_EQ(after(1s), (SignalThresholds{threshold(500), threshold(5000)}));
  wanted().soft = threshold(600);
  EXPECT_EQ(after(1s), (SignalThresholds{threshold(500), threshold(600)}));
  wanted() = {threshold(550)};
  EXPECT_EQ(after(1s), SignalThresholds{threshold(500)});
}

TEST_F(ThresholdTrialTest, WithNoRecordTheInheritedOneGuardsButAtAFirstStartOnlyIfTheNodeIsUnder) {
  settings.inherited[kSignal] = {threshold(100)};
  for (const auto& [is_first_start, given, guard] :
       {std::tuple{true, 2900, 2900}, {true, 3100, 100}, {false, 2900, 100}, {false, 50, 50}}) {
    state = {.is_first_start = is_first_start};
    wanted().hard = threshold(given);
    EXPECT_EQ(after(1s).hard, threshold(guard)) << is_first_start << given;
    EXPECT_EQ(after(10min).hard, threshold(given));
  }
  state = {};
  wanted().hard = threshold(INT64_MAX);
  settings.inherited[kSignal] = {.why_unknown = "a tab"};
  EXPECT_EQ(after(1s).hard, default_thresholds()[kSignal].hard);
}

TEST_F(ThresholdTrialTest, APeriodOfZeroTurnsItOff) {
  settings.trial_period = 0s;
  wanted().hard = threshold(4000);
  EXPECT_EQ(after(1s).hard, threshold(4000));
}

TEST_F(ThresholdTrialTest, ASecondSlipIsTriedAgainstTheProvenThreshold) {
  wanted().hard = threshold(5000);
  after(1s);
  wanted().hard = threshold(4000);
  EXPECT_EQ(after(9min).hard, threshold(500));
  EXPECT_EQ(after(9min).hard, threshold(500));
}

TEST_F(ThresholdTrialTest, ANewSoftThresholdOrAShareIsOnTrialToo) {
  wanted().soft = threshold(4000);
  wanted().minimum_reclaim.at_least = Amount(3000);
  EXPECT_EQ(after(1s), SignalThresholds{threshold(500)});
  wanted() = {Threshold{{.share = 0.9F}}};
  EXPECT_EQ(after(1s).hard, threshold(500));
}

TEST_F(ThresholdTrialTest, AChangeIsNotProvenWhileThereIsNoReading) {
  readings.signals[kSignal] = {};
  wanted().hard = threshold(4000);
  after(1s);
  after(1h);
  set_free(3000);
  EXPECT_EQ(after(1s).hard, threshold(500));
}

TEST_F(ThresholdTrialTest, AnUnknownThresholdIsTheProvenOneAndNeverADefault) {
  wanted() = {.why_unknown = "a tab"};
  after(1s);
  EXPECT_EQ(fill_unknown(settings, state.proven).thresholds[kSignal].hard, threshold(500));
  EXPECT_FALSE(fill_unknown(settings, {}).thresholds[kSignal].hard);
}

TEST_F(ThresholdTrialTest, TheKubeletsLastThresholdsStandInUntilItsConfigIsWritten) {
  const SignalThresholds kubelets{Threshold{{.share = 0.02F}, Origin::Kubelet},
                                  Threshold{{.share = 0.03F}, Origin::Kubelet, 90s},
                                  {.share = 0.1F},
                                  true};
  state.proven[kSignal] = kubelets;
  EXPECT_EQ(fill_unknown(settings, state.proven).thresholds[kSignal], wanted());
  settings.kubelet_unknown = true;
  EXPECT_EQ(fill_unknown(settings, state.proven).thresholds[kSignal], kubelets);
  wanted().hard->origin = Origin::ConfigFile;
  EXPECT_EQ(fill_unknown(settings, state.proven).thresholds[kSignal].hard, wanted().hard);
  wanted().soft_off_by = Origin::Flag;
  EXPECT_FALSE(fill_unknown(settings, state.proven).thresholds[kSignal].soft);
}

TEST_F(ThresholdTrialTest, NoneWhileTheOldThresholdWasHigherThanBothNewOnes) {
  wanted() = {threshold(200), threshold(400)};
  EXPECT_EQ(after(1s), wanted());
}

TEST_F(ThresholdTrialTest, TheOldThresholdGuardsThoughTheNewOneIsOfTheOtherKind) {
  wanted() = {.soft = threshold(4000)};
  EXPECT_EQ(after(1s), SignalThresholds{threshold(500)});
}

TEST_F(ThresholdTrialTest, ProvenThresholdsComeBackFromTheirFileAsTheyWere) {
  state.proven[Signal::PidAvailable] = {Threshold{{0.07F, Amount(3), Amount(9)}, Origin::Kubelet},
                                        Threshold{{.share = 0.15F}, Origin::Flag, 90s},
                                        {.share = 0.1F},
                                        true};
  state.proven[Signal::NodefsAvailable].reset();
  const testing::TempDir folder;
  std::string trouble;
  EXPECT_TRUE(store::load_proven_thresholds(folder.path(), trouble).is_first_start);
  store::write_state_file(folder.path(), store::thresholds_file(state.proven)).or_throw();
  EXPECT_EQ(store::load_proven_thresholds(folder.path(), trouble).proven, state.proven);
  EXPECT_EQ(trouble, "");

  folder.write("thresholds.json", R"({"version": 2})");
  EXPECT_FALSE(store::load_proven_thresholds(folder.path(), trouble).is_first_start);
  EXPECT_NE(trouble, "");
}

}  // namespace
}  // namespace barostat::policy
