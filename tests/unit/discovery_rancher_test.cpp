#include "tests/unit/discovery_fixture.h"

namespace barostat::config {
namespace {

class RancherDiscoveryTest : public DiscoveryTest {
 protected:
  // As the install script writes it.
  void add_k3s_unit(const std::string& name, const std::vector<std::string>& arguments) const {
    const std::string path = "/etc/systemd/system/" + name + ".service";
    std::string text =
        "[Service]\nType=notify\nEnvironmentFile=-/etc/default/%N\n"
        "EnvironmentFile=-/etc/sysconfig/%N\nEnvironmentFile=-" +
        path + ".env\nExecStartPre=-/sbin/modprobe overlay\nExecStart=/usr/local/bin/k3s \\\n";
    for (const auto& argument : arguments) text += "\t'" + argument + "' \\\n";
    host.write(path, text + "\n");
    host.write(path + ".env", "");
  }

  // k3s overwrites its arguments with one padded word.
  void run_k3s(const std::string& role) const {
    host.write("proc/700/comm", "k3s-" + role + "\n");
    host.write("proc/700/cmdline", "/usr/local/bin/k3s " + role + std::string(40, '\0'));
  }

  void generate_containerd_config(const std::string& cni_table) const {
    host.write(data + "/agent/etc/containerd/config.toml",
               "version = 3\nroot = '" + data + "/agent/containerd'\n" +
                   "[plugins.'io.containerd.cri.v1.runtime']\nenable_selinux = false\n" +
                   cni_table);
  }

  void start_k3s_with_flannel() const {
    add_k3s_unit("k3s", {"server"});
    run_k3s("server");
    host.write(data + "/agent/kubelet.kubeconfig", "");
    generate_containerd_config("[plugins.'io.containerd.cri.v1.runtime'.cni]\nbin_dirs = ['" +
                               data + "/data/cni']\nconf_dir = '" + data +
                               "/agent/etc/cni/net.d'\n");
    add_cni("bridge", data + "/agent/etc/cni/net.d", data + "/data/cni");
  }

  // The tarball brings the units of both roles.
  void unpack_rke2() const {
    for (const std::string role : {"agent", "server"}) {
      host.write("usr/local/lib/systemd/system/rke2-" + role + ".service",
                 "[Service]\nEnvironmentFile=-/etc/default/%N\nEnvironmentFile=-/etc/sysconfig/%N\n"
                 "EnvironmentFile=-/usr/local/lib/systemd/system/%N.env\n"
                 "ExecStart=/usr/local/bin/rke2 " +
                     role + "\n");
      host.write("usr/local/lib/systemd/system/rke2-" + role + ".env", "HOME=/root\n");
      host.write("etc/default/rke2-" + role, "RKE2_DATA_DIR=/" + role + "\n");
    }
  }

