// The host changes under a daemon that is never reloaded or restarted.
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "agent/base/clock.h"
#include "tests/support/credential_files.h"
#include "tests/support/doctor_report.h"
#include "tests/support/fake_pods.h"
#include "tests/support/running_daemon.h"
#include "tests/support/scripted_api.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class LiveDiscovery : public ::testing::Test {
 protected:
  [[nodiscard]] Arguments local() const {
    return {"--client", "local", "--local-dir", folder_.path(), "--node-name", "edge"};
  }
  // The thresholds are the kubelet's.
  void start(const Arguments& flags) {
    daemon_.emplace(host_, flags + Arguments{"--config", folder_.write("empty.conf", "")});
  }
  void add_process(const std::string& pid, const std::string& comm, std::string command) const {
    std::replace(command.begin(), command.end(), ' ', '\0');
    host_.write("proc/" + pid + "/cmdline", command + '\0');
    host_.write("proc/" + pid + "/comm", comm + "\n");
  }
  void add_cni(const std::string& plugin, const std::string& conf_dir,
               const std::string& bin_dir) const {
    host_.write(bin_dir + "/" + plugin, "", 0755);
    host_.write(
        conf_dir + "/10-" + plugin + ".conflist",
        R"({"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": ")" + plugin + "\"}]}");
  }
  static std::string cni_table(const std::string& conf_dir, const std::string& bin_dir) {
    return "version = 2\n[plugins.'io.containerd.grpc.v1.cri'.cni]\nbin_dir = '" + bin_dir +
           "'\nconf_dir = '" + conf_dir + "'\n";
  }
  void add_pod_addressed_at(WallTime time) const {
    Json pod = FakePod{"web"}.manifest("edge");
    pod.at("status") = Json::object(
        {{"podIP", "10.1.0.5"},
         {"conditions",
          Json::array({Json::object({{"type", "PodReadyToStartContainers"},
                                     {"status", "True"},
                                     {"lastTransitionTime", format_timestamp(time)}})})}});
    folder_.write("pods/web.json", to_json_text(pod));
  }

  [[nodiscard]] Json network() const {
    return daemon_->status()["conditions"]["NetworkUnavailable"];
  }
  [[nodiscard]] bool network_becomes(const std::string& status) const {
    return eventually([&] { return network()["status"].text() == status; });
  }
  // For longer than the probe waits before it raises.
  [[nodiscard]] bool network_is_never_raised() const {
    return holds_for([&] { return !daemon_->logged("NetworkUnavailable is True"); }, 14s);
  }
  [[nodiscard]] bool network_tainted() const {
    return folder_.read("node.yaml").find("network-unavailable") != std::string::npos;
  }
  [[nodiscard]] Json memory_threshold() const {
    return daemon_->status()["signals"].items().at(0)["threshold"];
  }
  [[nodiscard]] bool memory_threshold_becomes(Bytes amount) const {
    return eventually([&] { return memory_threshold() == Json(amount); });
  }
  [[nodiscard]] bool logs(const std::string& text) const {
    return eventually([&] { return daemon_->logged(text); });
  }

  FakeHost host_;
  TempDir folder_;
  std::optional<RunningDaemon> daemon_;
};

TEST_F(LiveDiscovery, K3sMovesFromFlannelToCilium) {
  const std::string data = "/var/lib/rancher/k3s";
  const std::string config = data + "/agent/etc/containerd/config.toml";
  host_.remove("etc/cni");
  add_process("700", "k3s-server", "/usr/local/bin/k3s server");
  host_.write(config, cni_table(data + "/agent/etc/cni/net.d", data + "/data/cni"));
  add_cni("bridge", data + "/agent/etc/cni/net.d", data + "/data/cni");
  start(local());
  ASSERT_TRUE(network_becomes("False"));

  host_.write(config, "version = 2\n");
  host_.remove(data + "/agent/etc/cni/net.d/10-bridge.conflist");
  add_cni("cilium-cni", "/etc/cni/net.d", "/opt/cni/bin");
  EXPECT_TRUE(network_is_never_raised());
  EXPECT_TRUE(network_becomes("False"));
}

