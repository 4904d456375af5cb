// Settings that are wrong, or only likely to be, on the real daemon.
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "agent/base/files.h"
#include "tests/support/doctor_report.h"
#include "tests/support/fake_pods.h"
#include "tests/support/growing_pod.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

// A steady node with 3Gi free.
class SafeSettings : public ::testing::Test {
 protected:
  static constexpr const char* kOnTrial =
      R"(barostat_threshold_on_trial{signal="memory.available"})";

  SafeSettings() {
    host_.set_memory_available(gibibytes(3));
    steady_.set_memory(host_, gibibytes(2));
    folder_.write("node/pods/steady.json", to_json_text(steady_.manifest("edge")));
    configure("500Mi");
  }

  void configure(const std::string& threshold, const std::string& more = "") const {
    folder_.write("barostat.conf",
                  "eviction-hard = nodefs.available<0%,imagefs.available<0%,memory.available<" +
                      threshold + "\nclient = local\nnode-name = edge\nlocal-dir = " +
                      folder_.path("node") + "\n" + more);
  }
  [[nodiscard]] Arguments flags() const {
    return {"--config",      folder_.path("barostat.conf"),
            "--state-dir",   folder_.path("state"),
            "--runtime-dir", folder_.path("run")};
  }
  void start() {
    daemon_.emplace(host_, flags());
    ASSERT_TRUE(eventually([&] {
      return !folder_.read("state/thresholds.json").empty() &&
             !folder_.read("state/last-good-settings.json").empty();
    }));
  }
  void reboot() {
    daemon_.reset();
    folder_.remove("run");
    start();
  }
  void reload(const std::string& threshold, const std::string& more = "") {
    const auto reloads = [&] {
      return daemon_->metric(R"(barostat_reloads_total{result="ok"})").value_or(0) +
             daemon_->metric(R"(barostat_reloads_total{result="refused"})").value_or(0);
    };
    const double before = reloads();
    configure(threshold, more);
    daemon_->process().signal(SIGHUP);
    ASSERT_TRUE(eventually([&] { return reloads() > before; }));
  }
  [[nodiscard]] Outcome run(const Arguments& command) const {
    return run_barostat(command + flags() + Arguments{"--host-root", host_.path()});
  }
  [[nodiscard]] bool tainted() const { return holds("node/node.yaml", "io/memory-pressure"); }
  [[nodiscard]] bool evicted() const { return holds("node/evicted.yaml", steady_.uid); }
  [[nodiscard]] bool holds(const std::string& file, const std::string& text) const {
    return has(folder_.read(file), text);
  }
  static ::testing::AssertionResult has(const std::string& text, const std::string& part) {
    if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "no `" << part << "` in: " << text;
  }
  void expect_trial() const {
    EXPECT_TRUE(eventually([&] { return tainted() && daemon_->metric(kOnTrial) == 1; }));
    EXPECT_TRUE(holds_for([&] { return !evicted(); }, 5s));
  }

  const FakePod steady_{"steady"};
  FakeHost host_;
  TempDir folder_;
  std::optional<RunningDaemon> daemon_;
};

TEST_F(SafeSettings, ARaisedThresholdTaintsAndIsShownToBeOnTrial) {
  start();
  reload("4Gi");
  expect_trial();
  const Json trial = daemon_->status()["trials"].items().at(0);
  EXPECT_EQ(trial["evictsUnder"], Json(mebibytes(500)));
  EXPECT_GT(trial["secondsLeft"].integer(), 300);
  EXPECT_TRUE(has(run({"status"}).out, "is on trial"));
  EXPECT_TRUE(eventually([&] { return holds("node/events.jsonl", "ThresholdOnTrial"); }));

  reload("500Mi");
  EXPECT_EQ(daemon_->metric(kOnTrial), 0);
  EXPECT_FALSE(evicted());
}

TEST_F(SafeSettings, ItIsOnTrialAfterARebootTooHoweverOften) {
  start();
  configure("4Gi");
  reboot();
  expect_trial();
  reboot();
  expect_trial();
}

