#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>

#include "agent/base/documents.h"
#include "tests/support/mounts.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

// Longer than the transition period of 1 s and the slowest sampling of /proc together.
constexpr Duration kTimeToChangeItsMind = 2500ms;

std::string state_in_report(const Json& report, std::string_view signal) {
  for (const Json& entry : report["signals"].items()) {
    if (entry["signal"].text() == signal) return entry["state"].text();
  }
  return "not listed";
}

bool signal_is(const RunningDaemon& daemon, std::string_view signal, std::string_view state) {
  return daemon.metric(
             fmt::format(R"(barostat_signal_state{{signal="{}",state="{}"}})", signal, state)) == 1;
}

std::size_t thread_count(RunningDaemon& daemon) {
  return list_folder(fmt::format("/proc/{}/task", daemon.process().pid())).or_throw().size();
}

class HostFaults : public ::testing::Test {
 protected:
  [[nodiscard]] Arguments local(const Arguments& more = {}) const {
    return Arguments{"--client", "local", "--local-dir", folder.path("node")} + more;
  }
  [[nodiscard]] bool has_taint(const std::string& name) const {
    return folder.read("node/node.yaml").find("node.kubernetes.io/" + name) != std::string::npos;
  }
  [[nodiscard]] bool gains_taint(const std::string& name) const {
    return eventually([&] { return has_taint(name); });
  }
  [[nodiscard]] bool loses_taint(const std::string& name) const {
    return eventually([&] { return !has_taint(name); });
  }

  FakeHost host;
  TempDir folder;
};

TEST_F(HostFaults, AMissingOrCutProcFileNeitherRaisesNorClears) {
  const RunningDaemon daemon(host, local());
  const auto both_unknown = [&] {
    return signal_is(daemon, "memory.available", "unknown") &&
           signal_is(daemon, "pid.available", "unknown");
  };
  // Read as far as they go, both would be far under their thresholds.
  host.write("proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 62");
  host.write("proc/sys/kernel/pid_max", "32");
  ASSERT_TRUE(eventually(both_unknown));
  EXPECT_TRUE(holds_for([&] { return !has_taint("") && !daemon.logged("is True"); }, 500ms));

  host.set_memory_available(mebibytes(50));
  host.set_threads(32700);
  host.write("proc/sys/kernel/pid_max", "32768\n");
  ASSERT_TRUE(gains_taint("memory-pressure") && gains_taint("pid-pressure"));
  host.remove("proc/meminfo");
  host.write("proc/loadavg", "0.10 0.20 0.30 1/32");
  ASSERT_TRUE(eventually(both_unknown));
  EXPECT_TRUE(holds_for([&] { return has_taint("memory-pressure") && has_taint("pid-pressure"); },
                        kTimeToChangeItsMind));

  host.set_memory_available(gibibytes(6));
  host.set_threads(500);
  EXPECT_TRUE(loses_taint(""));
}

TEST_F(HostFaults, ACniFolderThatIsMadeAgainDoesNotFlap) {
  // A named folder that is missing counts as not ready; a guessed one would be only unknown.
  const std::string config = host.read("etc/cni/net.d/10-test.conflist");
  host.remove("etc/cni/net.d");
  const RunningDaemon daemon(host, local({"--cni-conf-dir", host.path("etc/cni/net.d")}));
  const auto restore = [&] { host.write("etc/cni/net.d/10-test.conflist", config); };
  ASSERT_TRUE(gains_taint("network-unavailable"));
  restore();
  ASSERT_TRUE(loses_taint("network-unavailable"));

  // The gap lasts until the daemon has seen it, so that the test cannot pass by luck.
  const std::size_t log_before = daemon.log().size();
  host.remove("etc/cni/net.d");
  ASSERT_TRUE(eventually([&] { return signal_is(daemon, "cni.ready", "low"); }));
  restore();
  EXPECT_TRUE(holds_for([&] { return !has_taint("network-unavailable"); }, 3500ms));
  EXPECT_EQ(daemon.log().find("NetworkUnavailable is True", log_before), std::string::npos);
}

class HostFaultsOnMounts : public HostFaults {
 protected:
  void SetUp() override {
    if (enter_private_mounts() && !fuse) skip_or_fail("/dev/fuse");
  }

  const Fd fuse{open("/dev/fuse", O_RDWR | O_CLOEXEC)};
  const std::string kubelet_dir = host.path("var/lib/kubelet");
};

