#include <fmt/core.h>
#include <unistd.h>

#include <functional>

#include "agent/base/files.h"
#include "tests/cluster/taints_fixture.h"

namespace barostat::testing {
namespace {

// A filesystem of 10 MiB.
class SmallDisk : public TempDir {
 public:
  SmallDisk()
      : mounted_(as_root({"mount", "-t", "tmpfs", "-o", "size=10m,mode=1777", "tmpfs", path()})) {}
  ~SmallDisk() {
    if (mounted_) as_root({"umount", "--lazy", path()});
  }

  [[nodiscard]] bool mounted() const { return mounted_; }
  void leave_free(Bytes free) const {
    if (!path_exists(path("filler"))) write("filler", "");
    const std::string size = std::to_string((mebibytes(10) - free).count());
    EXPECT_EQ(run_program({"fallocate", "--length", size, path("filler")}).status, 0);
    EXPECT_EQ(truncate(path("filler").c_str(), std::stol(size)), 0);
  }

 private:
  static bool as_root(const Arguments& command) {
    if (geteuid() == 0) return run_program(command).status == 0;
    return on_path("sudo") && run_program(Arguments{"sudo", "-n"} + command).status == 0;
  }

  bool mounted_;
};

class Taints : public TaintsTest {
 protected:
  std::string add_pod(const std::string& tolerated_key) const {
    std::string name = unique_name("pod");
    cluster().must("POST", "/api/v1/namespaces/default/pods",
                   fmt::format(R"(
metadata: {{name: {}, annotations: {{barostat/protect: "true"}}}}
spec:
  nodeSelector: {{kubernetes.io/hostname: {}}}
  tolerations: [{{key: {}, operator: Exists}}]
  containers: [{{name: main, image: none}}])",
                               name, node_, tolerated_key));
    return name;
  }

  static Json pod(const std::string& name) {
    return cluster().get("/api/v1/namespaces/default/pods/" + name);
  }

  [[nodiscard]] bool gets_placed(const std::string& name) const {
    return eventually([&] { return pod(name)["spec"]["nodeName"].text() == node_; });
  }

  void expect_whole_cycle(const std::string& taint, const std::string& signal,
                          const std::function<void(bool)>& set_trouble) {
    ASSERT_TRUE(route_becomes("standard-no-kubelet"));
    const std::string key = taint.substr(0, taint.find(':'));
    const std::string labels = fmt::format(R"({{effect="NoSchedule",key="{}"}})", key);
    EXPECT_EQ(daemon_->metric("barostat_taint_applied" + labels), 0);

    set_trouble(true);
    ASSERT_TRUE(taints_stay({taint}));
    const std::string waiting = add_pod("other");
    EXPECT_TRUE(gets_placed(add_pod(key)));
    ASSERT_TRUE(eventually([&] { return !pod(waiting)["status"]["conditions"].items().empty(); }));
    EXPECT_EQ(pod(waiting)["status"]["conditions"].items()[0]["reason"].text(), "Unschedulable");
    EXPECT_EQ(daemon_->metric("barostat_taint_wanted" + labels), 1);
    EXPECT_EQ(daemon_->metric("barostat_taint_applied" + labels), 1);
    EXPECT_TRUE(daemon_->logged("added taint " + taint));
    EXPECT_TRUE(event_comes("TaintAdded", signal));

    set_trouble(false);
    ASSERT_TRUE(taints_become({}));
    EXPECT_TRUE(gets_placed(waiting));
    EXPECT_TRUE(event_comes("TaintRemoved", taint));
  }

  void start_on(const SmallDisk& disk, const Arguments& flags = {}) {
    start_as_admin(
        Arguments{"--nodefs-path", disk.path(), "--eviction-hard", "nodefs.available<10%"} + flags);
  }

