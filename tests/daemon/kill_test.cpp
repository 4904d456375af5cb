// The daemon's own last resort, on cgroups and processes that these tests made. It sees no others.
// The processes take a few MiB; only the daemon's copy of /proc/meminfo says that memory is short.
#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "agent/base/files.h"
#include "tests/support/credential_files.h"
#include "tests/support/fake_pods.h"
#include "tests/support/own_cgroups.h"
#include "tests/support/running_daemon.h"
#include "tests/support/scripted_api.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

// Holds 30 MiB in a process of its own, and says when it has them.
constexpr const char* kGrow =
    "dd if=/dev/zero bs=30M count=1 | { head -c 1 >/dev/null; echo grown; sleep 600; } &";

class DaemonKill : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!cgroups_) return;
    idle_process_ = &cgroups_.start_in("kubepods/besteffort/poduid-idle/main");
    sidecar_ = &cgroups_.start_in("kubepods/besteffort/poduid-app/sidecar");
    app_ = &cgroups_.start_in("kubepods/besteffort/poduid-app/main", kGrow);
    service_ = &cgroups_.start_in("system.slice/backup.service", kGrow);
  }

  void start(const Json& app, const Arguments& flags = {}) {
    api_.emplace(Json::array({FakePod{"idle"}.manifest("edge"), app}));
    const std::string kubeconfig =
        host_.write("kubeconfig", kubeconfig_text(api_->server().url(), "token: t"));
    set_available(45);
    daemon_.emplace(host_,
                    Arguments{"--host-root", "/", "--kubeconfig", kubeconfig, "--node-name", "edge",
                              "--cni-probe=false", "--memory-stall-threshold", "0%",
                              "--eviction-hard", "memory.available<40Mi,pid.available<0%"} +
                        flags,
                    Arguments{},
                    cgroups_.confine({meminfo_, "/proc/meminfo", "/dev/null", "/proc/zoneinfo"}));
    ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") == 2; }));
  }
  // In place, since a mount holds on to the file.
  void set_available(int mib) const {
    const std::string text =
        fmt::format("MemTotal: 8388608 kB\nMemAvailable: {:8} kB\n", mib * 1024);
    const Fd file(open(meminfo_.c_str(), O_WRONLY | O_CLOEXEC));
    ASSERT_EQ(write(file.get(), text.data(), text.size()), static_cast<ssize_t>(text.size()));
  }
  // The floor is 20 MiB.
  void leak_in(const Process& process, int mib_left = 15) {
    daemon_->process().signal(SIGSTOP);
    process.signal(SIGUSR1);
    ASSERT_TRUE(eventually([&] { return process.out().find("grown") != std::string::npos; }));
    set_available(mib_left);
    daemon_->process().signal(SIGCONT);
  }
  [[nodiscard]] bool logs(const std::string& text) const {
    return eventually([&] { return daemon_->logged(text); });
  }
  static Json critical(Json pod) {
    pod.at("spec").at("priorityClassName") = "system-node-critical";
    return pod;
  }

  OwnCgroups cgroups_;
  Process* idle_process_ = nullptr;
  Process* sidecar_ = nullptr;
  Process* app_ = nullptr;
  Process* service_ = nullptr;
  const Json app_manifest_ = FakePod{"app"}.manifest("edge");
  FakeHost host_;
  std::string meminfo_ = host_.write("meminfo", "");
  std::optional<ScriptedApi> api_;
  std::optional<RunningDaemon> daemon_;
};

TEST_F(DaemonKill, TakesTheContainerThatGrewAndThenEvictsItsPod) {
  if (!cgroups_) return;
  start(app_manifest_);
  leak_in(*app_);
  ASSERT_TRUE(logs("killed pod default/app (only its container main)"));
  set_available(45);
  EXPECT_EQ(app_->wait(), 128 + SIGKILL);
  EXPECT_TRUE(logs("evicted pod default/app, so that it does not restart here"));
  EXPECT_TRUE(sidecar_->running() && idle_process_->running() && service_->running());
}

TEST_F(DaemonKill, ReachesACriticalPodsContainerButNeverEvictsIt) {
  if (!cgroups_) return;
  start(critical(app_manifest_));
  leak_in(*app_);
  ASSERT_TRUE(logs("killed pod default/app (only its container main)"));
  set_available(45);
  EXPECT_EQ(app_->wait(), 128 + SIGKILL);
  EXPECT_TRUE(holds_for([&] { return api_->evictions() == 0 && sidecar_->running(); }, 2s));
}

TEST_F(DaemonKill, ReachesOnlyTheLargestProcessOfAHostService) {
  if (!cgroups_) return;
  start(app_manifest_);
  leak_in(*service_);
  ASSERT_TRUE(logs("killed process \"dd\" (PID "));
  set_available(45);
  EXPECT_TRUE(daemon_->logged(") of backup.service"));
  EXPECT_EQ(daemon_->metric(R"(barostat_host_kills_total{resource="memory"})"), 1);
  EXPECT_TRUE(holds_for(
      [&] { return service_->running() && app_->running() && api_->evictions() == 0; }, 2s));
}

TEST_F(DaemonKill, SparesWhatIsOutsideItsScope) {
  if (!cgroups_) return;
  start(app_manifest_, {"--emergency-kill-scope", "pods"});
  leak_in(*service_);
  ASSERT_TRUE(logs("evicting nothing because"));
  EXPECT_TRUE(holds_for([&] { return !daemon_->logged("killed"); }, 2s));
}

// The leak moves to a cgroup of another name, as at a restart, after the daemon has measured it.
TEST_F(DaemonKill, SaysSoWhenAKillIsCalledOffAndThenFindsItsTarget) {
  if (!cgroups_) return;
  start(app_manifest_);
  leak_in(*app_, 30);
  ASSERT_TRUE(logs("a burst is given a minute"));
  cgroups_.move("kubepods/besteffort/poduid-app/main", "kubepods/besteffort/poduid-app/next");
  set_available(15);
  ASSERT_TRUE(logs("called off the kill of pod default/app: it has ended by itself"));
  EXPECT_TRUE(logs("killed pod default/app (only its container next)"));
}

}  // namespace
}  // namespace barostat::testing
