// Memory on hosts as people run them, through the program itself. Each case has its healthy twin.
#include <fmt/core.h>

#include "tests/daemon/local_eviction.h"
#include "tests/support/doctor_report.h"
#include "tests/support/scripted_api.h"

namespace barostat::testing {
namespace {

class MemoryReadings : public LocalEviction {
 protected:
  void set_use(const std::string& cgroup, Bytes anonymous) const {
    host_.write("sys/fs/cgroup/" + cgroup + "/memory.stat",
                fmt::format("anon {}\n", anonymous.count()));
  }
  void add_process(int pid, int parent, const std::string& cgroup, const char* name = "sh") const {
    host_.write(fmt::format("proc/{}/status", pid),
                fmt::format("Name:\t{}\nPPid:\t{}\n", name, parent));
    host_.write(fmt::format("proc/{}/cgroup", pid), "0::/" + cgroup + "\n");
    host_.write(fmt::format("proc/{}/oom_score_adj", pid), "0\n");
    host_.write("sys/fs/cgroup/" + cgroup + "/cgroup.procs", fmt::format("{}\n", pid));
    host_.write("sys/fs/cgroup/" + cgroup + "/pids.current", "1\n");
  }
  void set_arc(Bytes evictable) const {
    host_.write(
        "proc/spl/kstat/zfs/arcstats",
        fmt::format(
            "c_min 4 {0}\nsize 4 {1}\nmru_evictable_data 4 {2}\nmru_evictable_metadata 4 {2}\n"
            "mru_ghost_evictable_data 4 {1}\nmfu_evictable_data 4 {2}\nmfu_evictable_metadata 4 "
            "{2}\n",
            gibibytes(1).count(), gibibytes(6).count(), evictable.count() / 4));
  }
};

TEST_F(MemoryReadings, ALockedFileCountsAndPagesThatWereGivenBackDoNot) {
  const auto stat = [](int anon, int on_anon_lists, int file, int unevictable) {
    return fmt::format(
        "anon {}\nfile {}\nshmem 0\ninactive_anon {}\nactive_anon 0\nunevictable {}\n",
        mebibytes(anon).count(), mebibytes(file).count(), mebibytes(on_anon_lists).count(),
        mebibytes(unevictable).count());
  };
  const std::string file = "sys/fs/cgroup/kubepods/besteffort/poduid-idle/memory.stat";
  start();
  host_.write(file, stat(1500, 1500, 2048, 0));
  EXPECT_EQ(use_of("default/idle"), Json(mebibytes(1500)));
  host_.write(file, stat(1500, 1500, 2048, 2048));
  EXPECT_EQ(use_of("default/idle"), Json(mebibytes(3548)));
  host_.write(file, stat(1500, 476, 0, 0));
  EXPECT_EQ(use_of("default/idle"), Json(mebibytes(476)));
}

TEST_F(MemoryReadings, OnlyTheEvictablePartOfTheZfsCacheIsAvailable) {
  set_arc(mebibytes(100));
  EXPECT_EQ(checked("memory.available")["available"], Json(mebibytes(900)));
  set_arc(mebibytes(6000));
  EXPECT_EQ(checked("memory.available")["available"], Json(mebibytes(800) + gibibytes(5)));
}

TEST_F(MemoryReadings, AnLxcGuestHasNoneOfItsHostsZfsCache) {
  set_arc(gibibytes(4));
  const std::string table =
      "1 0 0:1 / / rw - zfs pool/guest rw\n2 1 0:2 / /var/lib/lxcfs rw - fuse.lxcfs lxcfs rw\n";
  host_.write("proc/1/mountinfo", table);
  EXPECT_EQ(checked("memory.available")["available"], Json(mebibytes(800) + gibibytes(4)));
  host_.write("proc/1/mountinfo",
              table + "3 1 0:2 /proc/meminfo /proc/meminfo rw - fuse.lxcfs lxcfs rw\n");
  EXPECT_EQ(checked("memory.available")["available"], Json(mebibytes(800)));
  EXPECT_EQ(checked("memory.stall")["state"].text(), "unsupported");
  EXPECT_TRUE(DoctorReport(host_, {}).says("info lxcfs: "));
}

TEST_F(MemoryReadings, DockerInAPodIsThatPodsAndTheHostsDockerIsNot) {
  add_process(10, 1, "kubepods/burstable/poduid-leak/dind");
  add_process(11, 10, "docker/of-the-pod");
  add_process(20, 1, "system.slice/containerd.service");
  add_process(21, 20, "docker/of-the-host");
  set_use("docker/of-the-pod", mebibytes(10));
  set_use("docker/of-the-host", mebibytes(700));
  start();
  EXPECT_EQ(use_of("default/leak"), Json(mebibytes(110)));
  EXPECT_EQ(use_of("default/leak", "pids"), Json(11));
  const GrowingPod growing([&](int step) { set_use("docker/of-the-pod", mebibytes(510 + step)); });
  set_available(300);
  expect_only_victim(leak_);
}

TEST_F(MemoryReadings, ContainersOfARuntimeWithAnotherCgroupDriverAreTheirPods) {
  const std::string name = "kubepods-burstable-poduid_leak.slice:cri-containerd:";
  set_use("system.slice/" + name + "one", mebibytes(30));
  set_use("system.slice/containerd.service/" + name + "two", mebibytes(40));
  set_use("system.slice/containerd.service", mebibytes(60));
  set_use("system.slice/backup.service", mebibytes(5));
  start();
  EXPECT_EQ(use_of("default/leak"), Json(mebibytes(170)));
  EXPECT_EQ(use_of("default/idle"), Json(mebibytes(900)));
  EXPECT_EQ(use_of("backup.service"), Json(mebibytes(5)));
  EXPECT_TRUE(use_of("containerd.service").is_null()) << "it would count a container again";
}

TEST_F(MemoryReadings, AFileThatAnEvictedPodLeavesInDevShmIsNamedAndCostsNobodyElse) {
  // Small figures, since the file is real.
  host_.set_memory_available(mebibytes(40));
  add(FakePod{"leak", Qos::Burstable, mebibytes(1)}, mebibytes(2));
  start({"--eviction-hard", "memory.available<20Mi", "--threshold-trial-period", "0s"});
  host_.write("dev/shm/spool/file", std::string(mebibytes(24).count(), 'x'));
  host_.write("dev/shm/other/file", "x");
  leak_.set_memory(host_, mebibytes(2), {}, mebibytes(24));
  set_available(16);
  // A burst, so the shortage has lasted a minute when its pod goes.
  ASSERT_TRUE(eventually([&] { return evicted(leak_); }, 3min));
  leak_.end(host_);
  EXPECT_TRUE(logs("the files in /dev/shm/spool take 24"));
  EXPECT_TRUE(holds_for([&] { return tainted() && !evicted(idle_); }, kPastADip));
}

TEST_F(MemoryReadings, DoctorSaysThatAPodMayBeEvictedBeforeItSwaps) {
  const auto is_mentioned = [&](const char* behavior, int free_kib) {
    host_.write(
        "var/lib/kubelet/config.yaml",
        fmt::format("kind: KubeletConfiguration\nmemorySwap: {{swapBehavior: {}}}\n", behavior));
    host_.write(
        "proc/meminfo",
        fmt::format("MemTotal: 8388608 kB\nMemAvailable: 819200 kB\nSwapFree: {} kB\n", free_kib));
    return DoctorReport(host_, {}).says(
        "info swap: the kubelet lets pods swap (LimitedSwap) and 4Gi");
  };
  EXPECT_TRUE(is_mentioned("LimitedSwap", 4 << 20));
  EXPECT_FALSE(is_mentioned("NoSwap", 4 << 20));
  EXPECT_FALSE(is_mentioned("LimitedSwap", 0));
}

TEST_F(MemoryReadings, TheOverheadOfAPodWithItsOwnRequestsCountsOnce) {
  for (const bool allocated : {false, true}) {
    add(leak_, mebibytes(100), [&](Json& pod) {
      pod.at("spec").at("resources").at("requests").at("memory") = "1000Mi";
      pod.at("spec").at("overhead").at("memory") = "120Mi";
      if (allocated) pod.at("status").at("allocatedResources").at("memory") = "1120Mi";
    });
    const Json ranking = report_of(Arguments{"rank"} + on_this_node());
    EXPECT_EQ(ranking["pods"].items().at(1)["request"], Json(mebibytes(1120))) << allocated;
  }
}

TEST_F(MemoryReadings, TheServicesOfMicroK8sAreUntouchable) {
  for (const std::string unit :
       {"snap.microk8s.daemon-cluster-agent.service",
        "snap.microk8s.daemon-apiserver-proxy.service", "snap.nextcloud.php-fpm.service"}) {
    const std::string cgroup = "system.slice/" + unit;
    add_process(30, 1, cgroup, "cluster-agent");
    set_use(cgroup, mebibytes(20));
    host_.set_memory_available(mebibytes(800));
    start();
    set_use(cgroup, mebibytes(520));
    set_available(300);
    ASSERT_TRUE(logs("the growth is outside pods, in " + unit));
    EXPECT_EQ(daemon_->logged("is never killed"), unit.starts_with("snap.microk8s")) << unit;
    daemon_.reset();
    host_.remove("sys/fs/cgroup/" + cgroup);
  }
}

// Two virtual machines could each make room for the pod that grows.
TEST_F(MemoryReadings, AVirtualMachineThatMigratesIsWaitedForAndOneThatCannotIsPassedOver) {
  const FakePod other{"other"};
  other.set_memory(host_, mebibytes(800));
  Json important = leak_.manifest("edge");
  important.at("spec").at("priority") = 1000;
  for (const bool migrates : {true, false}) {
    ScriptedApi api(Json::array({idle_.manifest("edge"), other.manifest("edge"), important}));
    api.set_fault([=](const SeenRequest& request, const Peer& peer) {
      if (!request.mentions("/eviction")) return false;
      const std::string why =
          migrates ? "Eviction triggered evacuation of VMI default/vm"
                   : "VMI vm is configured with an eviction strategy but is not live-migratable";
      peer.reply(429, to_json_text(Json::object(
                          {{"message",
                            "admission webhook \"virt-launcher-eviction-interceptor.kubevirt.io\" "
                            "denied the request: " +
                                why}})));
      return true;
    });
    start_afresh_on(api, 3);
    const GrowingPod growing(host_, leak_, mebibytes(600));
    set_available(300);
    const auto requests = [&](const char* part) { return api.server().requests(part).size(); };
    if (migrates) {
      ASSERT_TRUE(eventually([&] { return requests("/idle/eviction") > 0; }));
      // Longer than a refusal stands.
      ASSERT_TRUE(holds_for([&] { return requests("/eviction") == 1; }, 12s));
      EXPECT_TRUE(logs("started the migration of the virtual machine of pod default/idle"));
      const Outcome replay =
          run_barostat({"replay", "--incident", "1", "--runtime-dir", daemon_->runtime_dir()});
      EXPECT_NE(replay.out.find("would evict pod default/idle"), std::string::npos);
      EXPECT_EQ(replay.out.find("would evict pod default/other"), std::string::npos);
    } else {
      EXPECT_TRUE(eventually([&] { return requests("/other/eviction") > 0; }));
      EXPECT_FALSE(daemon_->logged("started the migration"));
    }
    daemon_.reset();
  }
}

}  // namespace
}  // namespace barostat::testing