  void annotate_mode(const std::string& value) const {
    patch_node(fmt::format("metadata: {{annotations: {{barostat/mode: {}}}}}", value));
  }
};

TEST_F(Taints, MemoryPressureKeepsNewPodsOff) {
  add_bare_node();
  start_as_admin();
  expect_whole_cycle(kStandardMemoryTaint, "memory.available",
                     [&](bool on) { on ? press_memory() : relieve_memory(); });
}

TEST_F(Taints, FullDiskKeepsNewPodsOff) {
  const SmallDisk disk;
  if (!disk.mounted()) return skip_or_fail("the right to mount a tmpfs");
  add_bare_node();
  start_on(disk);
  expect_whole_cycle(kStandardDiskTaint, "nodefs.available",
                     [&](bool on) { disk.leave_free(on ? Bytes(0) : mebibytes(9)); });
}

TEST_F(Taints, PidPressureKeepsNewPodsOff) {
  add_bare_node();
  start_as_node();
  expect_whole_cycle(kStandardPidTaint, "pid.available",
                     [&](bool on) { host_.set_threads(on ? 30000 : 500); });
}

TEST_F(Taints, MissingCniPluginKeepsNewPodsOff) {
  add_bare_node();
  start_as_node();
  expect_whole_cycle(kNetworkTaint, "bridge", [&](bool on) { host_.set_cni_plugin_present(!on); });
}

TEST_F(Taints, FreeSpaceThatSwingsRoundTheThresholdIsOneWrite) {
  const SmallDisk disk;
  if (!disk.mounted()) return skip_or_fail("the right to mount a tmpfs");
  add_bare_node();
  start_on(disk, {"--taint-keys", "own", "--eviction-pressure-transition-period", "60s"});
  for (int swing = 0; swing < 5; ++swing) {
    const Bytes free = kibibytes(swing % 2 == 0 ? 1012 : 1036);
    disk.leave_free(free);
    ASSERT_TRUE(eventually([&] {
      return daemon_->metric(R"(barostat_signal_available_bytes{signal="nodefs.available"})") ==
             static_cast<double>(free.count());
    }));
  }
  ASSERT_TRUE(taints_become({"barostat/disk-pressure:NoSchedule"}));
  EXPECT_EQ(stored_writes("/nodes/") - stored_writes("/status"), 1);
}

TEST_F(Taints, ForeignTaintsAndACordonComeThroughUntouched) {
  add_bare_node();
  patch_node(R"(spec: {unschedulable: true, taints: [
      {key: dedicated, value: gpu, effect: NoExecute, timeAdded: "2020-01-02T03:04:05Z"},
      {key: node.kubernetes.io/memory-pressure, effect: PreferNoSchedule}]})");
  const Arguments foreign{"dedicated=gpu:NoExecute", "node.kubernetes.io/unschedulable:NoSchedule",
                          "node.kubernetes.io/memory-pressure:PreferNoSchedule"};
  ASSERT_TRUE(taints_become(foreign));
  const Json before = cluster().get(node_path())["spec"];
  start_as_admin({"--memory-taint", "barostat/busy:NoSchedule"});
  press_memory();
  ASSERT_TRUE(taints_become(foreign + Arguments{kStandardMemoryTaint, "barostat/busy:NoSchedule"}));
  relieve_memory();
  ASSERT_TRUE(taints_become(foreign));
  EXPECT_EQ(cluster().get(node_path())["spec"], before);
}

TEST_F(Taints, NothingIsStoredAtRestAndOnlyTheSummaryAtARestart) {
  add_bare_node();
  start_as_node();
  for (const std::string type :
       {"MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"}) {
    ASSERT_TRUE(status_becomes("Barostat" + type, "False"));
  }
  ASSERT_TRUE(summary_comes());
  int writes = 0;
  ASSERT_TRUE(eventually([&] { return (writes = stored_writes()) >= 2; }));
  host_.set_memory_available(gibibytes(5));
  EXPECT_TRUE(holds_for([&] { return stored_writes() == writes; }, 1s));
  daemon_->restart(SIGTERM);
  ASSERT_TRUE(summary_comes() && eventually([&] { return stored_writes() == writes + 2; }));
  daemon_->restart(SIGKILL);
  ASSERT_TRUE(route_becomes("standard-no-kubelet"));
  EXPECT_TRUE(holds_for([&] { return stored_writes() == writes + 2; }, 1s));
}