TEST_F(SafeSettings, ItIsOnTrialOnANodeThatIsStillAboveItAndALowerOneIsNot) {
  start();
  reload("400Mi");
  EXPECT_EQ(daemon_->metric(kOnTrial), 0);
  reload("2900Mi");
  const GrowingPod growing(host_, steady_, mebibytes(4520));
  host_.set_memory_available(mebibytes(2000));
  expect_trial();
}

TEST_F(SafeSettings, ItIsOnTrialUnderAHigherSoftThreshold) {
  const std::string soft =
      "eviction-soft = memory.available<2900Mi\neviction-soft-grace-period = memory.available=1h\n";
  configure("500Mi", soft);
  start();
  EXPECT_EQ(daemon_->metric(kOnTrial), 0);
  reload("2800Mi", soft);
  const GrowingPod growing(host_, steady_, mebibytes(4520));
  host_.set_memory_available(mebibytes(2000));
  expect_trial();
}

TEST_F(SafeSettings, WithNoRecordOfEarlierThresholdsTheBuiltInOneGuards) {
  configure("4Gi");
  for (const char* record : {"", R"({"version": 1, "memory.av)", R"({"version": 1})"}) {
    daemon_.reset();
    if (*record != '\0') folder_.write("state/thresholds.json", record);
    start();
    ASSERT_EQ(daemon_->metric(kOnTrial), 1) << record;
    EXPECT_EQ(daemon_->status()["trials"].items().at(0)["evictsUnder"].integer().value() >> 20,
              409);
  }
  const GrowingPod growing(host_, steady_, mebibytes(4800));
  host_.set_memory_available(mebibytes(300));
  EXPECT_TRUE(eventually([&] { return evicted(); }));
}

TEST_F(SafeSettings, ItEvictsOnceItsTrialIsOver) {
  start();
  reload("4Gi", "threshold-trial-period = 2s\n");
  EXPECT_TRUE(eventually([&] { return evicted(); }, 3min));
  ASSERT_TRUE(eventually([&] { return daemon_->logged("evicted pod"); }));
  const std::string log = daemon_->log();
  EXPECT_LT(log.find("the trial is over"), log.find("evicted pod"));
}

TEST_F(SafeSettings, ABrokenConfigLeavesTheNodeGuardedAfterARebootAndEverythingSaysSo) {
  start();
  reload("700Mi", "threshold-trial-period = 0s\n");
  ASSERT_TRUE(eventually([&] { return holds("state/last-good-settings.json", "700Mi"); }));
  configure("200MB");
  reboot();
  const std::string place = "barostat.conf:1";
  EXPECT_TRUE(has(daemon_->status()["settingsRefused"].text(), place));
  EXPECT_TRUE(has(run({"status"}).out, place));
  EXPECT_EQ(daemon_->metric("barostat_settings_refused"), 1);
  EXPECT_TRUE(eventually([&] { return holds("node/events.jsonl", "SettingsRefused"); }));
  const DoctorReport doctor(host_, flags());
  EXPECT_EQ(doctor.status, 2);
  EXPECT_TRUE(has(doctor.text, "problem daemon: runs on its last good settings"));

  const GrowingPod growing(host_, steady_, mebibytes(4520));
  host_.set_memory_available(mebibytes(600));
  EXPECT_TRUE(eventually([&] { return tainted() && evicted(); }));

  reload("200M");
  EXPECT_EQ(daemon_->metric("barostat_settings_refused"), 0);
  EXPECT_TRUE(daemon_->status()["settingsRefused"].is_null());
}

TEST_F(SafeSettings, ClearIsNotStoppedByABrokenConfig) {
  host_.set_memory_available(mebibytes(300));
  start();
  ASSERT_TRUE(eventually([&] { return tainted(); }));
  daemon_.reset();
  configure("200MB");
  const Outcome clear = run({"clear"});
  EXPECT_EQ(clear.status, 0) << clear.err;
  EXPECT_TRUE(has(clear.err, "barostat.conf:1"));
  EXPECT_FALSE(tainted());
}