TEST_F(LiveDiscovery, K0sWritesTheKubeletsConfigLate) {
  add_process("700", "k0s", "/usr/local/bin/k0s worker");
  start(local());
  host_.write("run/k0s/kubelet/config.yaml", "evictionHard: {memory.available: 222Mi}");
  EXPECT_TRUE(memory_threshold_becomes(mebibytes(222)));
  host_.write("run/k0s/kubelet/config.yaml", "evictionHard: {memory.available: 111Mi}");
  EXPECT_TRUE(memory_threshold_becomes(mebibytes(111)));
}

TEST_F(LiveDiscovery, AfterABootK0sKeepsItsLastThresholdsUntilItWritesThemAgain) {
  const std::string config = "run/k0s/kubelet/config.yaml";
  add_process("700", "k0s", "/usr/local/bin/k0s worker");
  host_.write(config, "evictionHard: {memory.available: 222Mi, pid.available: 0%}");
  host_.set_threads(32000);
  start(local() + Arguments{"--state-dir", folder_.path("state")});
  ASSERT_TRUE(eventually([&] { return !folder_.read("state/thresholds.json").empty(); }));
  daemon_.reset();
  host_.remove(config);
  start(local() + Arguments{"--state-dir", folder_.path("state")});
  EXPECT_EQ(memory_threshold(), Json(mebibytes(222)));
  EXPECT_EQ(daemon_->status()["conditions"]["PIDPressure"]["status"].text(), "False");
}

TEST_F(LiveDiscovery, TheKubeletsMinimumReclaimIsNotOwedForADip) {
  host_.write(
      "var/lib/kubelet/config.yaml",
      "evictionHard: {memory.available: 500Mi}\nevictionMinimumReclaim: {memory.available: 1Gi}");
  start(local() + Arguments{"--eviction-pressure-transition-period", "1s"});
  const auto pressure_becomes = [&](const std::string& status) {
    return eventually([&] {
      return daemon_->status()["conditions"]["MemoryPressure"]["status"].text() == status;
    });
  };
  host_.set_memory_available(mebibytes(400));
  ASSERT_TRUE(pressure_becomes("True"));
  host_.set_memory_available(mebibytes(800));
  EXPECT_TRUE(pressure_becomes("False"));
}

TEST_F(LiveDiscovery, AKubeletStartsWithItsCredentialAtANewPathAndLaterTakesAnotherName) {
  const ScriptedApi api;
  host_.write("srv/node/kubeconfig", kubeconfig_text(api.server().url(), "token: t"));
  start({});
  ASSERT_TRUE(logs("waiting for the cluster"));
  add_process("900", "kubelet",
              "kubelet --kubeconfig=/srv/node/kubeconfig --hostname-override=old");
  ASSERT_TRUE(eventually([&] { return daemon_->status()["node"].text() == "old"; }));

  host_.remove("proc/900");
  add_process("901", "kubelet",
              "kubelet --kubeconfig=/srv/node/kubeconfig --hostname-override=edge");
  host_.set_threads(30000);
  EXPECT_TRUE(eventually([&] {
    const auto keys = api.taint_keys();
    return daemon_->status()["node"].text() == "edge" &&
           std::count(keys.begin(), keys.end(), "node.kubernetes.io/pid-pressure") == 1;
  }));
}

TEST_F(LiveDiscovery, MicroK8sGoesByItsKubeletsNameAndNotItsCertificates) {
  const ScriptedApi api;
  const KeyPair old_host = issue_certificate("/O=system:nodes/CN=system:node:old-host");
  const std::string data = "var/snap/microk8s/current";
  host_.write(data + "/args/kubelet",
              "--kubeconfig=${SNAP_DATA}/credentials/kubelet.config\n--hostname-override=edge\n");
  host_.write(data + "/credentials/pair.pem", old_host.certificate + old_host.key);
  host_.write(
      data + "/credentials/kubelet.config",
      kubeconfig_text(api.server().url(), "client-certificate: pair.pem, client-key: pair.pem"));
  add_process("900", "kubelite", "kubelite --kubelet-args-file=/" + data + "/args/kubelet");
  start({});
  ASSERT_TRUE(eventually([&] { return !api.server().requests("/nodes").empty(); }));
  EXPECT_EQ(daemon_->status()["node"].text(), "edge");
  EXPECT_TRUE(api.server().requests("old-host").empty());
}