TEST_F(HostFaultsOnMounts, AFilesystemThatStopsAnsweringHoldsUpNothingElse) {
  const auto disk = ScopedMount::tmpfs(kubelet_dir, "size=1m");
  disk.fill();
  RunningDaemon daemon(host, local({"--eviction-hard", "nodefs.available<10%"}));
  ASSERT_TRUE(gains_taint("disk-pressure"));
  const auto reloads_reach = [&](int count) {
    daemon.process().signal(SIGHUP);
    return eventually(
        [&] { return daemon.metric(R"(barostat_reloads_total{result="ok"})") == count; });
  };
  // The mount is to die between two looks at the host: the one for this change is the last due.
  ASSERT_TRUE(reloads_reach(1));
  host.write("etc/containerd/config.toml", "root = '/var/lib'");
  ASSERT_TRUE(eventually([&] { return daemon.logged("took up a change"); }));
  const std::size_t threads = thread_count(daemon);

  const auto dead = ScopedMount::unanswered(fuse, kubelet_dir);
  ASSERT_TRUE(eventually([&] { return signal_is(daemon, "nodefs.available", "unknown"); }));
  host.set_memory_available(mebibytes(50));
  EXPECT_TRUE(gains_taint("memory-pressure"));
  host.set_memory_available(gibibytes(6));
  EXPECT_TRUE(loses_taint("memory-pressure"));
  EXPECT_TRUE(has_taint("disk-pressure"));
  EXPECT_EQ(state_in_report(daemon.status(), "imagefs.available"), "ok");
  // Discovery leaves one look-up waiting on the mount, however often it runs.
  for (const int count : {2, 3, 4}) ASSERT_TRUE(reloads_reach(count));
  EXPECT_TRUE(eventually([&] { return thread_count(daemon) <= threads + 1; }));

  daemon.process().signal(SIGTERM);
  ASSERT_TRUE(eventually([&] { return !daemon.process().running(); }));
  EXPECT_EQ(daemon.process().wait(), 0);
}

TEST_F(HostFaultsOnMounts, CheckAndRunStartOnAFilesystemThatNeverAnswers) {
  const auto dead = ScopedMount::unanswered(fuse, kubelet_dir);
  host.set_memory_available(mebibytes(50));
  const RunningDaemon daemon(host, local());
  Process check({built_path("barostat"), "check", "--host-root", host.path(), "--nodefs-path",
                 kubelet_dir, "-o", "json"});
  EXPECT_TRUE(gains_taint("memory-pressure"));
  EXPECT_TRUE(signal_is(daemon, "nodefs.available", "unknown"));

  ASSERT_TRUE(eventually([&] { return !check.running(); }));
  const Json report = parse_json(check.out(), "check: " + check.err()).or_throw();
  EXPECT_EQ(state_in_report(report, "nodefs.available"), "unknown");
  EXPECT_EQ(state_in_report(report, "pid.available"), "ok");
}

TEST_F(HostFaultsOnMounts, AFullDiskIsReportedThoughTheRuntimeFolderIsFullToo) {
  const auto disk = ScopedMount::tmpfs(kubelet_dir, "size=1m");
  const auto no_bytes = ScopedMount::tmpfs(folder.path("no-bytes"), "size=64k");
  const auto no_inodes = ScopedMount::tmpfs(folder.path("no-inodes"), "size=64k,nr_inodes=1");
  no_bytes.fill();
  for (const char* runtime_dir : {"no-bytes/barostat", "no-inodes", "no-inodes/barostat"}) {
    SCOPED_TRACE(runtime_dir);
    disk.fill();
    RunningDaemon daemon(host, local({"--runtime-dir", folder.path(runtime_dir), "--eviction-hard",
                                      "nodefs.available<10%"}));
    ASSERT_TRUE(gains_taint("disk-pressure"));
    host.remove("var/lib/kubelet/filler");
    ASSERT_TRUE(loses_taint("disk-pressure"));
    daemon.process().signal(SIGTERM);
    EXPECT_EQ(daemon.process().wait(), 0);
  }
}

TEST_F(HostFaultsOnMounts, AReadOnlyFilesystemTaintsUntilItIsRepaired) {
  const auto disk = ScopedMount::tmpfs(folder.path("disk"), "size=1m");
  const auto sandbox = ScopedMount::bind(folder.path("disk"), kubelet_dir);
  sandbox.make_view_read_only();
  const RunningDaemon daemon(host, local({"--eviction-hard", "nodefs.available<10%"}));
  ASSERT_TRUE(eventually([&] { return signal_is(daemon, "nodefs.available", "ok"); }));
  disk.set_filesystem_read_only(true);
  ASSERT_TRUE(gains_taint("disk-pressure"));
  EXPECT_NE(daemon.status()["conditions"]["DiskPressure"]["reason"].text().find("ReadOnly"),
            std::string::npos);
  disk.set_filesystem_read_only(false);
  EXPECT_TRUE(loses_taint("disk-pressure"));
}

}  // namespace
}  // namespace barostat::testing
