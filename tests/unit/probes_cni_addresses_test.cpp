#include <fmt/core.h>
#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "probes/cni_addresses.h"
#include "tests/support/temp_dir.h"

namespace barostat::probes {
namespace {

std::string spell_address_use(const AddressUse& use) {
  return fmt::format("{}/{} of {}", use.used, use.capacity, use.subnets);
}

TEST(CniRanges, CountAsHostLocalHandsOut) {
  const struct {
    const char* ipam;
    const char* leases;
    const char* expected;  // the count, or a part of the error
  } cases[] = {
      {R"({"subnet": "10.1.0.0/24"})", "10.1.0.2 10.1.0.254 lock last_reserved_ip.0",
       "2/253 of 10.1.0.0/24"},
      {R"({"subnet": "10.1.0.0/24"})", "10.1.0.1 10.1.0.255 10.2.0.2 fd00::2 10",
       "0/253 of 10.1.0.0/24"},
      {R"({"Subnet": "10.1.0.0/30"})", "10.1.0.2", "1/1 of 10.1.0.0/30"},
      {R"({"subnet": "10.1.0.0/24", "gateway": "10.9.0.1"})", "10.1.0.1", "1/254 of 10.1.0.0/24"},
      {R"({"subnet": "10.1.0.0/16", "rangeStart": "10.1.0.250", "rangeEnd": "10.1.1.3"})",
       "10.1.0.249 10.1.0.255 10.1.1.3 10.1.1.4", "2/10 of 10.1.0.0/16"},
      {R"({"ranges": [[{"subnet": "10.1.0.0/30"}, {"subnet": "10.2.0.0/29"}]]})",
       "10.1.0.2 10.2.0.2", "2/6 of 10.1.0.0/30, 10.2.0.0/29"},
      {R"({"ranges": [[{"subnet": "fd00::/64"}], [{"subnet": "10.1.0.0/24"}]]})", "",
       "0/253 of 10.1.0.0/24"},
      {R"({"subnet": "10.1.0.0/24", "ranges": [[{"subnet": "fd00::/125"}]]})", "10.1.0.2 fd00::7",
       "1/6 of fd00::/125"},
      {R"({"subnet": "fd00::/64"})", "fd00::2", "1/9223372036854775807 of fd00::/64"},
      {R"({"subnet": "::/0"})", "", "0/9223372036854775807 of ::/0"},
      {R"({"subnet": "usePodCidr"})", "10.1.0.2", "podCIDR"},
      {R"({"ranges": [[{"subnet": "fd00::/112"}], [{"subnet": "usePodCidr"}]]})", "", "podCIDR"},
      {R"({})", "", "no range"},
      {R"({"ranges": [[]]})", "", "empty"},
      {R"({"subnet": "10.1.0.0/31"})", "", "no subnet"},
      {R"({"subnet": "10.1.0.0/-1"})", "", "no subnet"},
      {R"({"subnet": "10.1.0.0/24", "rangeEnd": "end"})", "", "no IP address"},
      {R"({"subnet": "10.1.0.0/24", "rangeEnd": "10.1.0.1"})", "", "no part"},
      {R"({"subnet": "10.1.0.0/24", "rangeStart": "10.2.0.1"})", "", "no part"},
  };
  for (const auto& [ipam, leases, expected] : cases) {
    const auto names = split_words(leases);
    const auto use = fullest_range_set(parse_json(ipam, "ipam").or_throw(),
                                       std::vector<std::string>(names.begin(), names.end()));
    if (use) {
      EXPECT_EQ(spell_address_use(*use), expected) << ipam;
    } else {
      EXPECT_NE(use.error().message.find(expected), std::string::npos) << ipam;
    }
  }
}

struct LeasingHost : testing::TempDir {
  explicit LeasingHost(std::string_view plugin) {
    for (const char* name : {"bin/antrea", "bin/bridge", "bin/flannel", "bin/host-local"}) {
      write(name, "", 0755);
    }
    configure(plugin);
  }

  void configure(std::string_view plugin) const {
    write("net.d/10.conflist", fmt::format(R"({{"name": "pods", "plugins": [{}]}})", plugin));
  }

  std::string count(Duration uptime = {}) {
    const HostLayout layout{
        .root = path(), .cni_conf_dir = {path("net.d")}, .cni_bin_dirs = {{path("bin")}}};
    const auto use = probe.read(path(), read_cni(layout), Instant(uptime));
    if (use) return spell_address_use(*use);
    return use.health() == Health::Unknown ? "unknown" : "unsupported";
  }

  AddressProbe probe;
};

TEST(CniAddresses, AreCountedSeldomInTheFolderOfTheListsName) {
  LeasingHost host(R"({"name": "other", "type": "bridge",
      "ipam": {"type": "host-local", "subnet": "10.1.0.0/24", "dataDir": "/run/ipam"}})");
  EXPECT_EQ(host.count(), "unknown");
  host.write("run/ipam/pods/10.1.0.2", "");
  EXPECT_EQ(host.count(30s), "1/253 of 10.1.0.0/24");
  host.write("run/ipam/pods/10.1.0.3", "");
  EXPECT_EQ(host.count(59s), "1/253 of 10.1.0.0/24");
  EXPECT_EQ(host.count(60s), "2/253 of 10.1.0.0/24");

  host.write("var/lib/cni/networks/pods/10.1.0.2", "");
  host.configure(R"({"type": "bridge", "ipam": {"type": "host-local", "subnet": "10.1.0.0/30"}})");
  EXPECT_EQ(host.count(61s), "1/1 of 10.1.0.0/30") << "a new config is counted at once";
  host.remove("bin/bridge");
  EXPECT_EQ(host.count(62s), "unknown");
}

TEST(CniAddresses, FlannelsRangesAreInItsSubnetFile) {
  LeasingHost host(R"({"type": "flannel", "dataDir": "/not/host-locals"})");
  host.write("run/flannel/subnet.env",
             "FLANNEL_NETWORK=10.244.0.0/16\nFLANNEL_SUBNET=10.244.3.1/24\nFLANNEL_MTU=1450\n");
  host.write("var/lib/cni/networks/pods/10.244.3.2", "");
  EXPECT_EQ(host.count(), "1/253 of 10.244.3.1/24");
  host.write("run/flannel/subnet.env", "FLANNEL_IPV6_SUBNET=fd00::1/120\n");
  EXPECT_EQ(host.count(30s), "0/254 of fd00::1/120");
}

TEST(CniAddresses, LeasesThatAnAgentKeepsInItsPodAreNotCounted) {
  LeasingHost host(R"({"type": "antrea", "ipam": {"type": "host-local"}})");
  EXPECT_EQ(host.count(), "unsupported");
}

}  // namespace
}  // namespace barostat::probes