TEST_F(LiveDiscovery, FilesThatBreakKeepTheirLastGoodMeaningThroughAReload) {
  const std::string containerd = cni_table("/etc/cni/net.d", "/usr/lib/cni");
  host_.remove("etc/cni");
  add_cni("ptp", "/etc/cni/net.d", "/usr/lib/cni");
  host_.write("etc/containerd/config.toml", containerd);
  host_.write("var/lib/kubelet/config.yaml", "evictionHard:\n  memory.available: 222Mi\n");
  start(local());
  ASSERT_TRUE(network_becomes("False"));

  host_.write("etc/containerd/config.toml", containerd + "SystemdCgroup = True\n");
  host_.write("var/lib/kubelet/config.yaml", "evictionHard:\n\tmemory.available: 222Mi\n");
  daemon_->process().signal(SIGHUP);
  ASSERT_TRUE(logs("reloaded the settings"));
  EXPECT_TRUE(network_is_never_raised());
  EXPECT_EQ(network()["status"].text(), "False");
  EXPECT_EQ(memory_threshold(), Json(mebibytes(222)));
  EXPECT_EQ(daemon_->status()["warnings"].items().size(), 2U);
  EXPECT_TRUE(daemon_->logged("the last good values stay"));

  // With no memory of containerd's folders the network is unknown. The threshold is on record.
  daemon_->restart(SIGTERM);
  EXPECT_EQ(memory_threshold(), Json(mebibytes(222)));
  EXPECT_EQ(network()["status"].text(), "Unknown");

  host_.write("etc/containerd/config.toml", containerd);
  EXPECT_TRUE(network_becomes("False"));
}

TEST_F(LiveDiscovery, APodThatGetsItsAddressOverrulesTheProbe) {
  add_pod_addressed_at(wall_now() - 1h);
  host_.set_cni_plugin_present(false);
  start(local());
  ASSERT_TRUE(eventually([&] { return network_tainted(); }));

  add_pod_addressed_at(wall_now());
  EXPECT_TRUE(eventually([&] { return !network_tainted(); }));
  EXPECT_EQ(network()["status"].text(), "Unknown");
  const DoctorReport doctor(host_, local() + Arguments{"--runtime-dir", daemon_->runtime_dir()});
  EXPECT_TRUE(doctor.says("info cni: the probe has misread this node: pod default/web"))
      << doctor.text;

  ASSERT_TRUE(eventually(
      [&] { return folder_.read("node.yaml").find("CNIMisread") != std::string::npos; }));
  host_.write("etc/cni/net.d/renewed-token", "");
  daemon_->restart(SIGTERM);
  EXPECT_TRUE(holds_for([&] { return !network_tainted(); }, 6s));

  // The proof was against that finding alone.
  host_.write("etc/cni/net.d/00-first.conflist", "{");
  EXPECT_TRUE(eventually([&] { return network_tainted(); }));
}

TEST_F(LiveDiscovery, ARuntimeKeepsItsFoldersUntilItRestarts) {
  add_process("800", "containerd", "/usr/bin/containerd");
  host_.write("etc/containerd/config.toml", cni_table("/etc/cni/net.d", "/opt/cni/bin"));
  host_.write("opt/cni/other/README", "");
  const WallTime addressed_at = std::chrono::ceil<std::chrono::seconds>(wall_now());
  add_pod_addressed_at(addressed_at);
  ASSERT_TRUE(eventually([&] { return wall_now() > addressed_at + 100ms; }));
  start(local());
  ASSERT_TRUE(network_becomes("False"));

  host_.write("etc/containerd/config.toml", cni_table("/etc/cni/net.d", "/opt/cni/other"));
  EXPECT_TRUE(network_becomes("Unknown"));
  EXPECT_FALSE(daemon_->logged("NetworkUnavailable is True"));

  // The pod got its address from the old folder, and so proves nothing of the new one.
  host_.remove("proc/800");
  add_process("801", "containerd", "/usr/bin/containerd");
  EXPECT_TRUE(eventually([&] { return network_tainted(); }));
}

}  // namespace
}  // namespace barostat::testing
