#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "agent/sampling/sampler.h"
#include "probes/features.h"
#include "probes/memory.h"
#include "probes/pids.h"
#include "tests/support/fake_host.h"

namespace barostat::probes {
namespace {

using testing::FakeHost;

TEST(MemoryProbe, ReadsACapturedHybridHost) {
  const std::string root = testing::source_path("tests/fixtures/hybrid-host");
  MemoryProbe memory(root);
  EXPECT_EQ(memory.read_available()->capacity.count(), 24681188LL * 1024);
  EXPECT_EQ(memory.read_available()->available.count(), 22285176LL * 1024);
  EXPECT_EQ(memory.read_kubelet_available()->count(),
            24681188LL * 1024 - (2949201920LL - 540278784));
  EXPECT_EQ(memory.read_stall()->full_total.count(), 53136);
  EXPECT_EQ(PidProbe(root).read_available()->available.count(), 32768 - 183);
  const HostFeatures features = read_host_features(root);
  EXPECT_EQ(name_of(features.cgroup_version), "hybrid");
  EXPECT_TRUE(features.psi && features.memory_controller && features.pids_controller);
}

TEST(MemoryProbe, ReadsThisMachineAgainAndAgain) {
  MemoryProbe memory("/");
  PidProbe pids("/");
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(memory.read_available()->capacity.count(), sysconf(_SC_PHYS_PAGES) * getpagesize());
    const auto level = pids.read_available();
    EXPECT_LT(level->available, level->capacity);
  }
  EXPECT_EQ(static_cast<bool>(memory.read_stall()), read_host_features("/").psi);
  if (geteuid() == 0 && memory.read_stall() && access("/proc/pressure/memory", W_OK) == 0) {
    EXPECT_TRUE(memory.open_stall_trigger());
  }
}

TEST(MemoryProbe, ActivePageCacheIsAvailableThoughTheKubeletCountsItAsUsed) {
  const FakeHost host;
  host.set_memory_available(mebibytes(5800));
  host.write("sys/fs/cgroup/memory.stat",
             fmt::format("anon {}\nfile {}\ninactive_file {}\n", mebibytes(2050).count(),
                         mebibytes(6050).count(), mebibytes(50).count()));
  MemoryProbe probe(host.path());
  EXPECT_EQ(probe.read_available()->available, amount_of(mebibytes(5800)));
  EXPECT_EQ(*probe.read_kubelet_available(), mebibytes(142));
}

TEST(MemoryProbe, ZfsCacheAboveItsMinimumIsAvailable) {
  const FakeHost host;
  host.write("proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 307200 kB\n");
  MemoryProbe probe(host.path());
  const std::string arcstats = "proc/spl/kstat/zfs/arcstats";
  host.write(arcstats, "c_min 4 1073741824\nsize 4 10737418240\n");
  EXPECT_EQ(probe.read_available()->available, amount_of(mebibytes(300) + gibibytes(9)));
  EXPECT_TRUE(probe.source().ends_with("arcstats"));
  host.write(arcstats, "c_min 4 1073741824\nsize 4 1073");
  EXPECT_EQ(probe.read_available().health(), Health::Unknown);
  host.write(arcstats, "c_min 4 1073741824\nsize 4 1073\n");
  EXPECT_EQ(probe.read_available()->available, amount_of(mebibytes(300)));
}

TEST(MemoryProbe, NearTheThresholdThePerCpuListsCountWithoutALeap) {
  const FakeHost host;
  MemoryProbe probe(host.path());
  const auto mib_shown_at = [&](int plain) {
    host.set_memory_available(mebibytes(plain));
    return probe.read_available(amount_of(mebibytes(200)))->available.count() /
           mebibytes(1).count();
  };
  EXPECT_EQ(mib_shown_at(61), 61) << "no zoneinfo";
  const std::string cpu = fmt::format("    cpu: 0\n      count:    {}\n      high:     4550\n",
                                      mebibytes(40).count() / getpagesize());
  host.write("proc/zoneinfo",
             "Node 0, zone Normal\n  pagesets\n" + cpu + cpu + "      count: 9999");
  EXPECT_EQ(mib_shown_at(201), 201);
  EXPECT_EQ(mib_shown_at(199), 200);
  EXPECT_EQ(mib_shown_at(61), 141);
  EXPECT_EQ(probe.read_available()->available, amount_of(mebibytes(61)));

  // As large as on a host with thousands of CPUs.
  host.write("proc/zoneinfo", cpu + std::string(mebibytes(8).count(), '\n'));
  EXPECT_EQ(mib_shown_at(61), 101);
  host.write("proc/zoneinfo", cpu + cpu);
  EXPECT_EQ(mib_shown_at(51), 91) << "it is not read again so soon";
}

TEST(MemoryProbe, TheFirstSampleAlreadyCountsThePerCpuLists) {
  const FakeHost host;
  host.set_memory_available(mebibytes(61));
  host.write("proc/zoneinfo", fmt::format("  count: {}\n", mebibytes(539).count() / getpagesize()));
  sampling::Sampler sampler({.root = host.path()}, nullptr);
  const Readings& readings = sampler.sample({}).readings;
  EXPECT_EQ(readings.signals[Signal::MemoryAvailable].level->available, amount_of(mebibytes(600)));
}

TEST(MemoryProbe, AMissingOrCutFileIsUnknownUntilItIsBack) {
  const FakeHost host;
  MemoryProbe memory(host.path());
  PidProbe pids(host.path());
  const auto healths = [&] {
    return std::array{memory.read_available().health(), memory.read_stall().health(),
                      pids.read_available().health()};
  };
  const std::array all_known{Health::Known, Health::Known, Health::Known};
  const struct {
    const char* file;
    const char* cut;
    int signal;
  } cases[] = {{"proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 62", 0},
               {"proc/pressure/memory", "some avg10=0.00 total=5\nfull avg10=0.00 total=1", 1},
               {"proc/loadavg", "0.10 0.20 0.30 1/5", 2},
               {"proc/sys/kernel/pid_max", "327", 2},
               {"proc/sys/kernel/threads-max", "", 2}};
  for (const auto& [file, cut, signal] : cases) {
    ASSERT_EQ(healths(), all_known) << file;
    auto expected = all_known;
    expected[signal] = Health::Unknown;
    const std::string whole = host.read(file);
    host.write(file, cut);
    EXPECT_EQ(healths(), expected) << file;
    host.remove(file);
    EXPECT_EQ(healths(), expected) << file;
    host.write(file, whole);
  }
}

TEST(MemoryProbe, RunsOnAKernelWithoutPsiOrAMemoryController) {
  const FakeHost host;
  host.remove("proc/pressure");
  host.write("sys/fs/cgroup/cgroup.controllers", "cpuset cpu io pids\n");
  MemoryProbe probe(host.path());
  EXPECT_TRUE(probe.read_available());
  EXPECT_EQ(probe.read_stall().health(), Health::Unsupported);
  EXPECT_EQ(probe.read_kubelet_available().health(), Health::Unsupported);
  const HostFeatures features = read_host_features(host.path());
  EXPECT_TRUE(!features.psi && !features.memory_controller && features.pids_controller);
}

TEST(MemoryProbe, WithoutVmstatTheStallIsKnownAndReclaimStandsStill) {
  const FakeHost host;
  host.write("proc/pressure/memory", "some avg10=0.00 total=9\nfull avg10=0.00 total=4\n");
  host.write("proc/vmstat", "pgsteal_kswapd 5\npgsteal_direct 2\n");
  MemoryProbe probe(host.path());
  EXPECT_TRUE(probe.read_stall()->reclaim_known);
  host.remove("proc/vmstat");
  const MemoryStall stall = *probe.read_stall();
  EXPECT_TRUE(stall.some_total == 9us && stall.full_total == 4us && !stall.reclaim_known);
  EXPECT_EQ(stall.pages_reclaimed, 7);
}

TEST(MemoryProbe, NoTriggerIsWrittenIntoACopy) {
  const FakeHost host;
  const std::string before = host.read("proc/pressure/memory");
  EXPECT_FALSE(MemoryProbe(host.path()).open_stall_trigger());
  EXPECT_EQ(host.read("proc/pressure/memory"), before);
}

TEST(PidProbe, TheLowerOfTheTwoLimitsCounts) {
  const FakeHost host;
  host.write("proc/loadavg", "0.10 0.20 0.30 3/70000 4242\n");
  host.write("proc/sys/kernel/pid_max", "4194304\n");
  host.write("proc/sys/kernel/threads-max", "72000\n");
  PidProbe probe(host.path());
  EXPECT_EQ(probe.read_available()->available.count(), 2000);
  host.write("proc/sys/kernel/pid_max", "32768\n");
  EXPECT_EQ(probe.read_available()->available.count(), 0);
  EXPECT_EQ(probe.read_available()->capacity.count(), 32768);
}

TEST(PidProbe, ReservedPidsCountAgainstPidMaxAlone) {
  const FakeHost host;
  host.write("proc/sys/kernel/pid_max", "4000\n");
  PidProbe probe(host.path());
  for (const auto& [threads_max, unusable] :
       {std::pair("7000\n", 300), {"4000\n", 300}, {"3800\n", 100}, {"3500\n", 0}}) {
    host.write("proc/sys/kernel/threads-max", threads_max);
    EXPECT_EQ(probe.read_available()->unusable.count(), unusable) << threads_max;
  }
}

TEST(HostRoot, ACopyIsNotLiveEvenWithTheRealProcLinkedIn) {
  const FakeHost host;
  EXPECT_TRUE(is_live_root("/"));
  EXPECT_FALSE(is_live_root(host.path()));
  host.remove("proc");
  ASSERT_EQ(symlink("/proc", host.path("proc").c_str()), 0);
  EXPECT_FALSE(is_live_root(host.path()));
}

}  // namespace
}  // namespace barostat::probes
