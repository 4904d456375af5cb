#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/files.h"
#include "agent/base/host_paths.h"
#include "agent/sampling/sampler.h"
#include "probes/cni.h"
#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace barostat::probes {
namespace {

constexpr const char* kBridgeList = R"({"name": "b", "plugins": [{"type": "bridge"}]})";

struct CniHost : testing::TempDir {
  CniHost() {
    layout.root = path();
    layout.cni_conf_dir = {path("net.d")};
    layout.cni_bin_dirs = {{path("libexec")}, {path("bin")}};
    make_folders(path("net.d")).or_throw();
    for (const char* name : {"bin/bridge", "bin/flannel", "bin/host-local"}) write(name, "", 0755);
    write("bin/plain", "", 0644);
  }

  // "ready", "unknown", or the reason and the message.
  std::string verdict(Runtime runtime = Runtime::Containerd) {
    layout.runtime = runtime;
    const auto sample = read_cni(layout);
    if (!sample) return sample.health() == Health::Unknown ? "unknown" : "unsupported";
    return sample->ready ? "ready" : sample->reason + " " + sample->message;
  }

  HostLayout layout;
};

// Every word of `expected` is in the verdict.
void expect_cni_verdict(const std::string& verdict, const std::vector<std::string>& expected) {
  EXPECT_TRUE(verdict.starts_with(expected[0])) << verdict;
  for (const std::string& word : expected)
    EXPECT_NE(verdict.find(word), std::string::npos) << verdict;
}

TEST(CniProbe, JudgesOneFileAlikeForBothRuntimes) {
  const struct {
    const char* name;
    const char* text;
    std::vector<std::string> expected;
  } cases[] = {
      {"a.conflist", kBridgeList, {"ready"}},
      {"a.conf", R"({"type": "bridge", "ipam": {"type": "host-local"}})", {"ready"}},
      {"a.json", R"({"Type": "bridge", "ipam": {}})", {"ready"}},
      {"a.conf", "{\"type\": \"bridge\", \"note\": \"caf\xE9\"}", {"ready"}},
      {"a.yaml", kBridgeList, {"CNIConfigMissing", "net.d"}},
      {"a.conf", kBridgeList, {"CNIConfigInvalid", "a.conf", ".conflist"}},
      {"a.conf", "\xEF\xBB\xBF{\"type\": \"bridge\"}", {"CNIConfigInvalid", "byte order mark"}},
      {"a.conf", R"({"type": "../bin/bridge"})", {"CNIConfigInvalid", "no plugin name"}},
      {"a.conflist", R"({"name": "b", "plugins": [{"ty)", {"CNIConfigInvalid", "a.conflist"}},
      {"a.conflist", R"({"plugins": [{"type": "bridge"}]})", {"CNIConfigInvalid", "name"}},
      {"a.conflist", R"({"name": "b", "plugins": []})", {"CNIConfigInvalid", "no plugins"}},
      {"a.conflist", R"({"name": "b", "plugins": [{"type": 1}]})", {"CNIConfigInvalid", "type"}},
      {"a.conflist",
       R"({"name": "b", "plugins": [{"type": "bridge"}, {"type": "portmap"}]})",
       {"CNIPluginMissing", "portmap"}},
      {"a.conf", R"({"type": "bridge", "ipam": {"type": "dhcp"}})", {"CNIPluginMissing", "dhcp"}},
      {"a.conf", R"({"type": "plain"})", {"CNIPluginMissing", "bin/plain", "not executable"}},
      {"a.conf", R"({"type": "flannel"})", {"CNISubnetFileMissing", "run/flannel/subnet.env"}},
      {"a.conf", R"({"type": "flannel", "subnetFile": "/bin/plain"})", {"ready"}},
  };
  for (const auto& [name, text, expected] : cases) {
    SCOPED_TRACE(text);
    CniHost host;
    host.write(join_path("net.d", name), text);
    expect_cni_verdict(host.verdict(Runtime::Containerd), expected);
    expect_cni_verdict(host.verdict(Runtime::Crio), expected);
  }
}

TEST(CniProbe, BackupsAndFoldersAreNoConfigs) {
  CniHost host;
  host.write("net.d/05-cilium.conflist", kBridgeList);
  host.write("net.d/00-multus.conf.cilium_bak", "");
  host.write("net.d/multus.d/00.conf", "");
  host.write("net.d/00-folder.conf/file", "");
  EXPECT_EQ(host.verdict(), "ready");
}

TEST(CniProbe, ContainerdStopsAtABadFirstFileAndCrioGoesOn) {
  CniHost host;
  host.write("net.d/10-b.conflist", kBridgeList);
  for (const char* bad : {"", R"({"name": "a", "plugins": [{"type": "absent"}]})"}) {
    host.write("net.d/00-a.conflist", bad);
    expect_cni_verdict(host.verdict(Runtime::Containerd), {"CNI", "00-a.conflist"});
    EXPECT_EQ(host.verdict(Runtime::Crio), "ready");
  }
}

TEST(CniProbe, CrioWaitsForItsDefaultNetwork) {
  CniHost host;
  host.write("net.d/10-b.conflist", kBridgeList);
  host.layout.cni_default_network = "multus";
  expect_cni_verdict(host.verdict(Runtime::Crio), {"CNIConfigMissing", "multus"});
  host.write("net.d/20-m.conf", R"({"name": "multus", "type": "bridge"})");
  EXPECT_EQ(host.verdict(Runtime::Crio), "ready");
}

TEST(CniProbe, AListMayKeepItsPluginsInAFolder) {
  CniHost host;
  host.write("net.d/10.conflist", R"({"name": "net"})");
  host.write("net.d/net/1.conf", R"({"type": "bridge"})");
  EXPECT_EQ(host.verdict(), "ready");
  host.remove("bin/bridge");
  expect_cni_verdict(host.verdict(), {"CNIPluginMissing", "bridge"});
}

TEST(CniProbe, AMissingFolderIsEvidenceOnlyIfItWasNamed) {
  CniHost host;
  host.write("net.d/10.conflist", kBridgeList);
  host.remove("bin");
  EXPECT_EQ(host.verdict(), "unknown");
  host.layout.cni_bin_dirs[1].guessed = false;
  expect_cni_verdict(host.verdict(), {"CNIPluginMissing"});
  host.remove("net.d");
  EXPECT_EQ(host.verdict(), "unknown");
  host.layout.cni_conf_dir.guessed = false;
  expect_cni_verdict(host.verdict(), {"CNIConfigMissing", "net.d"});
  host.layout.cni_probe = false;
  EXPECT_EQ(host.verdict(), "unsupported");
}

TEST(CniProbe, AnIoErrorIsUnknown) {
  CniHost host;
  host.layout.root = "/";
  // A regular file whose first byte gives EIO.
  ASSERT_EQ(symlink("/proc/self/mem", host.path("net.d/00.conf").c_str()), 0);
  EXPECT_EQ(host.verdict(Runtime::Containerd), "unknown");
  EXPECT_EQ(host.verdict(Runtime::Crio), "unknown");
}

TEST(CniProbe, FollowsABinarysSymlinkAsItIsRepointed) {
  CniHost host;
  host.write("net.d/10.conflist", kBridgeList);
  host.write("data/v2/cni", "", 0755);
  for (const std::string target : {"/data/v2/cni", "/data/v1/cni", "../data/v2/cni"}) {
    host.remove("bin/bridge");
    ASSERT_EQ(symlink(target.c_str(), host.path("bin/bridge").c_str()), 0);
    expect_cni_verdict(host.verdict(), {target == "/data/v1/cni" ? "CNIPluginMissing" : "ready"});
  }
}

// Flannel with no subnet file, and a plugin that is a symlink.
struct FaultyCniHost : CniHost {
  FaultyCniHost() {
    write("net.d/10.conf", R"({"type": "flannel"})");
    for (const char* name :
         {"data/v1/cni", "data/v2/cni", "run/flannel/other", "libexec/other", "elsewhere/file"}) {
      write(name, "", 0755);
    }
    link("/data/current/cni", "bin/flannel");
    link("v1", "data/current");
  }