  const std::string data = "/var/lib/rancher/k3s";
};

TEST_F(RancherDiscoveryTest, TakesSettingsFromTheUnitsEnvironment) {
  add_k3s_unit("k3s-agent", {"agent"});
  run_k3s("agent");
  host.write("etc/systemd/system/k3s-agent.service.env", "K3S_DATA_DIR='/mnt/k3s'\n");
  host.write("etc/default/k3s-agent", "K3S_NODE_NAME=pi-3\nK3S_DATA_DIR=/earlier\n");
  EXPECT_EQ(credential(), "/mnt/k3s/agent/kubelet.kubeconfig");
  EXPECT_EQ(load().fallback_node_name, "pi-3");
}

TEST_F(RancherDiscoveryTest, FollowsAnEnvironmentFileAndDoubtsAUnitThatCannotBeRead) {
  start_k3s_with_flannel();
  EXPECT_TRUE(load().footprint.paths.contains(host.path("etc/default/k3s")));

  host.write("etc/systemd/system/k3s.service", std::string(8 << 20, '#'));
  EXPECT_EQ(load().warnings.size(), 1U);
  EXPECT_EQ(network(), "unknown");
}

TEST_F(RancherDiscoveryTest, AFlagBeatsTheConfigWhichBeatsTheEnvironment) {
  add_k3s_unit("k3s", {"server", "-node-name", "by-flag", "--config", "/unused.yaml"});
  run_k3s("server");
  host.write("etc/systemd/system/k3s.service.env",
             "K3S_DATA_DIR=/by-env\nK3S_NODE_NAME=by-env\nK3S_CONFIG_FILE=/srv/k3s.yaml\n");
  host.write("unused.yaml", "data-dir: /wrong");
  host.write("srv/k3s.yaml", "data-dir: /earlier\nnode-name: by-config\n");
  host.write("srv/k3s.yaml.d/a.YML", "data-dir: /by-config");
  host.write("srv/k3s.yaml.d/b.yaml.old.xml", "data-dir: /wrong");
  EXPECT_EQ(credential(), "/by-config/agent/kubelet.kubeconfig");
  EXPECT_EQ(load().fallback_node_name, "by-flag");
}

TEST_F(RancherDiscoveryTest, KubeletArgsOfTheUnitAndTheConfigBothApply) {
  add_k3s_unit("k3s", {"server", "--kubelet-arg=max-pods=200", "--kubelet-arg", "root-dir=/k"});
  run_k3s("server");
  host.write("etc/rancher/k3s/config.yaml",
             "kubelet-arg:\n- eviction-hard=memory.available<300\n- root-dir=/earlier\n");
  EXPECT_EQ(hard(load(), Signal::MemoryAvailable), "300 kubelet");
  EXPECT_EQ(load().host.nodefs.path, host.path("k"));
}

TEST_F(RancherDiscoveryTest, ARepeatedKubeletArgReachesTheKubeletEachTime) {
  host.write("etc/rancher/k3s/config.yaml",
             "kubelet-arg:\n- eviction-hard=memory.available<300\n"
             "- eviction-hard=pid.available<7\n- eviction-hard+=nodefs.available<8\n"
             "- eviction-hard-=pid.available<1,imagefs.available<9\n");
  const Settings settings = load();
  EXPECT_EQ(hard(settings, Signal::MemoryAvailable), "300 kubelet");
  EXPECT_EQ(hard(settings, Signal::PidAvailable), "7 kubelet");
  EXPECT_EQ(hard(settings, Signal::NodefsAvailable), "8 kubelet");
  EXPECT_EQ(hard(settings, Signal::ImagefsAvailable), "9 kubelet");
}

TEST_F(RancherDiscoveryTest, TheKubeletReadsTheCopyOfAUsersConfig) {
  host.write("etc/rancher/k3s/config.yaml", "kubelet-arg: config=/my.yaml");
  host.write("my.yaml", "evictionHard: {pid.available: 1, memory.available: 1}");
  const std::string drop_ins = data + "/agent/etc/kubelet.conf.d/";
  host.write(drop_ins + "10-cli-config.conf",
             "evictionHard: {pid.available: 2, memory.available: 2}");
  host.write(drop_ins + "99-site.conf", "evictionHard: {memory.available: 3}");
  EXPECT_EQ(hard(load(), Signal::PidAvailable), "2 kubelet");
  EXPECT_EQ(hard(load(), Signal::MemoryAvailable), "3 kubelet");
}

TEST_F(RancherDiscoveryTest, FindsAUnitOfAnyNameButOnlyOneThatRunsANode) {
  add_k3s_unit("k3s-backup", {"etcd-snapshot", "save", "-d", "/wrong"});
  add_k3s_unit("k3s-edge", {"server", "-d", "/edge"});
  run_k3s("server");
  EXPECT_EQ(credential(), "/edge/agent/kubelet.kubeconfig");
}

TEST_F(RancherDiscoveryTest, Rke2TakesTheUnitThatRunsElseTheOneThatIsEnabled) {
  unpack_rke2();
  host.write("etc/rancher/rke2/config.yaml", "token: secret\n");
  add_link("etc/systemd/system/multi-user.target.wants/rke2-server.service",
           "/usr/local/lib/systemd/system/rke2-server.service");
  EXPECT_EQ(credential(), "/server/agent/kubelet.kubeconfig");
  add_process("700", "rke2", "/usr/local/bin/rke2 agent");
  EXPECT_EQ(credential(), "/agent/agent/kubelet.kubeconfig");
}

TEST_F(RancherDiscoveryTest, TheNodeIdIsPartOfTheName) {
  add_k3s_unit("k3s-agent", {"agent", "--with-node-id", "--node-name", "pi"});
  run_k3s("agent");
  EXPECT_EQ(load().kubelet_node_name, "");
  host.write("etc/rancher/node/id", "5f3a9c01\n");
  EXPECT_EQ(load().fallback_node_name, "pi-5f3a9c01");
}

TEST_F(RancherDiscoveryTest, AnotherRuntimesEndpointBringsItsFolders) {
  start_k3s_with_flannel();
  add_system_containerd();
  add_cni("ptp", "/etc/cni/net.d", "/usr/lib/cni");
  EXPECT_EQ(runtime_folders(),
            data + "/agent/containerd " + data + "/agent/etc/cni/net.d " + data + "/data/cni");

  add_k3s_unit("k3s",
               {"server", "--container-runtime-endpoint", "/run/containerd/containerd.sock"});
  EXPECT_EQ(runtime_folders(), "/var/lib/containerd? /etc/cni/net.d /usr/lib/cni");
  EXPECT_EQ(network(), "ready");

  add_k3s_unit("k3s", {"server", "--container-runtime-endpoint=unix:///var/run/crio/crio.sock"});
  EXPECT_EQ(runtime_folders(), "/var/lib/containers/storage? /etc/cni/net.d? /opt/cni/bin?");
}

TEST_F(RancherDiscoveryTest, WithDockerTheEndpointIsDockersAndTheFoldersAreK3ss) {
  start_k3s_with_flannel();
  host.write("etc/rancher/k3s/config.yaml",
             "docker: true\ncontainer-runtime-endpoint: /run/docker.sock\n");
  host.write("etc/docker/daemon.json", R"({"data-root": "/docker"})");
  EXPECT_EQ(runtime_folders(), "/docker " + data + "/agent/etc/cni/net.d? " + data + "/data/cni?");

  host.remove(data + "/agent/etc/cni/net.d/10-bridge.conflist");
  add_cni("cilium-cni", "/etc/cni/net.d", "/opt/cni/bin");
  EXPECT_EQ(network(), "ready");
}

TEST_F(RancherDiscoveryTest, AMoveFromFlannelToCiliumLeavesFlannelsFoldersBehind) {
  start_k3s_with_flannel();
  EXPECT_EQ(network(), "ready");

  host.write("etc/rancher/k3s/config.yaml", "flannel-backend: none\n");
  generate_containerd_config("");
  host.remove(data + "/agent/etc/cni/net.d/10-bridge.conflist");
  EXPECT_EQ(network(), "unknown");

  add_cni("cilium-cni", "/etc/cni/net.d", "/opt/cni/bin");
  EXPECT_EQ(runtime_folders(), data + "/agent/containerd /etc/cni/net.d? /opt/cni/bin?");
  EXPECT_EQ(network(), "ready");
}

}  // namespace
}  // namespace barostat::config