TEST_F(Taints, FurtherTaintsFollowTheConditionAndTheConfig) {
  add_bare_node();
  const std::string config =
      "eviction-hard = nodefs.available<0%,imagefs.available<0%\n"
      "memory-taint = barostat/avoid:PreferNoSchedule";
  start_as_admin({"--taint-keys", "own", "--config",
                  host_.write("barostat.conf", config + ",barostat/go=now:NoExecute\n")});
  press_memory();
  const Arguments kept{kOwnMemoryTaint, "barostat/avoid:PreferNoSchedule"};
  ASSERT_TRUE(taints_become(kept + Arguments{"barostat/go=now:NoExecute"}));
  const Json node = cluster().get(node_path());
  for (const Json& taint : node["spec"]["taints"].items()) {
    EXPECT_EQ(taint.has("timeAdded"), taint["effect"].text() == "NoExecute");
  }
  host_.write("barostat.conf", config);
  daemon_->process().signal(SIGHUP);
  ASSERT_TRUE(taints_become(kept));

  patch_node("spec: {taints: null}");
  EXPECT_TRUE(taints_become(kept));
  EXPECT_TRUE(event_comes("TaintRemoved", "another writer"));
}

TEST_F(Taints, ObserveModeWritesNothingAndSaysWhatItWould) {
  add_bare_node();
  patch_node("spec: {taints: [{key: barostat/old, effect: NoSchedule}]}");
  press_memory();
  start_as_admin({"--mode", "observe"});
  ASSERT_TRUE(eventually([&] { return daemon_->logged("would add taint"); }));
  EXPECT_TRUE(taints_stay({"barostat/old:NoSchedule"}));
  EXPECT_EQ(stored_writes(), 0);
}

TEST_F(Taints, TheAnnotationClearsTheNodeOnce) {
  add_bare_node();
  const Json before = cluster().get(node_path())["status"];
  press_memory();
  start_as_admin({"--memory-taint", "barostat/busy:NoSchedule"});
  ASSERT_TRUE(taints_become({kStandardMemoryTaint, "barostat/busy:NoSchedule"}));

  annotate_mode("observe");
  ASSERT_TRUE(eventually([&] { return cluster().get(node_path())["status"] == before; }));
  // A retry of the controller manager's, begun under pressure, may put its taint back for a moment.
  ASSERT_TRUE(eventually([&] { return taints_stay({}); }));
  patch_node("spec: {taints: [{key: barostat/by-hand, effect: NoSchedule}]}");
  EXPECT_TRUE(taints_stay({"barostat/by-hand:NoSchedule"}));

  annotate_mode("null");
  EXPECT_TRUE(taints_become({kStandardMemoryTaint, "barostat/busy:NoSchedule"}));
}

TEST_F(Taints, TheNetworkConditionIsSharedWithTheCni) {
  const std::string type = "NetworkUnavailable";
  add_kubelet_node();
  set_condition(type, "True", "CalicoIsDown");
  const Json calicos = cluster().condition(node_, type);
  host_.set_cni_plugin_present(false);
  start_as_node();
  ASSERT_TRUE(status_becomes("Barostat" + type, "True"));
  EXPECT_EQ(cluster().condition(node_, type), calicos);

  for (int round = 0; round < 2; ++round) {
    set_condition(type, "False", "CalicoIsUp");
    ASSERT_TRUE(status_becomes(type, "True"));
    EXPECT_EQ(daemon_->metric("barostat_network_condition_conflicts_total"), round);
  }
  host_.set_cni_plugin_present(true);
  ASSERT_TRUE(status_becomes(type, "False"));
  EXPECT_EQ(field_of(type, "reason"), "CalicoIsUp");
  EXPECT_EQ(field_of(type, "message"), "theirs: [kept]");

  set_condition(type, "True", "CalicoIsDown");
  EXPECT_TRUE(taints_stay({kNetworkTaint}));
}

}  // namespace
}  // namespace barostat::testing
