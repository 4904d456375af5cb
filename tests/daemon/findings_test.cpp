// Each finding, from a fake host's files to `status`, `doctor`, an Event and the metrics.
#include <unistd.h>

#include "tests/daemon/local_eviction.h"
#include "tests/support/doctor_report.h"

namespace barostat::testing {
namespace {

// Above any real PID, so that the kernel takes no two of their descriptors for the same.
constexpr int kNoisyPid = 5'000'001;
constexpr int kIdlePid = 5'000'002;
constexpr const char* kNoisyCgroup = "sys/fs/cgroup/kubepods/besteffort/poduid-noisy/";
constexpr const char* kRuntimeCgroup = "sys/fs/cgroup/system.slice/containerd.service/";

class NodeFindings : public LocalEviction {
 protected:
  NodeFindings() {
    add(FakePod{"noisy"}, mebibytes(10), [](Json& pod) {
      pod.at("status") = parse_json(R"({"startTime": "2026-01-01T00:00:00Z", "podIP": "10.1.0.7",
                                        "podIPs": [{"ip": "10.1.0.7"}, {"ip": "fd00::7"}]})",
                                    "")
                             .or_throw();
    });
    write(kNoisyCgroup, "c/cgroup.procs", kNoisyPid);
    write("sys/fs/cgroup/kubepods/besteffort/poduid-idle/", "c/cgroup.procs", kIdlePid);
    host_.write("proc/900/comm", "containerd\n");
    host_.write("proc/900/cmdline", "containerd");
    host_.write("proc/900/cgroup", "0::/system.slice/containerd.service\n");
    write("proc/sys/fs/", "inotify/max_user_instances", 10);
    write("proc/sys/fs/", "inotify/max_user_watches", 100);
    open_inotify(kIdlePid, 3, 5);
  }
  void write(const std::string& folder, const std::string& name, std::int64_t number) const {
    host_.write(folder + name, fmt::format("{}\n", number));
  }
  void open_as(int pid, int number, const char* target) const {
    make_folders(host_.path(fmt::format("proc/{}/fd", pid))).or_throw();
    ASSERT_EQ(symlink(target, host_.path(fmt::format("proc/{}/fd/{}", pid, number)).c_str()), 0);
  }
  void open_inotify(int pid, int number, int watches) const {
    std::string text = "pos:\t0\nflags:\t00\n";
    for (int watch = 0; watch < watches; ++watch) text += "inotify wd:1 ino:2 sdev:3 mask:2\n";
    host_.write(fmt::format("proc/{}/fdinfo/{}", pid, number), text);
    open_as(pid, number, "anon_inode:inotify");
  }
  [[nodiscard]] DoctorReport doctor() const {
    return {host_, {"--runtime-dir", daemon_->runtime_dir()}};
  }
  [[nodiscard]] Arguments top(const char* resource) const {
    return {"top", "--resource", resource, "--runtime-dir", daemon_->runtime_dir()};
  }
  [[nodiscard]] int events() const {
    const std::string text = local_.read("events.jsonl");
    return static_cast<int>(std::ranges::count_if(split(text, '\n'), [](std::string_view line) {
      return line.find("ResourceShort") != std::string_view::npos;
    }));
  }
  // It is the only finding.
  void expect_told(const std::string& resource, const Json& holder,
                   const std::string& words) const {
    const DoctorReport report = doctor();
    EXPECT_TRUE(report.says("problem " + resource + ": ") && report.says(words)) << report.text;
    const Json findings = daemon_->status()["findings"];
    ASSERT_EQ(findings.items().size(), 1U);
    EXPECT_EQ(findings.items()[0]["resource"].text(), resource);
    EXPECT_EQ(findings.items()[0]["holder"], holder);
    EXPECT_EQ(daemon_->metric("barostat_resource_short{resource=\"" + resource + "\"}"), 1);
    EXPECT_TRUE(eventually([&] { return events() == 1; }));
    EXPECT_FALSE(tainted());
    EXPECT_EQ(local_.read("evicted.yaml"), "");
  }
};

TEST_F(NodeFindings, WhatTheKernelDoesNotOfferIsUnknownAndNoProblem) {
  host_.remove("proc/sys/fs");
  start();
  const DoctorReport report = doctor();
  for (const char* resource :
       {"io", "inotify-watches", "inotify-instances", "conntrack", "open-files", "/run", "tasks"})
    EXPECT_TRUE(report.says(fmt::format("ok {}: unknown: ", resource))) << report.text;
  EXPECT_EQ(daemon_->status()["findings"], Json::array());
  EXPECT_EQ(daemon_->scrape().find("barostat_resource_short{"), std::string::npos);
  EXPECT_TRUE(run_barostat(top("inotify")).out.starts_with("The use of inotify is not known"));
}

