#include "tests/daemon/local_eviction.h"
#include "tests/support/doctor_report.h"

namespace barostat::testing {
namespace {

class OffSwitch : public LocalEviction {
 protected:
  void mark_node(const std::string& metadata) const {
    local_.write("node.yaml", "{kind: Node, metadata: {name: edge, " + metadata + "}}");
  }
  [[nodiscard]] bool node_has(const std::string& text) const {
    return local_.read("node.yaml").find(text) != std::string::npos;
  }
  // The runtime folder is new, and no cluster is in reach.
  [[nodiscard]] std::string mode_after_reboot() {
    if (daemon_) daemon_->process().signal(SIGTERM);
    if (daemon_) daemon_->process().wait();
    daemon_.reset();
    return RunningDaemon(host_, state_flag_).status()["mode"].text();
  }

  TempDir disk_;
  const Arguments state_flag_{"--state-dir", disk_.path("state")};
};

TEST_F(OffSwitch, ASlipOrALabelTurnsItOffAndOnlyEvictDoesNot) {
  for (const std::string mark :
       {"annotations: {barostat/mode: 'off'}", "annotations: {barostat/mode: Observe}",
        "labels: {barostat/mode: observe}", "annotations: {barostat/mode: evict}"}) {
    leaking_.reset();
    daemon_.reset();
    leak_.set_memory(host_, mebibytes(100));
    host_.set_memory_available(mebibytes(800));
    mark_node(mark);
    start();
    leak(leak_);
    const bool is_on = mark.ends_with("evict}");
    ASSERT_TRUE(logs(is_on ? "evicted pod default/leak" : "would evict pod default/leak")) << mark;
    EXPECT_EQ(evicted(leak_), is_on);
    const std::string warning = "barostat/mode=\"off\" is not observe";
    EXPECT_EQ(daemon_->logged(warning), mark.ends_with("'off'}"));
    const DoctorReport doctor(host_, {"--client", "local", "--local-dir", local_.path()});
    EXPECT_EQ(doctor.says(warning), mark.ends_with("'off'}")) << doctor.text;
    EXPECT_EQ(doctor.says("lowers this node's mode"), !is_on) << doctor.text;
  }
}

TEST_F(OffSwitch, ItOutlastsARebootInAnOutageUntilTheNodeSaysOtherwise) {
  mark_node("annotations: {barostat/mode: observe}");
  start(state_flag_);
  ASSERT_TRUE(logs("the mode is observe"));
  EXPECT_EQ(mode_after_reboot(), "observe");
  disk_.write("state/mode.json", R"({"version": 1, "mo)");
  EXPECT_EQ(mode_after_reboot(), "observe");

  mark_node("labels: {}");
  start(state_flag_);
  ASSERT_TRUE(logs("the mode is evict"));
  EXPECT_EQ(mode_after_reboot(), "evict");
}

TEST_F(OffSwitch, WhatTheLastReleaseKeptInTheRuntimeFolderStandsAndIsMadeToLast) {
  disk_.write("run/annotated-mode", "taint");
  const Arguments flags = state_flag_ + Arguments{"--runtime-dir", disk_.path("run")};
  EXPECT_EQ(RunningDaemon(host_, flags).status()["mode"].text(), "taint");
  mark_node("annotations: {barostat/mode: taint}");
  start(flags);
  ASSERT_TRUE(eventually([&] { return !disk_.read("state/mode.json").empty(); }));
  EXPECT_EQ(mode_after_reboot(), "taint");
}

TEST_F(OffSwitch, TheTaintGoesWhenAReloadOrARestartLowersTheModeToObserve) {
  const auto configure = [&](const std::string& mode) {
    return disk_.write("barostat.conf",
                       "eviction-hard = nodefs.available<0%,imagefs.available<0%\nmode = " + mode);
  };
  host_.set_memory_available(mebibytes(300));
  start({"--config", configure("evict")});
  for (const bool restarts : {false, true}) {
    configure("taint");
    daemon_->process().signal(SIGHUP);
    ASSERT_TRUE(logs("reloaded the settings; the mode is taint"));
    ASSERT_TRUE(eventually([&] { return node_has("io/memory-pressure"); }));
    configure("observe");
    restarts ? daemon_->restart(SIGKILL) : daemon_->process().signal(SIGHUP);
    ASSERT_TRUE(eventually([&] {
      return !node_has("io/memory-pressure") && !node_has("Barostat") && !node_has("barostat/");
    })) << local_.read("node.yaml");
  }
  daemon_->restart(SIGKILL);
  ASSERT_TRUE(logs("would add taint"));
  EXPECT_EQ(daemon_->scrape().find("\"200\",operation=\"patch"), std::string::npos);
  EXPECT_FALSE(node_has("Barostat"));
}

TEST_F(OffSwitch, AnObserverThatIsTriedBesideTheServiceWritesNothing) {
  host_.set_memory_available(mebibytes(300));
  start({"--mode", "taint"});
  ASSERT_TRUE(eventually([&] { return node_has("io/memory-pressure"); }));
  const RunningDaemon observer(
      host_, {"--client", "local", "--local-dir", local_.path(), "--mode", "observe"});
  ASSERT_TRUE(eventually([&] { return observer.logged("would add taint"); }));
  EXPECT_TRUE(holds_for(
      [&] { return observer.scrape().find("\"200\",operation=\"patch") == std::string::npos; },
      1s));
}

}  // namespace
}  // namespace barostat::testing
