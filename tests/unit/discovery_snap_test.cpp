#include "tests/unit/discovery_fixture.h"

namespace barostat::config {
namespace {

class SnapDiscoveryTest : public DiscoveryTest {
 protected:
  // `written_by` is the revision that last filled in containerd's template.
  void install_microk8s(const std::string& revision, const std::string& written_by) const {
    const std::string data = microk8s + "/" + revision;
    add_link(microk8s + "/current", revision);
    add_process(
        "900", "kubelite",
        "/snap/microk8s/" + revision + "/kubelite --kubelet-args-file=" + data + "/args/kubelet");
    host.write(data + "/credentials/kubelet.config", "");
    host.write(data + "/args/kubelet", R"(--kubeconfig=${SNAP_DATA}/credentials/kubelet.config
--root-dir=${SNAP_COMMON}/var/lib/kubelet
--eviction-hard="memory.available<100Mi,nodefs.available<1Gi,imagefs.available<1Gi"
--container-runtime-endpoint=${SNAP_COMMON}/run/containerd.sock
)");
    host.write(data + "/args/containerd", R"(--config ${SNAP_DATA}/args/containerd.toml
--root ${SNAP_COMMON}/var/lib/containerd
--address ${SNAP_COMMON}/run/containerd.sock
)");
    const std::string named = microk8s + "/" + written_by;
    host.write(data + "/args/containerd.toml",
               "version = 2\n[plugins.'io.containerd.grpc.v1.cri'.cni]\nbin_dir = '" + named +
                   "/opt/cni/bin'\nconf_dir = '" + named + "/args/cni-network'\n");
    add_cni("bridge", data + "/args/cni-network", data + "/opt/cni/bin");
  }

  // `base` is its containerd-base-dir.
  void bootstrap_k8s_snap(const std::string& base) const {
    const std::string address = "\"" + base + "/run/containerd/containerd.sock\"\n";
    host.write("etc/kubernetes/kubelet.conf", "");
    host.write("var/snap/k8s/common/args/kubelet", "--container-runtime-endpoint=" + address + R"(
--eviction-hard="memory.available<100Mi,nodefs.available<1Gi,imagefs.available<1Gi"
--hostname-override="edge-2"
--kubeconfig="/etc/kubernetes/kubelet.conf"
--root-dir="/var/lib/kubelet"
)");
    host.write("var/snap/k8s/common/args/containerd",
               "--address=" + address + "--config=\"" + base + "/etc/containerd/config.toml\"\n" +
                   "--root=\"" + base + "/var/lib/containerd\"\n");
    host.write(base + "/etc/containerd/config.toml",
               "imports = ['" + base + "/etc/containerd/conf.d/*.toml']\nversion = 2\n" +
                   "[plugins.'io.containerd.grpc.v1.cri'.cni]\n"
                   "bin_dir = '/opt/cni/bin'\nconf_dir = '/etc/cni/net.d'\n");
  }

  const std::string microk8s = "/var/snap/microk8s";
};

TEST_F(SnapDiscoveryTest, ARevisionThatIsGoneMeansTheCurrentOne) {
  install_microk8s("8003", "8001");
  EXPECT_EQ(runtime_folders(), microk8s + "/common/var/lib/containerd " + microk8s +
                                   "/current/args/cni-network " + microk8s +
                                   "/current/opt/cni/bin");
  EXPECT_EQ(network(), "ready");

  host.remove(microk8s + "/8003/opt/cni/bin/bridge");
  EXPECT_EQ(network(), "CNIPluginMissing");
}

TEST_F(SnapDiscoveryTest, SoDoesOneInAFlagOrOfALocalBuild) {
  install_microk8s("x3", "x1");
  host.write(microk8s + "/x3/args/kubelet",
             "--kubeconfig=/var/snap/microk8s/x1/credentials/kubelet.config --root-dir=/snap/k/1a");
  EXPECT_EQ(credential(), microk8s + "/current/credentials/kubelet.config");
  EXPECT_EQ(load().host.nodefs.path, host.path("snap/k/1a"));
  EXPECT_EQ(network(), "ready");
}

TEST_F(SnapDiscoveryTest, OnlyANameThatWasGivenIsTheKubelets) {
  install_microk8s("8001", "8001");
  host.write("etc/hostname", "old-host\n");
  EXPECT_EQ(load().kubelet_node_name, "");
  host.write(microk8s + "/8001/args/kubelet", "--hostname-override=Edge-1\n");
  EXPECT_EQ(load().kubelet_node_name, "edge-1");
}

TEST_F(SnapDiscoveryTest, MicroK8sOnTheSystemsContainerd) {
  install_microk8s("8001", "8001");
  add_system_containerd();
  host.write(microk8s + "/8001/args/kubelet",
             "--container-runtime-endpoint=unix:///run/containerd/containerd.sock\n");
  EXPECT_EQ(runtime_folders(), "/var/lib/containerd? /etc/cni/net.d /usr/lib/cni");
}

TEST_F(SnapDiscoveryTest, TheK8sSnapBeforeItsKubeletStarts) {
  const std::string leftover =
      host.write("var/lib/kubelet/config.yaml", "kind: KubeletConfiguration");
  std::filesystem::last_write_time(leftover, std::filesystem::last_write_time(leftover) - 1h);
  bootstrap_k8s_snap("");
  EXPECT_EQ(layout(),
            "k8s-snap /etc/kubernetes/kubelet.conf /var/lib/kubelet /var/lib/containerd "
            "/etc/cni/net.d /opt/cni/bin");
  EXPECT_EQ(hard(load(), Signal::NodefsAvailable), "1073741824 kubelet");
  EXPECT_EQ(load().fallback_node_name, "edge-2");
}

TEST_F(SnapDiscoveryTest, TheK8sSnapBesideTheSystemsContainerd) {
  bootstrap_k8s_snap("/opt/k8s");
  add_system_containerd();
  add_process("300", "containerd", "/usr/bin/containerd");
  add_process("900", "kubelet",
              "/snap/k8s/3120/bin/kubelet --kubeconfig=/etc/kubernetes/kubelet.conf "
              "--container-runtime-endpoint=/opt/k8s/run/containerd/containerd.sock");
  EXPECT_EQ(load().distribution, "k8s-snap");
  EXPECT_EQ(runtime_folders(), "/opt/k8s/var/lib/containerd /etc/cni/net.d /opt/cni/bin");

  // The two share the credential's path, so only the program tells them apart.
  add_process("900", "kubelet", "/usr/bin/kubelet --kubeconfig=/etc/kubernetes/kubelet.conf");
  EXPECT_EQ(load().distribution, "kubeadm");
}

}  // namespace
}  // namespace barostat::config
