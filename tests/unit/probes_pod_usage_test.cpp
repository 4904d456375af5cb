#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "probes/memory.h"
#include "probes/pod_usage.h"
#include "tests/support/fake_host.h"

namespace barostat::probes {
namespace {

TEST(PodCgroups, AreFoundUnderEveryDriverRootAndVersion) {
  const struct {
    const char* cgroup_root;
    const char* dir;
    const char* uid;
  } cases[] = {
      {"", "kubepods/pod1-a", "1-a"},
      {"/", "kubepods/besteffort/pod1-a", "1-a"},
      {"", "kubepods/burstable/pod0123456789abcdef0123456789abcdef",
       "0123456789abcdef0123456789abcdef"},
      {"", "kubepods.slice/kubepods-pod1_a.slice", "1-a"},
      {"", "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_a.slice", "1-a"},
      {"/a/b", "a/b/kubepods/burstable/pod1-a", "1-a"},
      {"/a/b-c", "a.slice/a-b_c.slice/a-b_c-kubepods.slice/a-b_c-kubepods-pod1_a.slice", "1-a"},
      {"",
       "kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/"
       "kubelet-kubepods-besteffort-pod1_a.slice",
       "1-a"}};
  for (const auto& [cgroup_root, dir, uid] : cases) {
    for (const bool v1 : {false, true}) {
      const testing::TempDir host;
      const std::string memory = join_path(v1 ? "sys/fs/cgroup/memory" : "sys/fs/cgroup", dir);
      const std::string pids = join_path(v1 ? "sys/fs/cgroup/pids" : "sys/fs/cgroup", dir);
      host.write(memory + "/container/cgroup.procs", "");
      host.write(pids + "/container/cgroup.procs", "");
      auto found = find_pod_cgroups({.root = host.path(), .cgroup_root = cgroup_root});
      EXPECT_EQ(found.size(), 1U) << dir;
      EXPECT_EQ(found[uid].memory_dir, host.path(memory));
      EXPECT_EQ(found[uid].pids_dir, host.path(pids));
    }
  }
}

struct OnePodHost : testing::FakeHost {
  [[nodiscard]] PodCgroup cgroup() const { return find_pod_cgroups({.root = path()})["1"]; }
  void set(const std::string& file, std::string_view text) const { write(kPod + file, text); }

  static constexpr const char* kPod = "sys/fs/cgroup/kubepods/pod1/";
};

TEST(PodCgroups, ThePopulatedTwinWinsAfterAChangeOfDriver) {
  const OnePodHost host;
  host.set("cgroup.procs", "7\n");
  host.write("sys/fs/cgroup/kubepods.slice/kubepods-pod1.slice/cgroup.procs", "");
  EXPECT_TRUE(host.cgroup().memory_dir.ends_with("kubepods/pod1"));
}

TEST(PodUse, PageCacheCountsOnlyInTheWorkingSet) {
  const OnePodHost host;
  host.set("memory.current", "335\n");
  host.set("memory.stat", "anon 30\nfile 305\nshmem 5\ninactive_file 100\n");
  const PodMemory memory = *read_pod_memory(host.cgroup());
  EXPECT_EQ(memory.held.count(), 35);
  EXPECT_EQ(memory.shared.count(), 5);
  EXPECT_EQ(memory.working_set.count(), 235);
  host.set("memory.current", "33");
  EXPECT_EQ(read_pod_memory(host.cgroup()).health(), Health::Unknown);
}

TEST(PodUse, SwapCountsUnlessItIsInRamToo) {
  const OnePodHost host;
  host.set("memory.current", "40\n");
  host.set("memory.stat", "anon 30\nswapcached 10\n");
  EXPECT_EQ(read_pod_memory(host.cgroup(), true)->swapped.count(), 0);
  host.set("memory.swap.current", "500\n");
  EXPECT_EQ(read_pod_memory(host.cgroup(), true)->swapped.count(), 490);
  host.remove(std::string(OnePodHost::kPod) + "memory.swap.current");
  host.set("memory.stat", "total_rss 30\ntotal_swap 70\n");
  EXPECT_EQ(read_pod_memory(host.cgroup(), true)->swapped.count(), 70);
  EXPECT_EQ(read_pod_memory(host.cgroup(), false)->swapped.count(), 0);

  EXPECT_FALSE(swaps_to_zram(host.path()));
  const std::string on_disk = "Filename Type Size Used Priority\n/swap.img file 4096 12 -2\n";
  host.write("proc/swaps", on_disk);
  EXPECT_FALSE(swaps_to_zram(host.path()));
  host.write("proc/swaps", on_disk + "/dev/zram0 partition 4096 0 100\n");
  EXPECT_TRUE(swaps_to_zram(host.path()));
}

TEST(PodUse, ReadsTheTotalsOfACapturedV1Cgroup) {
  const auto memory = read_pod_memory(
      {.memory_dir = testing::source_path("tests/fixtures/hybrid-host/sys/fs/cgroup/memory")});
  EXPECT_EQ(memory->held.count(), 1962283008 + 102400 + 22568960);
  EXPECT_EQ(memory->shared.count(), 13922304);
  EXPECT_EQ(memory->working_set.count(), 2949201920LL - 540278784);
}

TEST(PodUse, CountsThreadsAndProcessesWithOrWithoutControllers) {
  const OnePodHost host;
  host.set("pids.current", "9\n");
  EXPECT_EQ(read_pod_pids(host.cgroup())->threads.count(), 9);
  host.set("a/cgroup.procs", "10\n11\n");
  host.set("b/nested/cgroup.procs", "12\n");
  EXPECT_EQ(read_pod_pids(host.cgroup())->processes.count(), 3);

  host.write("sys/fs/cgroup/cgroup.controllers", "cpu\n");
  host.remove(std::string(OnePodHost::kPod) + "pids.current");
  host.set("a/cgroup.threads", "10\n11\n13\n14\n");
  EXPECT_EQ(read_pod_pids(host.cgroup())->threads.count(), 4);
  EXPECT_EQ(read_pod_memory(host.cgroup()).health(), Health::Unsupported);
}

TEST(PodUse, ACgroupThatVanishesDuringAReadIsUnknownOrRight) {
  const OnePodHost host;
  host.set("memory.current", "40\n");
  host.set("memory.stat", "anon 30\n");
  host.set("pids.current", "9\n");
  const PodCgroup cgroup = host.cgroup();
  std::atomic<bool> done = false;
  std::thread mover([&] {
    const std::string aside = host.path("aside");
    while (!done && rename(cgroup.memory_dir.c_str(), aside.c_str()) == 0) {
      rename(aside.c_str(), cgroup.memory_dir.c_str());
    }
  });
  for (int round = 0; round < 2000; ++round) {
    const auto memory = read_pod_memory(cgroup);
    const auto pids = read_pod_pids(cgroup);
    EXPECT_TRUE(memory ? memory->working_set == Bytes(40) : memory.health() == Health::Unknown);
    EXPECT_TRUE(pids ? pids->threads == Amount(9) : pids.health() == Health::Unknown);
  }
  done = true;
  mover.join();
  host.remove(OnePodHost::kPod);
  EXPECT_FALSE(read_pod_memory(cgroup) || read_pod_pids(cgroup));
}

}  // namespace
}  // namespace barostat::probes
