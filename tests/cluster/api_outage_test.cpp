// The real daemon while the real API server dies, and while its own certificate changes.
#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "tests/support/control_plane.h"
#include "tests/support/credential_files.h"
#include "tests/support/fake_pods.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class ApiOutage : public ClusterTest {
 protected:
  static void add_tainted_node(const ControlPlane& plane, const std::string& name) {
    plane.add_node(name);
    plane.must("PATCH", "/api/v1/nodes/" + name,
               "spec: {taints: [{key: theirs, effect: NoSchedule}]}");
  }
  bool shows_pid_pressure(const ControlPlane& plane, bool raised) const {
    std::vector<std::string> expected{"node.kubernetes.io/pid-pressure:NoSchedule",
                                      "theirs:NoSchedule"};
    if (!raised) expected.erase(expected.begin());
    return plane.taints(node) == expected;
  }

  const std::string node = unique_name("outage");
  const FakeHost host;
};

// On a control plane of its own: the controllers of the shared one would be slow to come back.
TEST_F(ApiOutage, TheServerIsKilledAndRestarted) {
  const ControlPlane plane;
  add_tainted_node(plane, node);
  FakePod pod{.name = "bystander"};
  const std::string pods = "/api/v1/namespaces/default/pods";
  pod.uid = plane.must("POST", pods, to_json_text(pod.manifest(node)))["metadata"]["uid"].text();
  pod.set_memory(host, mebibytes(300));
  const RunningDaemon daemon(host, {"--kubeconfig", plane.admin_kubeconfig(), "--node-name", node,
                                    "--eviction-hard", "memory.available<500Mi"});
  const auto memory_is = [&](const std::string& status) {
    return daemon.metric(R"(barostat_condition{condition="MemoryPressure",status=")" + status +
                         "\"}") == 1;
  };
  ASSERT_TRUE(eventually([&] { return daemon.metric("barostat_pods") == 1; }));

  plane.stop("apiserver");
  host.set_memory_available(mebibytes(400));
  ASSERT_TRUE(eventually(
      [&] { return memory_is("true") && daemon.metric("barostat_api_reachable") == 0; }));
  host.set_memory_available(gibibytes(6));
  host.set_threads(30000);
  ASSERT_TRUE(eventually([&] { return memory_is("false"); }));
  plane.start("apiserver");

  EXPECT_TRUE(eventually([&] { return shows_pid_pressure(plane, true); }));
  plane.must("POST", pods, to_json_text(FakePod{.name = "newcomer"}.manifest(node)));
  EXPECT_TRUE(eventually([&] {
    return daemon.metric("barostat_pods") == 2 && daemon.metric("barostat_api_reachable") == 1;
  }));
  EXPECT_FALSE(plane.get(pods + "/bystander")["metadata"].has("deletionTimestamp"));
}

TEST_F(ApiOutage, TheKubeletsCertificateComesLateExpiresAndIsHalfWritten) {
  add_tainted_node(cluster(), node);
  const auto issue = [&](int days) {
    const KeyPair pair =
        issue_certificate("/O=system:nodes/CN=system:node:" + node, cluster().path(""), days);
    return pair.certificate + pair.key;
  };
  const std::string current = "/var/lib/kubelet/pki/kubelet-client-current.pem";
  const auto rotate_to = [&](const std::string& name, const std::string& pem) {
    host.write("var/lib/kubelet/pki/" + name, pem);
    repoint_link(host.path(current), "/var/lib/kubelet/pki/" + name);
  };
  const std::string expired = issue(0);
  host.set_threads(30000);
  const RunningDaemon daemon(host, {});
  const auto trouble_is = [&](const std::string& words) {
    return eventually(
        [&] { return to_json_text(daemon.status()).find(words) != std::string::npos; });
  };
  ASSERT_TRUE(trouble_is("there is no kubeconfig"));

  host.write("etc/kubernetes/ca.crt", read_file(cluster().path("ca.crt"), mebibytes(1)).or_throw());
  host.write("etc/kubernetes/kubelet.conf",
             kubeconfig_text(cluster().url(),
                             "client-certificate: " + current + ", client-key: " + current,
                             "certificate-authority: ca.crt"));
  ASSERT_TRUE(trouble_is("kubelet-client-current.pem: No such file"));
  rotate_to("1.pem", expired);
  ASSERT_TRUE(trouble_is("the client certificate expired at"));
  rotate_to("2.pem", issue(1));
  ASSERT_TRUE(eventually([&] { return shows_pid_pressure(cluster(), true); }));

  const std::string next = issue(1);
  rotate_to("3.pem", next.substr(0, next.size() - 60));
  host.set_threads(500);
  EXPECT_TRUE(eventually([&] { return shows_pid_pressure(cluster(), false); }));
  EXPECT_FALSE(daemon.logged("-----BEGIN"));
}

}  // namespace
}  // namespace barostat::testing