TEST_F(SafeSettings, WithNoSoundCopyABrokenConfigStillStopsTheStart) {
  configure("200MB");
  for (const char* copy : {"", "{\"version\": 1}", "{\"version\": 1, \"con"}) {
    if (*copy != '\0') folder_.write("state/last-good-settings.json", copy);
    const Outcome outcome = run({"run"});
    EXPECT_EQ(outcome.status, 2) << copy;
    EXPECT_TRUE(has(outcome.err, "barostat.conf:1"));
  }
}

TEST_F(SafeSettings, ARefusedReloadIsCountedAndLeavesTheCopyAlone) {
  start();
  reload("200MB");
  EXPECT_EQ(daemon_->metric(R"(barostat_reloads_total{result="refused"})"), 1);
  EXPECT_EQ(daemon_->metric("barostat_settings_refused"), 1);
  reboot();
  EXPECT_EQ(daemon_->status()["signals"].items().at(0)["threshold"], Json(mebibytes(500)));
}

TEST_F(SafeSettings, WhatOnlyARestartWouldTryIsNotTakenForGood) {
  start();
  reload("700Mi", "node-name = typo\n");
  ASSERT_TRUE(eventually([&] { return daemon_->logged("needs a restart"); }));
  configure("200MB");
  reboot();
  EXPECT_EQ(daemon_->status()["node"].text(), "edge");
}

TEST_F(SafeSettings, AGraceThatWasTheKubeletsMayGoWithoutStoppingTheStart) {
  host_.write("var/lib/kubelet/config.yaml", "evictionSoftGracePeriod: {memory.available: 1m}\n");
  configure("500Mi", "eviction-soft = memory.available<1Gi\n");
  start();
  host_.write("var/lib/kubelet/config.yaml", "evictionSoftGracePeriod:\n\tmemory.available: 1m\n");
  reboot();
  EXPECT_TRUE(has(daemon_->status()["settingsRefused"].text(), "needs a grace period"));
  host_.set_memory_available(mebibytes(400));
  EXPECT_TRUE(eventually([&] { return tainted(); }));
}

TEST_F(SafeSettings, AStateFolderThatCannotBeWrittenStopsNothing) {
  folder_.write("state", "not a folder");
  daemon_.emplace(host_, flags());
  EXPECT_TRUE(eventually([&] { return daemon_->logged("cannot write to the state folder"); }));
  reload("4Gi");
  expect_trial();
}

TEST_F(SafeSettings, ValidateAndDoctorNameASlipAndTheDaemonStillStarts) {
  for (const auto& [threshold, slip] : {std::pair{"500m", "did you mean 500Mi?"},
                                        {"0.1", "did you mean 10%?"},
                                        {"200", "did you mean 200Mi?"},
                                        {"9Gi", "this node has only 8Gi in all"}}) {
    configure(threshold, "mode = observe\n");
    const Outcome outcome = run({"run", "--validate"});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_TRUE(has(outcome.err, slip));
    EXPECT_TRUE(has(DoctorReport(host_, flags()).text, slip));
    reboot();
  }
}

TEST_F(SafeSettings, ValidateAndDoctorSayWhatTheSettingsWouldDoNow) {
  const Outcome harmless = run({"run", "--validate"});
  EXPECT_TRUE(has(harmless.out, "would taint and evict nothing"));
  EXPECT_EQ(harmless.err, "");

  start();
  configure("4Gi");
  for (const std::string& said :
       {run({"run", "--validate"}).out, DoctorReport(host_, flags()).text}) {
    EXPECT_TRUE(has(said, "would taint this node for MemoryPressure"));
    EXPECT_TRUE(has(said, "would evict after a trial of 10m"));
    EXPECT_TRUE(has(said, "default/steady"));
  }
  EXPECT_FALSE(tainted() || evicted());
}

TEST_F(SafeSettings, AConfigThatIsASymlinkToNothingIsAnError) {
  make_folders(host_.path("etc/barostat")).or_throw();
  std::filesystem::create_symlink("moved.conf", host_.path("etc/barostat/barostat.conf"));
  const Outcome outcome = run_barostat({"run", "--validate", "--host-root", host_.path()});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(has(outcome.err, "barostat.conf"));
}

}  // namespace
}  // namespace barostat::testing
