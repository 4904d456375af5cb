#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/discovery_fixture.h"

namespace barostat::config {
namespace {

TEST_F(DiscoveryTest, ANodeThatHasNotJoinedWaitsForAnyCredential) {
  host.write("etc/hostname", "Edge-01.Example.test\n");
  EXPECT_EQ(layout(),
            "none /etc/kubernetes/kubelet.conf /var/lib/kubelet? /var/lib/containerd? "
            "/etc/cni/net.d? /opt/cni/bin?");
  EXPECT_EQ(load().kubeconfig_candidates.size(), 5U);
  EXPECT_EQ(load().fallback_node_name, "edge-01.example.test");
  EXPECT_FALSE(load().kubelet_guards);

  const std::string credential = host.write("var/lib/k0s/kubelet.conf", "");
  EXPECT_EQ(load().kubeconfig_candidates, std::vector{credential});
}

TEST_F(DiscoveryTest, KubeadmByItsRunningKubelet) {
  add_process("812", "kubelet",
              "/usr/bin/kubelet --config /srv/k.yaml --kubeconfig=/srv/k.conf --root-dir=/data/k "
              "--hostname-override=Edge-7 --eviction-hard memory.available<7");
  host.write("srv/k.yaml", "{cgroupRoot: /kubelet, podLogsDir: /data/logs}");
  host.write("var/lib/kubelet/kubeadm-flags.env", "KUBELET_KUBEADM_ARGS=--root-dir=/stale");
  host.write("etc/kubernetes/kubelet.conf.d/unused.conf", "evictionMaxPodGracePeriod: 9");
  host.write(
      "etc/containerd/config.toml",
      "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\"]\ncni.bin_dir = \"/usr/lib/cni\"\n");
  EXPECT_EQ(layout(),
            "kubeadm /srv/k.conf /data/k /var/lib/containerd? /etc/cni/net.d? /usr/lib/cni");
  const Settings settings = load();
  EXPECT_EQ(hard(settings, Signal::MemoryAvailable), "7 kubelet");
  EXPECT_FALSE(settings.eviction.max_soft_grace);
  EXPECT_EQ(settings.fallback_node_name, "edge-7");
  EXPECT_EQ(settings.host.cgroup_root, "/kubelet");
  EXPECT_EQ(settings.host.pod_logs_dir, host.path("data/logs"));
}

TEST_F(DiscoveryTest, KubeadmByItsUnitBeforeTheKubeletStarts) {
  host.write("usr/lib/systemd/system/kubelet.service", "[Service]\nExecStart=/usr/bin/kubelet\n");
  host.write("usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf",
             "[Service]\nEnvironment=\"A=--kubeconfig=/srv/k.conf --root-dir=/data/k\" \"B=x\"\n"
             "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\nEnvironmentFile=-/absent\n"
             "ExecStart=\nExecStart=/usr/bin/kubelet $A \\\n  $KUBELET_KUBEADM_ARGS $UNSET \\\n"
             "  --eviction-hard=pid.available<25%%\n");
  host.write(
      "var/lib/kubelet/kubeadm-flags.env",
      "KUBELET_KUBEADM_ARGS=\"--hostname-override=a --eviction-hard=nodefs.available<50%\"\n");
  EXPECT_EQ(layout(),
            "kubeadm /srv/k.conf /data/k /var/lib/containerd? /etc/cni/net.d? /opt/cni/bin?");
  EXPECT_EQ(hard(load(), Signal::NodefsAvailable), "500 kubelet");
  EXPECT_EQ(hard(load(), Signal::PidAvailable), "250 kubelet");
  EXPECT_EQ(load().fallback_node_name, "a");
}

TEST_F(DiscoveryTest, PassesOverLookAlikes) {
  for (const char* pid : {"1", "2", "3"}) add_process(pid, "kubelet", "kubelet --root-dir=/wrong");
  host.write("proc/1/status", "Uid:\t54321\t0\t0\t0\n");
  host.write("proc/2/status", "Uid:\t0\t0\t0\t0\nNSpid:\t2\t1\n");
  host.write("proc/3/cgroup", "0::/kubepods.slice/x\n");
  add_process("4", "less", "kubelet --root-dir=/wrong");
  add_process("5", "containerd",
              "containerd --root /wrong -c /var/run/docker/containerd/containerd.toml");
  add_process("6", "containerd", "containerd --root /images");
  add_process("7", "kubelet", "kubelet --root-dir=/right");
  host.write("proc/7/status", "Uid:\t0\t0\t0\t0\nNSpid:\t7\n");
  EXPECT_EQ(layout(),
            "kubeadm /etc/kubernetes/kubelet.conf /right /images /etc/cni/net.d? /opt/cni/bin?");
}

TEST_F(DiscoveryTest, K3sWithItsDefaults) {
  const std::string data = "/var/lib/rancher/k3s";
  host.write(data + "/agent/kubelet.kubeconfig", "");
  host.write(data + "/agent/etc/cni/net.d/10-flannel.conflist", "");
  host.write(data + "/data/cni/flannel", "");
  EXPECT_EQ(layout(), "k3s " + data + "/agent/kubelet.kubeconfig /var/lib/kubelet? " + data +
                          "/agent/containerd? " + data + "/agent/etc/cni/net.d? " + data +
                          "/data/cni?");
  const Settings settings = load();
  EXPECT_EQ(hard(settings, Signal::ImagefsAvailable), "50 kubelet");
  EXPECT_EQ(hard(settings, Signal::MemoryAvailable), "104857600 default");
  EXPECT_FALSE(settings.kubelet_guards.value()[Signal::MemoryAvailable]);
}

TEST_F(DiscoveryTest, K3sWithItsConfigDropInsAndUnit) {
  add_process("9", "k3s-agent", "k3s agent");
  host.write("etc/rancher/k3s/config.yaml",
             "data-dir: /k3s\nnode-name: old\nkubelet-arg: [root-dir=/wrong, config=/my.yaml]\n");
  host.write("etc/rancher/k3s/config.yaml.d/a.yaml", "kubelet-arg+: --root-dir=/data/k\n");
  host.write("etc/systemd/system/k3s-agent.service",
             "ExecStart=/usr/local/bin/k3s \\\n agent \\\n\t'--node-name' \\\n\t'pi-3' \\\n\n");
  host.write("k3s/agent/etc/kubelet.conf.d/00-k3s-defaults.conf",
             "evictionHard: {imagefs.available: 6%, nodefs.available: 5%}\n"
             "evictionPressureTransitionPeriod: 5m0s\n");
  host.write("my.yaml", "evictionHard: {nodefs.available: 7}");
  host.write("k3s/agent/etc/containerd/config.toml",
             "version = 3\nroot = '/k3s/c'\n[plugins.'io.containerd.cri.v1.runtime'.cni]\n"
             "bin_dirs = ['/k3s/bin', '/more']\nconf_dir = '/k3s/net.d'\n");
  EXPECT_EQ(layout(), "k3s /k3s/agent/kubelet.kubeconfig /data/k /k3s/c /k3s/net.d /k3s/bin /more");
  const Settings settings = load();
  EXPECT_EQ(settings.fallback_node_name, "pi-3");
  EXPECT_EQ(hard(settings, Signal::NodefsAvailable), "7 kubelet");
  EXPECT_EQ(settings.pressure.transition_period, 5min);
}

TEST_F(DiscoveryTest, Rke2) {
  const std::string agent = "/var/lib/rancher/rke2/agent";
  const std::string expected = "rke2 " + agent + "/kubelet.kubeconfig /var/lib/kubelet? " + agent +
                               "/containerd? /etc/cni/net.d? /opt/cni/bin?";
  host.write("etc/rancher/rke2/config.yaml", "kubelet-arg:\n- eviction-hard=memory.available<8\n");
  EXPECT_EQ(layout(), expected);
  EXPECT_EQ(hard(load(), Signal::MemoryAvailable), "8 kubelet");
  EXPECT_EQ(hard(load(), Signal::NodefsAvailable), "100 default");

  add_process("9", "kubelet", "kubelet --kubeconfig=" + agent + "/kubelet.kubeconfig");
  EXPECT_EQ(layout(), expected);
  EXPECT_EQ(hard(load(), Signal::NodefsAvailable), "50 kubelet");
}

TEST_F(DiscoveryTest, K0s) {
  host.write("etc/systemd/system/k0sworker.service",
             "ExecStart=/usr/local/bin/k0s worker --data-dir=/k0s "
             "\"--kubelet-extra-args=--v=2 --hostname-override=w1\"\n");
  host.write("k0s/kubelet.conf", "");
  host.write("run/k0s/kubelet/config.yaml", "evictionHard: {memory.available: 5}");
  host.write("etc/k0s/containerd.toml", "version = 2\nimports = ['/run/k0s/containerd-cri.toml']");
  host.write("run/k0s/containerd-cri.toml",
             "[plugins.'io.containerd.grpc.v1.cri'.cni]\nconf_dir = '/net.d'");
  EXPECT_EQ(layout(), "k0s /k0s/kubelet.conf /k0s/kubelet? /k0s/containerd /net.d /opt/cni/bin?");
  EXPECT_EQ(hard(load(), Signal::MemoryAvailable), "5 kubelet");
  EXPECT_EQ(load().fallback_node_name, "w1");
}

TEST_F(DiscoveryTest, MicroK8s) {
  const std::string snap = "/var/snap/microk8s";
  host.write(
      snap + "/current/args/kubelet",
      "--kubeconfig=${SNAP_DATA}/credentials/kubelet.config\n# --root-dir=/wrong\n"
      "--root-dir=${SNAP_COMMON}/k\n--eviction-hard=\"memory.available<9,nodefs.available<1Gi\"\n");
  host.write(snap + "/current/args/containerd", "--root ${SNAP_COMMON}/c\n");
  host.write(snap + "/current/args/cni-network/10-calico.conflist", "");
  EXPECT_EQ(layout(), "microk8s " + snap + "/current/credentials/kubelet.config " + snap +
                          "/common/k " + snap + "/common/c " + snap +
                          "/current/args/cni-network? " + snap + "/current/opt/cni/bin?");
  EXPECT_EQ(hard(load(), Signal::NodefsAvailable), "1073741824 kubelet");
}

TEST_F(DiscoveryTest, ALeftoverLosesToTheNewerOrRunningInstallation) {
  const timespec long_ago[2] = {{1, 0}, {1, 0}};
  const std::string leftover = host.write("etc/kubernetes/kubelet.conf", "");
  ASSERT_EQ(utimensat(AT_FDCWD, leftover.c_str(), long_ago, 0), 0);
  host.write("var/lib/rancher/k3s/agent/kubelet.kubeconfig", "");
  EXPECT_EQ(load().distribution, "k3s");
  add_process("9", "kubelet", "kubelet");
  EXPECT_EQ(load().distribution, "kubeadm");
}

TEST_F(DiscoveryTest, AnAbsoluteSymlinkStaysUnderTheHostRoot) {
  host.write("disk/kubelet/config.yaml", "evictionHard: {pid.available: 4}");
  host.write("disk/containerd/config.toml", "root = '/images'");
  host.write("var/lib/.keep", "");
  host.write("etc/.keep", "");
  ASSERT_EQ(symlink("/disk/kubelet", host.path("var/lib/kubelet").c_str()), 0);
  ASSERT_EQ(symlink("/disk/containerd", host.path("etc/containerd").c_str()), 0);
  EXPECT_EQ(hard(load(), Signal::PidAvailable), "4 kubelet");
  EXPECT_EQ(load().host.imagefs.path, host.path("images"));
}

TEST_F(DiscoveryTest, FollowsContainerdImports) {
  const std::string cri = "[plugins.'io.containerd.grpc.v1.cri'";
  host.write("etc/containerd/config.toml",
             "version = 2\nimports = ['conf.d/*.toml']\n" + cri + ".cni]\nbin_dir = '/a'");
  host.write(
      "etc/containerd/conf.d/1.toml",
      "imports = ['../config.toml.d/none', '/etc/containerd/config.toml']\nroot = '/images'\n" +
          cri + ".cni]\nbin_dir = '/b'");
  host.write("opt/cni/bin/bridge", "");
  EXPECT_TRUE(layout().ends_with(" /images /etc/cni/net.d? /b")) << layout();

  // containerd 1 would now fall back to its default folder, and containerd 2 would not.
  host.write("etc/containerd/conf.d/2.toml", cri + "]\nsandbox_image = 'pause'");
  EXPECT_TRUE(layout().ends_with(" /b /opt/cni/bin?")) << layout();

  const std::string broken = host.write("etc/containerd/conf.d/2.toml", "\npassword = hunter2");
  EXPECT_EQ(load().warnings,
            std::vector{broken + ":2: not valid TOML; what depends on it is unknown"});
}

TEST_F(DiscoveryTest, CrioByTheKubeletsEndpoint) {
  host.write("var/lib/kubelet/config.yaml", "containerRuntimeEndpoint: unix:///run/crio/crio.sock");
  host.write("etc/containerd/config.toml", "root = '/wrong'");
  host.write("etc/containers/storage.conf", "[storage]\ngraphroot = '/store'");
  host.write("etc/crio/crio.conf",
             "[crio.network]\nnetwork_dir = '/net.d'\nplugin_dirs = ['/old']");
  host.write("etc/crio/crio.conf.d/10.conf",
             "[crio.network]\nplugin_dirs = ['/a', '/b']\ncni_default_network = 'pods'");
  EXPECT_EQ(layout(), "kubeadm /etc/kubernetes/kubelet.conf /var/lib/kubelet? /store /net.d /a /b");
  EXPECT_EQ(load().host.runtime, probes::Runtime::Crio);
  EXPECT_EQ(load().host.cni_default_network, "pods");
}

}  // namespace
}  // namespace barostat::config
