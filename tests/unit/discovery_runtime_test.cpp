#include "tests/unit/discovery_fixture.h"

namespace barostat::config {
namespace {

class RuntimeDiscoveryTest : public DiscoveryTest {
 protected:
  // The CNI folders that come of containerd's config and of a drop-in.
  [[nodiscard]] std::string cni_folders(const std::string& config,
                                        const std::string& drop_in = "") const {
    host.write("etc/containerd/config.toml", config);
    host.write("etc/containerd/conf.d/1.toml", drop_in);
    const std::string folders = runtime_folders();
    return folders.substr(folders.find(' ') + 1);
  }

  const std::string imports = "imports = ['/etc/containerd/conf.d/*.toml']\n";
  const std::string cni_v2 = "[plugins.'io.containerd.grpc.v1.cri'.cni]\n";
  const std::string cni_v3 = "[plugins.'io.containerd.cri.v1.runtime'.cni]\n";
};

TEST_F(RuntimeDiscoveryTest, EachVersionOfTheConfigHasItsSection) {
  const std::string keys = "bin_dir = '/bin'\nconf_dir = '/net.d'\n";
  host.write("opt/cni/bin/bridge", "");
  EXPECT_EQ(cni_folders("[plugins.cri.cni]\n" + keys), "/net.d /bin");
  EXPECT_EQ(cni_folders("version = 2\n" + cni_v2 + keys), "/net.d /bin");
  EXPECT_EQ(cni_folders("version = 3\n" + cni_v3 + keys), "/net.d /bin");
  EXPECT_EQ(cni_folders("version = 4\n" + cni_v3 + keys), "/net.d /bin");
}

TEST_F(RuntimeDiscoveryTest, ImagefsIsTheFolderOfTheConfiguredSnapshotter) {
  const auto imagefs = [&](const std::string& config) {
    host.write("etc/containerd/config.toml", config);
    const std::string folders = runtime_folders();
    return folders.substr(0, folders.find(' '));
  };
  const std::string usual = "/var/lib/containerd/io.containerd.snapshotter.v1.";
  EXPECT_EQ(imagefs("version = 2\n"), "/var/lib/containerd?");
  host.write(usual + "overlayfs/metadata.db", "");
  host.write(usual + "zfs/metadata.db", "");
  EXPECT_EQ(imagefs("version = 2\n"), usual + "overlayfs?");
  EXPECT_EQ(
      imagefs("version = 2\n[plugins.'io.containerd.grpc.v1.cri'.containerd]\nsnapshotter = 'zfs'"),
      usual + "zfs?");
  const std::string moved = "[plugins.'io.containerd.snapshotter.v1.overlayfs']\nroot_path = ";
  EXPECT_EQ(imagefs("version = 2\n" + moved + "'/ssd'"), "/ssd");
  EXPECT_EQ(imagefs("version = 2\n" + moved + "''"), usual + "overlayfs?");
  EXPECT_EQ(imagefs("version = 3\n[plugins.'io.containerd.cri.v1.images']\nsnapshotter = 'stargz'\n"
                    "[proxy_plugins.stargz.exports]\nroot = '/stargz'\n" +
                    moved + "'/ssd'"),
            "/stargz");
}

TEST_F(RuntimeDiscoveryTest, BinDirBeatsTheDefaultListThatADumpedConfigHas) {
  const std::string dumped = "version = 3\n" + cni_v3 + "bin_dirs = ['/opt/cni/bin']\n";
  EXPECT_EQ(cni_folders(dumped + "bin_dir = ''"), "/etc/cni/net.d? /opt/cni/bin");
  EXPECT_EQ(cni_folders(dumped + "bin_dir = '/usr/lib/cni'"), "/etc/cni/net.d? /usr/lib/cni");
}

// From 2.2 `containerd config default` prints this import, but only a file's own are followed.
TEST_F(RuntimeDiscoveryTest, DropInsCountOnlyIfTheConfigImportsThem) {
  const std::string drop_in = cni_v3 + "bin_dirs = ['/b']";
  const std::string config = "version = 3\n" + cni_v3 + "bin_dirs = ['/a']";
  EXPECT_EQ(cni_folders(config, drop_in), "/etc/cni/net.d? /a");
  EXPECT_EQ(cni_folders(imports + config, drop_in), "/etc/cni/net.d? /b");
}

TEST_F(RuntimeDiscoveryTest, ASectionOfAnotherVersionMayOrMayNotCount) {
  add_cni("bridge", "/etc/cni/net.d", "/opt/cni/bin");
  // containerd 1 ignores it, and 2 does not.
  EXPECT_EQ(cni_folders(cni_v2 + "bin_dir = '/a'\nconf_dir = '/net.d'"),
            "/etc/cni/net.d? /a /opt/cni/bin?");
  EXPECT_EQ(network(), "ready");
  // containerd 2.2 ignores it, and 2.3 does not.
  EXPECT_EQ(cni_folders("version = 3\n" + cni_v2 + "bin_dir = '/a'"),
            "/etc/cni/net.d? /a /opt/cni/bin?");
}

TEST_F(RuntimeDiscoveryTest, AnImportMayUndoTheConfDirOfAnOldConfig) {
  const std::string config = imports + "version = 2\n" + cni_v2 + "conf_dir = '/net.d'";
  const std::string drop_in = cni_v2 + "bin_dir = '/b'";
  add_cni("bridge", "/etc/cni/net.d", "/b");
  EXPECT_EQ(cni_folders(config, drop_in), "/etc/cni/net.d? /b");
  add_cni("bridge", "/net.d", "/b");
  EXPECT_EQ(cni_folders(config, drop_in), "/net.d? /b");
}

TEST_F(RuntimeDiscoveryTest, K0sOnItsOwnContainerdAndOnTheSystems) {
  add_system_containerd();
  add_process("700", "k0s", "/usr/local/bin/k0s worker");
  host.write("etc/k0s/containerd.toml", "version = 3\nroot = '/overruled'\n");
  host.write("run/k0s/kubelet/config.yaml",
             "containerRuntimeEndpoint: unix:///run/k0s/containerd.sock");
  EXPECT_EQ(runtime_folders(), "/var/lib/k0s/containerd /etc/cni/net.d? /opt/cni/bin?");

  host.remove("run/k0s/kubelet/config.yaml");
  add_process("700", "k0s",
              "k0s worker --cri-socket=remote:unix:///run/containerd/containerd.sock");
  EXPECT_EQ(runtime_folders(), "/var/lib/containerd? /etc/cni/net.d /usr/lib/cni");

  add_process("700", "k0s", "k0s worker --cri-socket=remote:unix:///var/run/k0s/containerd.sock");
  EXPECT_EQ(runtime_folders(), "/var/lib/k0s/containerd /etc/cni/net.d? /opt/cni/bin?");
}

TEST_F(RuntimeDiscoveryTest, CriosFlagsBeatItsConfig) {
  add_process("800", "kubelet", "kubelet --container-runtime-endpoint=/run/crio/crio.sock");
  add_process("300", "crio", "crio --config /crio.conf --cni-plugin-dir=/a --cni-plugin-dir /b");
  host.write("crio.conf", "[crio.network]\nnetwork_dir = '/net.d'\nplugin_dirs = ['/overruled']");
  EXPECT_EQ(runtime_folders(), "/var/lib/containers/storage? /net.d /a /b");
}

TEST_F(RuntimeDiscoveryTest, CriDockerdHasItsFoldersInFlags) {
  add_process("800", "kubelet",
              "kubelet --container-runtime-endpoint=unix:///run/cri-dockerd.sock");
  host.write("etc/systemd/system/cri-docker.service",
             "[Service]\nExecStart=/usr/bin/cri-dockerd --container-runtime-endpoint fd:// "
             "--cni-bin-dir=/usr/lib/cni,/b --cni-conf-dir=/net.d\n");
  host.write("lib/systemd/system/docker.service",
             "[Service]\nExecStart=/usr/bin/dockerd -H fd:// --data-root /docker\n");
  EXPECT_EQ(runtime_folders(), "/docker /net.d /usr/lib/cni /b");
}

TEST_F(RuntimeDiscoveryTest, OfSeveralContainerdsTheOneAtTheEndpointCounts) {
  add_process("100", "containerd", "containerd --address /run/build/c.sock --root /build");
  add_process("200", "containerd", "containerd --root /images");
  add_process("800", "kubelet", "kubelet");
  EXPECT_EQ(load().host.imagefs.path, host.path("images"));
  add_process("800", "kubelet", "kubelet --container-runtime-endpoint=unix:///run/build/c.sock");
  EXPECT_EQ(load().host.imagefs.path, host.path("build"));
}

TEST_F(RuntimeDiscoveryTest, APassingCommandIsNotTheNode) {
  add_process("100", "k0s", "k0s status");
  add_process("800", "kubelet", "kubelet");
  EXPECT_EQ(load().distribution, "kubeadm");
  add_process("700", "k0s", "k0s worker --data-dir /k0s");
  EXPECT_EQ(credential(), "/k0s/kubelet.conf");
}

}  // namespace
}  // namespace barostat::config
