#include <fmt/core.h>

#include "agent/base/files.h"
#include "tests/support/control_plane.h"
#include "tests/support/doctor_report.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

constexpr const char* kDaemonSetsPath = "/apis/apps/v1/namespaces/default/daemonsets";

// A kubeadm node with nothing configured: doctor has to find the credential and the name.
class DoctorOnACluster : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (!ControlPlane::installed()) return;
    cluster().add_node(node, "v1.34.3");
    host.write("etc/kubernetes/kubelet.conf",
               read_file(cluster().node_kubeconfig(node), mebibytes(1)).or_throw());
    host.write("var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n");
  }

  void TearDown() override {
    if (ControlPlane::installed()) {
      cluster().must("DELETE", kDaemonSetsPath);
      run_setup({"--remove"});
      // The server's caches lag, and the next test must find no policy in force.
      EXPECT_TRUE(eventually([&] { return DoctorReport(host, {}).says("none-permitted"); }));
    }
    ClusterTest::TearDown();
  }

  static void run_setup(const Arguments& flags) {
    const Outcome outcome =
        run_barostat(Arguments{"setup", "--kubeconfig", cluster().admin_kubeconfig()} + flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }

  static void add_daemon_set(const std::string& name, const std::string& tolerations) {
    cluster().must("POST", kDaemonSetsPath,
                   fmt::format(R"(
metadata: {{name: {0}}}
spec:
  selector: {{matchLabels: {{app: {0}}}}}
  template:
    metadata: {{labels: {{app: {0}}}}}
    spec: {{containers: [{{name: c, image: i}}], tolerations: [{1}]}})",
                               name, tolerations));
  }

  FakeHost host;
  // Kept from the cluster, so that any write there is doctor's.
  TempDir local_dir;
  RunningDaemon daemon{
      host, Arguments{"--client", "local", "--local-dir", local_dir.path()} + runtime_dir_in(host)};
  std::string node = unique_name("doctor");
};

TEST_F(DoctorOnACluster, NamesSetupAsTheOneMissingStep) {
  const Json untouched = cluster().get("/api/v1/nodes/" + node);
  const DoctorReport before(host, {});
  EXPECT_EQ(before.status, 1);
  ASSERT_EQ(before.faults.size(), 1U) << before.text;
  EXPECT_NE(before.faults[0].find("run `barostat setup`"), std::string::npos) << before.text;
  EXPECT_TRUE(before.says("ok credential: system:node:" + node)) << before.text;
  EXPECT_TRUE(before.says("info kubelet: the kubelet leaves pid.available unguarded"))
      << before.text;
  const Json examined = cluster().get("/api/v1/nodes/" + node);
  EXPECT_EQ(examined["spec"], untouched["spec"]);
  EXPECT_EQ(examined["status"], untouched["status"]);
  EXPECT_EQ(DoctorReport(host, {"--mode", "observe"}).status, 0);

  run_setup({});
  const DoctorReport after(host, {});
  EXPECT_EQ(after.status, 0) << after.text;
  EXPECT_TRUE(after.says("route standard-held")) << after.text;
  EXPECT_TRUE(DoctorReport(host, {"--disk-taint", "barostat/full:NoExecute"})
                  .says("barostat setup --taint-keys own"));
}

TEST_F(DoctorOnACluster, NamesDaemonSetsThatTheKeysInUseWouldRepel) {
  add_daemon_set("plain", "");
  add_daemon_set("tolerant", "{operator: Exists}");
  run_setup({"--taint-keys", "own"});
  const Arguments own{"--taint-keys", "own"};
  ASSERT_TRUE(eventually([&] {
    const Json pods = cluster().get("/api/v1/pods?fieldSelector=spec.nodeName%3D" + node);
    return pods["items"].items().size() == 2 && DoctorReport(host, own).says("route own-keys");
  }));
  const DoctorReport report(host, own);
  ASSERT_EQ(report.faults.size(), 1U) << report.text;
  EXPECT_TRUE(report.says("default/plain does not tolerate barostat/memory-pressure:NoSchedule"));
  EXPECT_EQ(DoctorReport(host, {}).status, 0) << "every DaemonSet tolerates the standard keys";
}

TEST_F(DoctorOnACluster, NamesMissingRightsAndAMissingNode) {
  const DoctorReport nobody(
      host, {"--kubeconfig", cluster().user_kubeconfig("nobody"), "--node-name", node});
  EXPECT_EQ(nobody.status, 1);
  EXPECT_TRUE(nobody.says("problem permission: may not create pods/eviction")) << nobody.text;
  EXPECT_FALSE(nobody.says("ok permission")) << nobody.text;

  const DoctorReport stranger(
      host, {"--kubeconfig", cluster().admin_kubeconfig(), "--node-name", "absent"});
  EXPECT_EQ(stranger.status, 1);
  ASSERT_EQ(stranger.faults.size(), 1U) << stranger.text;
  EXPECT_TRUE(stranger.says("set --node-name")) << stranger.text;
}

}  // namespace
}  // namespace barostat::testing
