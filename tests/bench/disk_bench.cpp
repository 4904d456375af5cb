// What the history of disks costs, on an ext4 image of its own.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "tests/bench/figures.h"
#include "tests/bench/process_figures.h"
#include "tests/support/fake_pods.h"
#include "tests/support/mounts.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

constexpr const char* kWalksEnded = R"(barostat_disk_walks_total{outcome="done"})";

class DiskCost : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!enter_private_mounts()) return;
    shell(fmt::format("truncate -s 8G {0} && mkfs.ext4 -q -N 1300000 -E lazy_itable_init=0 {0}",
                      image_));
    mount();
    for (const char* folder : {"var/lib/kubelet", "var/lib/containerd"}) {
      make_folders(host_.path(folder)).or_throw();
    }
  }
  void TearDown() override {
    daemon_.reset();
    run_program({"umount", host_.path("var")});
  }

  static void shell(const std::string& script) {
    const Outcome outcome = run_program({"sh", "-c", script});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
  void mount() { shell(fmt::format("mount -o loop {} {}", image_, host_.path("var"))); }

  void make_files(const std::string& folder, int count) const {
    for (int number = 0; number < count; ++number) {
      const std::string part = host_.path(fmt::format("{}/{}", folder, number / 100));
      if (number % 100 == 0) make_folders(part).or_throw();
      ASSERT_TRUE(Fd(creat(fmt::format("{}/file-{}", part, number).c_str(), 0600)));
    }
  }
  void add_pods(int count, int files_each) {
    for (int number = 0; number < count; ++number) {
      const FakePod pod{fmt::format("pod-{}", number)};
      pod.set_memory(host_, mebibytes(4));
      pod.set_threads(host_, 10);
      local_.write("pods/" + pod.uid + ".json", to_json_text(pod.manifest("edge")));
      make_files(fmt::format("var/log/pods/default_{}_{}", pod.name, pod.uid), 2);
      make_files("var/lib/kubelet/pods/" + pod.uid + "/volumes/kubernetes.io~empty-dir/v",
                 files_each);
    }
  }
  // With nothing of the filesystem cached.
  void start_cold() {
    shell("umount " + host_.path("var"));
    mount();
    daemon_.emplace(
        host_, Arguments{"--client", "local", "--local-dir", local_.path(), "--node-name", "edge",
                         "--config", local_.write("empty.conf", "")});
  }
  [[nodiscard]] double walks() const { return daemon_->metric(kWalksEnded).value_or(0); }
  [[nodiscard]] ProcessFigures figures() { return ProcessFigures(daemon_->process().pid()); }
  double read_mib() { return figures().field("io", "read_bytes") / (1 << 20); }

  void report_walk(const std::string& name, const std::function<void()>& cause) {
    const bool first = !daemon_;
    const double cpu_before = first ? 0 : figures().cpu_seconds();
    const double read_before = first ? 0 : read_mib();
    const double walks_before = first ? 0 : walks();
    const auto time = [&] { return daemon_->metric("barostat_disk_walk_seconds_total").value(); };
    const double time_before = first ? 0 : time();
    cause();
    ASSERT_TRUE(eventually(
        [&] {
          std::this_thread::sleep_for(1s);  // each scrape costs CPU too
          return walks() > walks_before;
        },
        10min));
    report(name + ": time", time() - time_before, "s");
    report(name + ": CPU", figures().cpu_seconds() - cpu_before, "s");
    report(name + ": read from the disk", read_mib() - read_before, "MiB");
  }

  TempDir scratch_;
  const std::string image_ = scratch_.path("ext4");
  FakeHost host_;
  TempDir local_;
  std::optional<RunningDaemon> daemon_;
};

TEST_F(DiskCost, OfOneWalkOverAMillionFiles) {
  add_pods(5, 100'000);
  make_files("var/lib/containerd", 500'000);
  report_walk("first walk, cold", [&] { start_cold(); });
  report("peak resident", figures().field("status", "VmHWM") / 1024, "MiB");
  const Json top = parse_json(run_barostat({"top", "--resource", "inodes", "-o", "json",
                                            "--runtime-dir", daemon_->runtime_dir()})
                                  .out,
                              "top")
                       .or_throw();
  std::int64_t named = 0;
  for (const Json& one : top["consumers"].items()) {
    if (one["name"].text() != "(the rest)") named += one["usage"].integer().value();
  }
  EXPECT_GE(named, 1'000'000);
  report_walk("the pods' half million again, cached", [&] {
    run_barostat({"top", "--resource", "disk", "--runtime-dir", daemon_->runtime_dir()});
  });
}

// The logs grow by 1Mi a minute in all, and nothing else changes.
TEST_F(DiskCost, OfAnHourAtRestWith110Pods) {
  add_pods(110, 100);
  make_files("var/lib/containerd", 100'000);
  start_cold();
  ASSERT_TRUE(eventually([&] { return walks() >= 1; }));
  const double cpu_before = figures().cpu_seconds();
  const double read_before = read_mib();
  const double walks_before = walks();
  const Instant began = monotonic_now();
  for (int minute = 0; minute < 60; ++minute) {
    host_.write(fmt::format("var/log/pods/default_pod-{0}_uid-pod-{0}/0.log", minute),
                std::string(1 << 20, 'x'));
    std::this_thread::sleep_until(began + 1min * (minute + 1));
  }
  const double cpu_seconds = figures().cpu_seconds() - cpu_before;
  report("walks", walks() - walks_before, "");
  report("CPU of the whole daemon", cpu_seconds, "s");
  report("  as a share of one core", 100 * cpu_seconds / seconds_of(1h), "%", 0.1);
  report("read from the disk", read_mib() - read_before, "MiB");
  report("private (anonymous)", figures().field("smaps_rollup", "Anonymous") / 1024, "MiB", 6);
}

}  // namespace
}  // namespace barostat::testing
