#include <gtest/gtest.h>

#include <csignal>

#include "tests/support/doctor_report.h"
#include "tests/support/http.h"
#include "tests/support/running_daemon.h"

namespace barostat::testing {
namespace {

class DoctorOnAHost : public ::testing::Test {
 protected:
  FakeHost host;
  TempDir folder;
  Arguments local{"--client", "local", "--local-dir", folder.path()};
  RunningDaemon daemon{host, local + runtime_dir_in(host)};
};

TEST_F(DoctorOnAHost, SaysWhatK3sLeavesUnguardedWithoutFailing) {
  host.write("var/lib/rancher/k3s/agent/kubelet.kubeconfig", "");
  const Outcome outcome =
      run_barostat(Arguments{"doctor", "--host-root", host.path()} + local + runtime_dir_in(host));
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  for (const char* part : {" k3s\n", "remedy: ", "Nothing is missing",
                           "leaves memory.available, nodefs.inodesFree, imagefs.inodesFree, "
                           "pid.available unguarded"}) {
    EXPECT_NE(outcome.out.find(part), std::string::npos) << part << " in\n" << outcome.out;
  }
}

TEST_F(DoctorOnAHost, NamesTheBootFlagsAndAMissingPlugin) {
  host.remove("proc/pressure/memory");
  host.write("sys/fs/cgroup/cgroup.controllers", "cpu io pids\n");
  host.set_cni_plugin_present(false);
  const DoctorReport report(host, local);
  EXPECT_EQ(report.status, 1);
  EXPECT_EQ(report.faults.size(), 2U) << report.text;
  for (const char* part : {"psi=1", "cgroup_enable=memory", "\"bridge\""}) {
    EXPECT_TRUE(report.says(part)) << report.text;
  }
}

TEST_F(DoctorOnAHost, AKernelWithoutPsiIsNoProblem) {
  host.remove("proc/pressure/memory");
  const DoctorReport report(host, local);
  EXPECT_EQ(report.status, 0) << report.text;
  EXPECT_TRUE(report.says("info psi: ")) << report.text;
}

TEST_F(DoctorOnAHost, ADaemonThatIsStoppedOrKilledIsAProblem) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    EXPECT_TRUE(DoctorReport(host, local).says("ok daemon: runs in evict mode"));
    daemon.process().signal(signal);
    daemon.process().wait();
    const DoctorReport report(host, local);
    EXPECT_EQ(report.status, 1);
    ASSERT_EQ(report.faults.size(), 1U) << report.text;
    EXPECT_TRUE(report.says("problem daemon: ") && report.says("systemctl restart barostat"))
        << report.text;
    daemon.restart(signal);
  }
}

TEST_F(DoctorOnAHost, StillReportsOnTheHostWithNoCluster) {
  const DoctorReport unjoined(host, {});
  EXPECT_EQ(unjoined.status, 3);
  EXPECT_TRUE(unjoined.says("unreachable credential: ")) << unjoined.text;
  EXPECT_TRUE(unjoined.says("ok psi: ")) << unjoined.text;

  host.write("etc/kubernetes/kubelet.conf",
             "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
             "users: [{name: u, user: {token: hunter2}}]\n"
             "clusters: [{name: c, cluster: {server: 'https://127.0.0.1:" +
                 std::to_string(free_ports()) + "'}}]\n");
  const DoctorReport down(host, {});
  EXPECT_EQ(down.status, 3);
  EXPECT_TRUE(down.says("unreachable cluster: ")) << down.text;
  EXPECT_FALSE(down.says("hunter2"));
}

}  // namespace
}  // namespace barostat::testing