  void link(const char* target, const char* name) const {
    remove(name);
    ASSERT_EQ(symlink(target, path(name).c_str()), 0);
  }

  [[nodiscard]] WallTime changed_at() const { return read_cni(layout)->changed_at; }

  // File times move in ticks. Returns a time after every change so far, and before none to come.
  [[nodiscard]] WallTime next_tick() const {
    const auto stamp = [&] { return last_change_of("/", write("elsewhere/file", "")); };
    const WallTime before = stamp();
    EXPECT_TRUE(testing::eventually([&] { return stamp() > before; }));
    return stamp();
  }
};

TEST(CniProbe, AFaultIsDatedByTheLastChangeThatItRestsOn) {
  using Host = const FaultyCniHost&;
  const std::pair<const char*, void (*)(Host)> changes[] = {
      {"config", [](Host host) { chmod(host.path("net.d/10.conf").c_str(), 0600); }},
      {"config folder", [](Host host) { host.remove("net.d/10.conf"); }},
      {"plugin folder", [](Host host) { host.remove("libexec/other"); }},
      {"plugin's target", [](Host host) { chmod(host.path("data/v1/cni").c_str(), 0644); }},
      {"target removed", [](Host host) { host.remove("data/v1/cni"); }},
      {"target's folder removed", [](Host host) { host.remove("data/v1"); }},
      {"link on the way", [](Host host) { host.link("v2", "data/current"); }},
      {"subnet file's folder", [](Host host) { host.remove("run/flannel"); }},
  };
  for (const auto& [what, change] : changes) {
    SCOPED_TRACE(what);
    const FaultyCniHost host;
    const WallTime tick = host.next_tick();
    EXPECT_LT(host.changed_at(), tick);
    change(host);
    EXPECT_GE(host.changed_at(), tick);
  }
}

TEST(CniProbe, AnMtimeInTheFutureDatesNoFault) {
  const FaultyCniHost host;
  const timespec times[2] = {{.tv_sec = 1}, {.tv_sec = time(nullptr) + 86400}};
  ASSERT_EQ(utimensat(AT_FDCWD, host.path("net.d/10.conf").c_str(), times, 0), 0);
  EXPECT_LT(host.changed_at(), wall_now() + 1h);
}

Readings first_readings_of(const HostLayout& layout) {
  sampling::Sampler sampler(layout, [] {});
  sampler.wait_for_first_readings(60s);
  return sampler.sample({}).readings;
}

TEST(CniProbe, GuessedFoldersProveNothingWhileTheRuntimesConfigIsUnreadable) {
  FaultyCniHost host;
  host.layout.nodefs = host.layout.imagefs = {host.path()};
  host.layout.runtime_unknown_why = "config.toml is broken";
  const Readings guessed = first_readings_of(host.layout);
  EXPECT_EQ(guessed.network.why(), "config.toml is broken");
  EXPECT_EQ(guessed.signals[Signal::ImagefsAvailable].level.why(), "config.toml is broken");
  EXPECT_EQ(guessed.signals[Signal::ImagefsInodesFree].level.why(), "config.toml is broken");
  EXPECT_TRUE(guessed.signals[Signal::NodefsAvailable].level);

  host.layout.cni_conf_dir.guessed = false;
  EXPECT_EQ(host.verdict(), "unknown");
  host.layout.cni_bin_dirs = {{host.path("bin"), false}};
  host.layout.imagefs.guessed = false;
  const Readings named = first_readings_of(host.layout);
  EXPECT_TRUE(named.signals[Signal::ImagefsAvailable].level);
  ASSERT_TRUE(named.network);
  EXPECT_EQ(named.network->changed_at, host.changed_at());
}

}  // namespace
}  // namespace barostat::probes