TEST_F(NodeFindings, WatchesAreCountedOnDemandAndAShortageThatFlapsIsOneEvent) {
  start();
  ASSERT_TRUE(eventually([&] {
    return daemon_->metric(R"(barostat_resource_short{resource="inotify-watches"})") == 0;
  }));
  for (int round = 0; round < 3; ++round) {
    open_inotify(kNoisyPid, 3, 90);
    expect_told("inotify-watches", "default/noisy", "95 inotify watches of the 100");
    EXPECT_EQ(daemon_->scrape().find("noisy"), std::string::npos);
    EXPECT_EQ(use_of("default/noisy", "inotify"), Json(90));
    EXPECT_NE(run_barostat(top("inotify")).out.find("default/noisy"), std::string::npos);
    host_.remove(fmt::format("proc/{}", kNoisyPid));
    EXPECT_TRUE(doctor().says("ok findings: "));
  }
  EXPECT_TRUE(logs("inotify-watches is no longer short"));
  EXPECT_TRUE(holds_for([&] { return events() == 1; }, 1s));
}

TEST_F(NodeFindings, InstancesNameTheirHolderInAMetricOnRequestAndWithNoDaemon) {
  for (int number = 3; number < 11; ++number) open_inotify(kNoisyPid, number, 0);
  start({"--metrics-workloads"});
  await_pods(3);
  expect_told("inotify-instances", "default/noisy", "pod default/noisy holds 8");
  EXPECT_EQ(
      daemon_->metric(
          R"(barostat_workload_holding{namespace="default",resource="inotify-instances",workload="Pod/noisy"})"),
      1);
  EXPECT_TRUE(DoctorReport(host_, {}).says("uid-noisy) holds 8"));
}

TEST_F(NodeFindings, WatchesAreNotListedWithMemoryThatTheNodeCannotSpare) {
  write("proc/sys/fs/", "inotify/max_user_watches", 1 << 19);
  start();
  EXPECT_EQ(use_of("default/idle", "inotify"), Json(5));
  set_available(600);
  const Json report = report_of(top("inotify"));
  EXPECT_NE(report["detail"].text().find("could take 128Mi"), std::string::npos);
  EXPECT_TRUE(report["consumers"].items().at(0)["watches"].is_null());
  EXPECT_EQ(report["consumers"].items().at(0)["instances"], Json(1));
}

TEST_F(NodeFindings, ConntrackNamesWhoOpenedTheConnectionsWhereTheKernelListsThem) {
  start();
  await_pods(3);
  write("proc/sys/net/netfilter/", "nf_conntrack_max", 1000);
  write("proc/sys/net/netfilter/", "nf_conntrack_count", 900);
  expect_told("conntrack", {}, "900 connections of the 1000");
  const auto opened_by = [&](const std::string& source) {
    const std::string rest = " dst=10.1.0.9 sport=1 dport=2 src=10.1.0.9 dst=10.1.0.7 mark=0\n";
    host_.write("proc/net/nf_conntrack", "ipv4 2 udp 17 9 src=" + source + rest);
    return doctor();
  };
  EXPECT_TRUE(opened_by("10.1.0.7").says("pod default/noisy opened 100%"));
  EXPECT_TRUE(opened_by("fd00:0000:0000:0000:0000:0000:0000:0007").says("pod default/noisy"));
  EXPECT_TRUE(opened_by("192.0.2.1").says("; 192.0.2.1 opened 100%"));
}

TEST_F(NodeFindings, OpenFilesNameTheirHolder) {
  start();
  await_pods(3);
  for (int number = 0; number < 60; ++number) open_as(kNoisyPid, number, "socket:[1]");
  write("proc/sys/fs/", "file-max", 100);
  host_.write("proc/sys/fs/file-nr", "92\t0\t100\n");
  expect_told("open-files", "default/noisy", "92 files are open of the 100");
}

TEST_F(NodeFindings, TheRuntimesTasksMaxNamesItsUnit) {
  write(kRuntimeCgroup, "pids.max", 200);
  write(kRuntimeCgroup, "pids.current", 179);
  start();
  EXPECT_TRUE(doctor().says("ok findings: "));
  write(kRuntimeCgroup, "pids.current", 180);
  expect_told("tasks", "containerd.service", "containerd.service has 180 tasks of 200");
}

TEST_F(NodeFindings, ARuntimeThatStallsNamesTheWriterAndTopListsIt) {
  host_.write(std::string(kRuntimeCgroup) + "io.stat", "8:0 wbytes=1\n");
  const Instant began_at = monotonic_now();
  const std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(50ms)) {
      const Duration time = monotonic_now() - began_at;
      const Bytes written = scaled(mebibytes(20), seconds_of(time));
      host_.write(std::string(kRuntimeCgroup) + "io.pressure",
                  fmt::format("some total={}\nfull total=0\n", time.count()));
      host_.write(std::string(kNoisyCgroup) + "io.stat",
                  fmt::format("8:0 wbytes={}\n", written.count()));
      host_.write("proc/diskstats", fmt::format("8 0 sda 0 0 0 0 1 0 {} 0 0 {} 0\n",
                                                written.count() / 512, time / 1ms));
    }
  });
  start();
  await_pods(3);
  EXPECT_GT(use_of("default/noisy", "io").integer(), 0);
  EXPECT_NE(run_barostat(top("io")).out.find("default/noisy  sda"), std::string::npos);
  ASSERT_TRUE(eventually([&] { return !daemon_->status()["findings"].items().empty(); }, 3min));
  expect_told("io", "default/noisy", "pod default/noisy wrote");
}

}  // namespace
}  // namespace barostat::testing
