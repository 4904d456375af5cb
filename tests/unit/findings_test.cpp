#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "agent/sampling/findings/report.h"
#include "probes/host_services.h"
#include "probes/tables/counters.h"
#include "tests/support/fake_host.h"

namespace barostat::sampling {
namespace {

using probes::InotifyAmounts;

policy::ConsumerId pod_id(const std::string& name) { return {policy::Kind::Pod, name}; }

Finding told_of(const Reading<Fullness>& fullness) {
  std::vector<Pod> pods;
  for (const char* name : {"noisy", "second", "quiet"})
    pods.push_back({.ref = {"ns", name}, .host_uid = name});
  const auto findings = findings_in({{"it", fullness}}, pods);
  return findings.empty() ? Finding{} : findings.front();
}

// Rates a second, over 30 s in which the runtime waited for half of the time.
class IoHolders : public ::testing::Test {
 protected:
  void add(const policy::ConsumerId& consumer, Bytes written, int operations,
           const std::string& device = "8:0") {
    const probes::IoTotals io{.written = written * 30, .operations = Amount(operations) * 30};
    if (consumer.kind != policy::Kind::Rest) stretch_.traffic.consumers[consumer][device] = io;
    stretch_.traffic.disks[device].io += io;
  }
  [[nodiscard]] Finding told() const { return told_of(judge_io(stretch_)); }

  IoStretch stretch_{30s,
                     0.5,
                     {.disks = {{"8:0", {"sda", {}, 29s}},
                                {"8:16", {"sdb", {}, 30s}},
                                {"251:0", {"zram0", {}, 1s}}}},
                     {"8:0", "251:0"}};
};

TEST_F(IoHolders, TheWritersAreNamedAndNotThePodThatWaitsBesideThem) {
  add(pod_id("noisy"), mebibytes(12), 24);
  add(pod_id("second"), mebibytes(8), 16);
  add(pod_id("quiet"), kibibytes(40), 10);
  EXPECT_EQ(told().holder, "ns/noisy");
  EXPECT_EQ(told().message,
            "the container runtime waited for I/O for 50% of 30s, which slows the start of pods; "
            "pod ns/noisy wrote 12Mi a second in 24 operations on sda, and pod ns/second wrote 8Mi "
            "a second in 16 operations on sda");
  stretch_.stalled_share = 0.2;
  EXPECT_EQ(told().message, "");
}

TEST_F(IoHolders, ManySmallOperationsCountAsMuchAsManyBytes) {
  add(pod_id("noisy"), kibibytes(800), 200);
  add(pod_id("second"), mebibytes(1), 2);
  EXPECT_EQ(told().holder, "ns/noisy");
}

TEST_F(IoHolders, NoPodIsNamedForASlowDiskTheKernelsOwnWorkOrAnotherDisk) {
  add(pod_id("quiet"), kibibytes(40), 10);
  add(pod_id("second"), mebibytes(500), 900, "8:16");
  add(pod_id("second"), mebibytes(90), 20000, "251:0");
  EXPECT_NE(told().message, "");
  EXPECT_EQ(told().holder, "");
  add(pod_id("noisy"), mebibytes(3), 6);
  add({}, mebibytes(100), 200);
  EXPECT_EQ(told().holder, "");
  add({policy::Kind::Service, "/system.slice/containerd.service"}, mebibytes(80), 160);
  EXPECT_EQ(told().holder, "containerd.service");
}

TEST(IoTraffic, ANewConsumerCountsFromZeroAndACounterThatFellCountsNothing) {
  const auto written = [](const char* text) { return probes::parse_io_stat(text); };
  const Traffic rise = traffic_between(
      {.consumers = {{pod_id("old"), written("8:0 rbytes=1 wbytes=100 rios=1 wios=2\n")},
                     {pod_id("restarted"), written("8:0 wbytes=900\n")}}},
      {.consumers = {{pod_id("old"), written("7:0 8:0 rbytes=1 wbytes=130 rios=2 wios=5 dios=9\n")},
                     {pod_id("restarted"), written("8:0 wbytes=7\n")},
                     {pod_id("new"), written("8:0 wbytes=5\n")}}});
  EXPECT_EQ(rise.consumers.at(pod_id("old")).at("8:0").written, Bytes(30));
  EXPECT_EQ(rise.consumers.at(pod_id("old")).at("8:0").operations, Amount(4));
  EXPECT_EQ(rise.consumers.at(pod_id("restarted")).at("8:0").written, Bytes());
  EXPECT_EQ(rise.consumers.at(pod_id("new")).at("8:0").written, Bytes(5));
}

TEST(IoTraffic, ABusyDiskIsExplainedOnceConsumersHaveHandedItHalfOfWhatItDid) {
  Traffic rise{.disks = {{"8:0", {"sda", {.written = mebibytes(6)}, 2s}}},
               .consumers = {{pod_id("quiet"), {{"8:0", {.written = kibibytes(8)}}}}}};
  EXPECT_FALSE(is_explained(rise, 2s));
  EXPECT_TRUE(is_explained(rise, 5s));
  rise.consumers[pod_id("noisy")]["8:0"].written = mebibytes(3);
  EXPECT_TRUE(is_explained(rise, 2s));
}

// Each step is a look, 10 s after the last.
class IoOverTime : public ::testing::Test {
 protected:
  Finding after(Duration stalled, Bytes written) {
    stalled_ += stalled;
    written_ += written;
    host_.write("runtime/io.stat", "8:0 wbytes=1\n");
    host_.write("runtime/io.pressure",
                "some total=" + std::to_string(stalled_.count()) + "\nfull total=0\n");
    host_.write("proc/diskstats", "8 0 sda 0 0 0 0 0 0 0 0 0 0 0\n");
    host_.write("sys/fs/cgroup/kubepods/podnoisy/io.stat",
                "8:0 wbytes=" + std::to_string(written_.count()) + "\n");
    scene_.now += 10s;
    return told_of(meter_.read(scene_, host_.path("runtime"), files_));
  }

