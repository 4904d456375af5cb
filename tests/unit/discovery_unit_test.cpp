#include "tests/unit/discovery_fixture.h"

namespace barostat::config {
namespace {

class UnitDiscoveryTest : public DiscoveryTest {
 protected:
  // The --root-dir that the kubelet gets from this unit and environment file.
  [[nodiscard]] std::string root_dir(const std::string& service,
                                     const std::string& environment = "") const {
    host.write("etc/systemd/system/kubelet.service",
               "[Service]\nEnvironmentFile=/etc/kubelet.env\n" + service + "\n");
    host.write("etc/kubelet.env", environment);
    return load().host.nodefs.path.substr(host.path().size());
  }
};

TEST_F(UnitDiscoveryTest, K0sEscapesTheSpacesInItsArguments) {
  host.write("etc/systemd/system/k0sworker.service", R"([Service]
ExecStart=/usr/local/bin/k0s worker --kubelet-extra-args=--v=2\x20--hostname-override=w1\x20--eviction-hard=pid.available<6 --token-file=/etc/k0s/token
)");
  host.write("var/lib/k0s/kubelet.conf", "");
  EXPECT_EQ(load().fallback_node_name, "w1");
  EXPECT_EQ(hard(load(), Signal::PidAvailable), "6 kubelet");
}

TEST_F(UnitDiscoveryTest, EscapesAreThoseOfCInAnyQuotes) {
  EXPECT_EQ(root_dir(R"(ExecStart=kubelet --root-dir=/a\x20b\040c\sd\\e)"), R"(/a b c d\e)");
  EXPECT_EQ(root_dir(R"(ExecStart=kubelet '--root-dir=/a\x20\'b')"), "/a 'b");
  EXPECT_EQ(root_dir(R"(ExecStart=kubelet --root-dir=/a\q\xZ1\x2)"), R"(/a\q\xZ1\x2)");
  EXPECT_EQ(root_dir("ExecStart=kubelet --v #2 --root-dir=/a"), "/a");
}

TEST_F(UnitDiscoveryTest, OnlyABareVariableIsSplit) {
  EXPECT_EQ(root_dir("ExecStart=kubelet --root-dir=${A}/c", "A=/a b"), "/a b/c");
  EXPECT_EQ(root_dir("ExecStart=kubelet $A", "A=--v=2 --root-dir='/a b'"), "/a b");
  EXPECT_EQ(root_dir("ExecStart=kubelet --root-dir=/$A/$${A}", "A=a"), "/$A/${A}");
  EXPECT_EQ(root_dir("ExecStart=kubelet $A", "A=--root-dir=/%%"), "/%%");
}

TEST_F(UnitDiscoveryTest, AValueInAnEnvironmentFileMaySpanLines) {
  const std::string start = "ExecStart=kubelet $A";
  EXPECT_EQ(root_dir(start, "# it's set below\nA=\"--v=2\n  --root-dir=/a\"\nB=b\n"), "/a");
  EXPECT_EQ(root_dir(start, "A = --root-dir=/a\\\nb  \n;A=--root-dir=/wrong\n"), "/ab");
  EXPECT_EQ(root_dir(start, R"(A="--root-dir=\"/a  b\"")"), "/a  b");
}

TEST_F(UnitDiscoveryTest, AnEmptySettingForgetsTheEarlierOnes) {
  const std::string start = "ExecStart=kubelet --root-dir=/k${A}${B}\n";
  EXPECT_EQ(root_dir(start + "Environment=B=b\nEnvironment=\nEnvironmentFile=", "A=a"), "/k");
}

TEST_F(UnitDiscoveryTest, ReadsRuntimeDropInsAndFilesByWildcard) {
  host.write("run/systemd/system/kubelet.service.d/a.conf",
             "[Service]\nEnvironmentFile=-/env/*.env");
  host.write("env/1.env", "A=/a");
  EXPECT_EQ(root_dir("ExecStart=kubelet --root-dir=${A}", "A=/earlier"), "/a");
}

TEST_F(UnitDiscoveryTest, TextThatIsCutShortAnywhereIsRead) {
  const std::string unit = R"(ExecStart=kubelet --root-dir=/k "\x20\040" '${A}' $A $$ %H%)";
  const std::string environment = "A=\"a\\\"\nb\" 'c'\\\n\\d\n";
  for (std::size_t size = unit.find(" \""); size <= unit.size(); ++size) {
    EXPECT_EQ(root_dir(unit.substr(0, size), environment.substr(0, unit.size() - size)), "/k");
  }
}

TEST_F(UnitDiscoveryTest, FillsInSpecifiers) {
  host.write("etc/hostname", "edge.example.test\n");
  host.write("etc/machine-id", "0a1b\n");
  EXPECT_EQ(root_dir("Environment=A=%l\nExecStart=kubelet --root-dir=%S/%N/%H/${A}/%m/5%,%%N/6%"),
            "/var/lib/kubelet/edge.example.test/edge/0a1b/5%,%N/6%");
}

}  // namespace
}  // namespace barostat::config
