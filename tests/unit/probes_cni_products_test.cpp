#include <gtest/gtest.h>

#include "agent/base/text.h"
#include "probes/cni.h"
#include "tests/support/temp_dir.h"

namespace barostat::probes {
namespace {

// The file that each product writes, less the keys for logs, MTU and routes.
struct CniProduct {
  const char* name;
  const char* file;
  const char* config;
  const char* binaries;  // all that it needs on the host
};

constexpr CniProduct kCniProducts[] = {
    {"Calico", "10-calico.conflist",
     R"({"name": "k8s-pod-network", "cniVersion": "1.0.0", "plugins": [
         {"type": "calico", "datastore_type": "kubernetes", "ipam": {"type": "calico-ipam"},
          "policy": {"type": "k8s"}},
         {"type": "portmap", "snat": true, "capabilities": {"portMappings": true}}]})",
     "calico calico-ipam portmap"},
    {"Canal", "10-canal.conflist",
     R"({"name": "k8s-pod-network", "cniVersion": "1.0.0", "plugins": [
         {"type": "calico", "datastore_type": "kubernetes",
          "ipam": {"type": "host-local", "subnet": "usePodCidr"}, "policy": {"type": "k8s"}},
         {"type": "portmap", "snat": true, "capabilities": {"portMappings": true}}]})",
     "calico host-local portmap"},
    {"Cilium", "05-cilium.conflist",
     R"({"name": "cilium", "cniVersion": "0.3.1", "plugins": [
         {"type": "cilium-cni", "enable-debug": false}]})",
     "cilium-cni"},
    {"flannel", "10-flannel.conflist",
     R"({"name": "cbr0", "cniVersion": "0.3.1", "plugins": [
         {"type": "flannel", "delegate": {"hairpinMode": true, "isDefaultGateway": true}},
         {"type": "portmap", "capabilities": {"portMappings": true}}]})",
     "flannel bridge host-local portmap"},
    {"AWS VPC CNI", "10-aws.conflist",
     R"({"name": "aws-cni", "cniVersion": "0.4.0", "disableCheck": true, "plugins": [
         {"name": "aws-cni", "type": "aws-cni", "vethPrefix": "eni"},
         {"name": "egress-cni", "type": "egress-cni", "enabled": "false",
          "ipam": {"type": "host-local", "ranges": [[{"subnet": "fd00::ac:00/118"}]],
                   "dataDir": "/run/cni/v4pd/egress-v6-ipam"}},
         {"type": "portmap", "snat": true, "capabilities": {"portMappings": true}}]})",
     "aws-cni egress-cni portmap"},
    {"Azure CNI with its node service", "10-azure.conflist",
     R"({"name": "azure", "cniVersion": "0.3.0", "plugins": [
         {"type": "azure-vnet", "mode": "transparent",
          "ipam": {"type": "azure-cns", "mode": "overlay"}},
         {"type": "portmap", "snat": true, "capabilities": {"portMappings": true}}]})",
     "azure-vnet portmap"},
    {"Azure CNI on its own", "10-azure.conflist",
     R"({"name": "azure", "cniVersion": "0.3.0", "plugins": [
         {"type": "azure-vnet", "mode": "transparent", "ipam": {"type": "azure-vnet-ipam"}},
         {"type": "portmap", "snat": true, "capabilities": {"portMappings": true}}]})",
     "azure-vnet azure-vnet-ipam portmap"},
    {"GKE", "10-gke-ptp.conflist",
     R"({"name": "gke-pod-network", "cniVersion": "0.3.1", "plugins": [
         {"type": "ptp", "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.8.1.0/24"}]]}},
         {"type": "portmap", "capabilities": {"portMappings": true}}]})",
     "ptp host-local portmap"},
    {"Antrea", "10-antrea.conflist",
     R"({"name": "antrea", "cniVersion": "0.3.0", "plugins": [
         {"type": "antrea", "ipam": {"type": "host-local"}},
         {"type": "portmap", "capabilities": {"portMappings": true}},
         {"type": "bandwidth", "capabilities": {"bandwidth": true}}]})",
     "antrea portmap bandwidth"},
    {"Kube-OVN", "01-kube-ovn.conflist",
     R"({"name": "kube-ovn", "cniVersion": "0.3.1", "plugins": [
         {"type": "kube-ovn", "server_socket": "/run/openvswitch/kube-ovn-daemon.sock"},
         {"type": "portmap", "capabilities": {"portMappings": true}}]})",
     "kube-ovn portmap"},
    {"OVN-Kubernetes", "10-ovn-kubernetes.conf",
     R"({"name": "ovn-kubernetes", "cniVersion": "0.4.0", "type": "ovn-k8s-cni-overlay",
         "ipam": {}, "dns": {}})",
     "ovn-k8s-cni-overlay"},
    {"kube-router", "10-kuberouter.conflist",
     R"({"name": "mynet", "cniVersion": "0.3.0", "plugins": [
         {"name": "kubernetes", "type": "bridge", "bridge": "kube-bridge",
          "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.244.1.0/24"}]]}}]})",
     "bridge host-local"},
    {"Weave Net", "10-weave.conflist",
     R"({"name": "weave", "cniVersion": "0.3.0", "plugins": [
         {"name": "weave", "type": "weave-net", "hairpinMode": true},
         {"type": "portmap", "snat": true, "capabilities": {"portMappings": true}}]})",
     "weave-net portmap"},
    {"kindnet", "10-kindnet.conflist",
     R"({"name": "kindnet", "cniVersion": "0.3.1", "plugins": [
         {"type": "ptp", "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam-state",
                                  "ranges": [[{"subnet": "10.244.0.0/24"}]]}},
         {"type": "portmap", "capabilities": {"portMappings": true}}]})",
     "ptp host-local portmap"},
    {"Multus, thick", "00-multus.conf",
     R"({"name": "multus-cni-network", "cniVersion": "0.3.1", "type": "multus-shim",
         "clusterNetwork": "/host/etc/cni/net.d/10-calico.conflist"})",
     "multus-shim"},
    // These two are made up.
    {"flannel with another delegate", "10-flannel.conf",
     R"({"name": "n", "type": "flannel", "delegate": {"type": "ipvlan"}, "ipam": {"type": "dhcp"}})",
     "flannel ipvlan dhcp"},
    {"an unknown plugin", "10-new.conf", R"({"name": "n", "type": "new", "ipam": {"type": "own"}})",
     "new"},
};