  testing::FakeHost host_;
  Scene scene_{.host = {.root = host_.path()}};
  IoMeter meter_;
  probes::KeptFiles files_;
  Duration stalled_{};
  Bytes written_;
};

TEST_F(IoOverTime, AStallMustLastAndOnlyWhatWasWrittenDuringItCounts) {
  after(0s, {});
  EXPECT_EQ(after(9s, gibibytes(1)).message, "");
  for (int look = 0; look < 4; ++look) EXPECT_EQ(after(1s, gibibytes(1)).message, "") << look;

  for (int look = 0; look < 3; ++look)
    EXPECT_EQ(after(9s, look == 0 ? gibibytes(1) : Bytes()).message, "") << look;
  const Finding unexplained = after(9s, {});
  EXPECT_NE(unexplained.message.find("90% of 30s"), std::string::npos);
  EXPECT_EQ(unexplained.holder, "");

  for (int look = 0; look < 2; ++look) after(9s, mebibytes(100));
  EXPECT_EQ(after(9s, mebibytes(100)).holder, "ns/noisy");
  for (int look = 0; look < 2; ++look) after(0s, mebibytes(100));
  EXPECT_EQ(after(0s, mebibytes(100)).message, "");
}

TEST(InotifyHolders, EachUserHasALimitOfItsOwnAndASmallPartNamesNobody) {
  InotifyCensus census{.limits = {Amount(100), Amount(1000)}};
  const auto watches = [&] { return told_of(judge_inotify(census, &InotifyAmounts::watches)); };
  census.by_user[0][pod_id("quiet")] = {Amount(1), Amount(800)};
  census.by_user[1000][pod_id("noisy")] = {Amount(1), Amount(899)};
  EXPECT_EQ(watches().message, "");
  census.by_user[1000][pod_id("second")] = {Amount(1), Amount(1)};
  EXPECT_EQ(watches().holder, "ns/noisy");
  EXPECT_TRUE(watches().message.starts_with("user 1000 has 900 inotify watches of the 1000"));

  for (int pod = 0; pod < 45; ++pod) census.by_user[0][pod_id(std::to_string(pod))] = {Amount(2)};
  const Finding spread = told_of(judge_inotify(census, &InotifyAmounts::instances));
  EXPECT_NE(spread.message.find("91 inotify instances"), std::string::npos);
  EXPECT_EQ(spread.holder, "");
}

TEST(InotifyHolders, WatchesThatWereNotCountedAreUnknownUnlessTheKernelRefusesOne) {
  InotifyCensus census{.limits = {Amount(100), Amount(1000)}, .why_no_watches = "no memory"};
  census.by_user[0][pod_id("quiet")] = {Amount(1)};
  EXPECT_FALSE(judge_inotify(census, &InotifyAmounts::watches));
  census.refused.watches = true;
  const Finding full = told_of(judge_inotify(census, &InotifyAmounts::watches));
  EXPECT_NE(full.message.find("1000 inotify watches"), std::string::npos);
  EXPECT_EQ(full.holder, "");
}

TEST(InotifyProbe, CountsARealInstanceOnceHoweverManyDescriptorsItHas) {
  const testing::TempDir root;
  const std::string pid = std::to_string(getpid());
  make_folders(root.path("proc")).or_throw();
  ASSERT_EQ(symlink(("/proc/" + pid).c_str(), root.path("proc/" + pid).c_str()), 0);
  std::vector<Fd> held;
  for (int watches = 0; watches < 5; ++watches) {
    const int instance = held.emplace_back(inotify_init1(IN_CLOEXEC)).get();
    held.emplace_back(fcntl(instance, F_DUPFD_CLOEXEC, 100));
    for (int file = 0; file < watches * 100; ++file)
      ASSERT_GE(inotify_add_watch(instance, root.write(std::to_string(file), "").c_str(), IN_OPEN),
                0);
  }
  const auto instances = probes::list_inotify_instances(root.path(), true);
  ASSERT_EQ(instances.size(), 5U);
  EXPECT_EQ(instances.back().user, geteuid());
  EXPECT_EQ(instances.back().watches, Amount(400));
}

TEST(InotifyProbe, TheListOfTheLargestDefaultLimitFitsIn256Mi) {
  const testing::TempDir root;
  EXPECT_EQ(probes::memory_to_count_watches(root.path(), Amount(1 << 20)), mebibytes(256));
  EXPECT_EQ(probes::memory_to_count_watches(root.path(), Amount(2 << 20)), mebibytes(512));
  root.write("proc/sys/fs/inode-nr", "50000\t700\n");
  EXPECT_EQ(probes::memory_to_count_watches(root.path(), Amount(INT32_MAX)), mebibytes(16));
}

TEST(UnitOfProcess, IsFoundOnBothCgroupVersions) {
  const testing::TempDir host;
  const auto pids_dir_for = [&](const std::string& cgroups) {
    host.write("proc/7/cgroup", cgroups);
    const auto unit = probes::find_unit_of_process(host.path(), host.path("proc/7"));
    return unit ? unit->second.pids_dir : "none";
  };
  host.write("sys/fs/cgroup/pids/tasks", "");
  EXPECT_EQ(pids_dir_for("5:memory:/\n4:pids:/system.slice/k3s.service\n0::/other.scope\n"),
            host.path("sys/fs/cgroup/pids/system.slice/k3s.service"));
  host.write("sys/fs/cgroup/cgroup.controllers", "pids\n");
  EXPECT_EQ(pids_dir_for("0::/system.slice/crio.service/main\n"),
            host.path("sys/fs/cgroup/system.slice/crio.service"));
  for (const char* other : {"0::/\n", "0::/openrc.k3s\n", ""})
    EXPECT_EQ(pids_dir_for(other), "none");
}

TEST(TableCounters, NoLimitAndABrokenFileAreNoShortage) {
  const testing::TempDir unit;
  unit.write("pids.current", "95\n");
  for (const char* limit : {"max\n", "0\n", "10", "", "x\n"}) {
    unit.write("pids.max", limit);
    EXPECT_FALSE(probes::read_tasks(unit.path(), nullptr)) << limit;
  }
  unit.write("pids.max", "100\n");
  EXPECT_DOUBLE_EQ(probes::read_tasks(unit.path(), nullptr)->share(), 0.95);
}

}  // namespace
}  // namespace barostat::sampling