TEST(CniProducts, EachIsReadyWithItsOwnBinariesAndNotWithOneGone) {
  for (const CniProduct& product : kCniProducts) {
    for (const Runtime runtime : {Runtime::Containerd, Runtime::Crio}) {
      SCOPED_TRACE(product.name);
      const testing::TempDir host;
      const HostLayout layout{.root = host.path(),
                              .runtime = runtime,
                              .cni_conf_dir = {host.path("net.d")},
                              .cni_bin_dirs = {{host.path("bin")}}};
      host.write(std::string("net.d/") + product.file, product.config);
      host.write("run/flannel/subnet.env", "FLANNEL_SUBNET=10.244.1.1/24\n");
      const auto binaries = split_words(product.binaries);
      for (const auto binary : binaries) host.write("bin/" + std::string(binary), "", 0755);
      EXPECT_TRUE(read_cni(layout)->ready) << read_cni(layout)->message;

      for (const auto binary : binaries) {
        host.remove("bin/" + std::string(binary));
        const CniSample sample = *read_cni(layout);
        EXPECT_EQ(sample.reason, "CNIPluginMissing") << binary;
        EXPECT_NE(sample.message.find(in_quotes(binary)), std::string::npos) << sample.message;
        host.write("bin/" + std::string(binary), "", 0755);
      }
    }
  }
}

}  // namespace
}  // namespace barostat::probes
