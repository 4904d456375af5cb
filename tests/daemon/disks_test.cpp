#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "agent/base/text.h"
#include "tests/daemon/local_eviction.h"
#include "tests/support/doctor_report.h"
#include "tests/support/fake_disk.h"

namespace barostat::testing {
namespace {

constexpr const char* kWalksDone = R"(barostat_disk_walks_total{outcome="done"})";

// 200Mi with a threshold of 80Mi, of which a bystander holds enough to cure any shortage here.
class Disks : public LocalEviction {
 protected:
  void SetUp() override {
    if (!enter_private_mounts()) return;
    disk_.emplace(host_, "size=200m,nr_inodes=1000");
    add(db_, mebibytes(10));
    disk().append(in_empty_dir(idle_), mebibytes(30));
  }
  [[nodiscard]] const FakeDisk& disk() const { return disk_.value(); }
  static std::string in_empty_dir(const FakePod& pod) {
    return "var/lib/kubelet/pods/" + pod.uid + "/volumes/kubernetes.io~empty-dir/scratch/file";
  }

  void guard() {
    start({"--eviction-hard", "nodefs.available<80Mi"});
    ASSERT_TRUE(eventually([&] { return daemon_->metric(kWalksDone) >= 1; }));
  }
  // So that no walk measures the change halfway.
  void at_once(const std::function<void()>& change) {
    daemon_->process().signal(SIGSTOP);
    change();
    daemon_->process().signal(SIGCONT);
  }
  // By 3Mi after each walk, for which there is room 25 times under the threshold.
  [[nodiscard]] bool grow_until(const std::string& file, const std::function<bool()>& done) {
    std::optional<double> walks;
    int left = 25;
    return eventually([&] {
      const auto latest = daemon_->metric(kWalksDone);
      if (std::exchange(walks, latest) != latest && left-- > 0) disk().append(file, mebibytes(3));
      return done();
    });
  }
  [[nodiscard]] Json top() const {
    return report_of({"top", "--resource", "disk", "--runtime-dir", daemon_->runtime_dir()});
  }

  const FakePod db_{"db"};
  std::optional<FakeDisk> disk_;
};

TEST_F(Disks, AnEmptyDirIsItsPodsOwnWhereTheKubeletsFolderIsABindMount) {
  disk().append("var/nvme/kubelet/pods/uid-db/volumes/kubernetes.io~empty-dir/scratch/file",
                mebibytes(8));
  disk().append("var/nvme/pv/table", mebibytes(4));
  const auto bound =
      ScopedMount::bind(host_.path("var/nvme/kubelet"), host_.path("var/lib/kubelet"));
  const std::string table = host_.read("proc/1/mountinfo");
  host_.write("proc/1/mountinfo",
              table + fmt::format("3 2 {} /nvme/kubelet /var/lib/kubelet rw - tmpfs test rw\n",
                                  split(split(table, '\n')[1], ' ')[2]));
  disk().run(40, db_.uid,
             {{"/var/nvme/kubelet/pods/uid-db/volumes/kubernetes.io~empty-dir/scratch"},
              {"/var/nvme/pv"}});
  guard();
  const Json report = top();
  for (const Json& consumer : report["consumers"].items()) {
    if (consumer["name"].text() != "default/db") continue;
    EXPECT_EQ(consumer["usage"], Json(mebibytes(12)));
    EXPECT_EQ(consumer["volumes"],
              Json::array({Json::object({{"path", "/var/nvme/pv"}, {"usage", mebibytes(4)}})}));
    return;
  }
  FAIL() << "top does not list the pod";
}

TEST_F(Disks, LayersThatAreBoundOnThemselvesCountOnceAndAnotherFoldersMountIsNotEntered) {
  host_.write("etc/crio/crio.conf", "");
  const std::string store = "var/lib/containers/storage/";
  disk().append(store + "overlay/image/diff/file", mebibytes(20));
  disk().append(store + "overlay/container/diff/file", mebibytes(6));
  disk().append("var/elsewhere/file", mebibytes(5));
  const auto itself =
      ScopedMount::bind(host_.path(store + "overlay"), host_.path(store + "overlay"));
  const auto other = ScopedMount::bind(host_.path("var/elsewhere"), host_.path(store + "other"));
  disk().run(40, db_.uid);
  host_.write("proc/40/mountinfo", "9 8 0:5 / / rw - overlay overlay rw,upperdir=/" + store +
                                       "overlay/container/diff\n");
  guard();
  EXPECT_EQ(use_of("/var/lib/containers/storage", "disk"), Json(mebibytes(20)));
  EXPECT_EQ(use_of("default/db", "disk"), Json(mebibytes(6)));
}

TEST_F(Disks, AVolumesWriterIsChargedAndEvictedAloneAlsoAfterARestart) {
  const Fd table = disk().open_to_append("var/local/pv/table");
  disk().run(40, db_.uid, {{"/var/local/pv"}});
  disk().hand_over(table, 40);
  guard();
  disk().append("var/local/pv/table", mebibytes(91));
  ASSERT_TRUE(grow_until("var/local/pv/table", [&] { return evicted(db_); }));
  EXPECT_TRUE(logs("it is filling its volume /var/local/pv"));
  EXPECT_TRUE(logs("The data stays"));
  const Arguments replay{"replay", "--incident", "1", "--runtime-dir", daemon_->runtime_dir()};
  EXPECT_TRUE(eventually([&] {
    return run_barostat(replay).out.find("would evict pod default/db") != std::string::npos;
  }));
  db_.end(host_);
  daemon_->restart(SIGTERM);
  EXPECT_TRUE(
      logs("evicting nothing because the growth is outside pods, in the folder /var/local/pv"));
  EXPECT_FALSE(evicted(idle_));
  EXPECT_TRUE(path_exists(host_.path("var/local/pv/table")));
}

TEST_F(Disks, OneFallocateInAVolumeIsNamedEverywhereAndCostsNobody) {
  disk().append("var/local/pv/table", mebibytes(1));
  disk().run(40, db_.uid, {{"/var/local/pv"}});
  disk().append("var/lib/containerd/layer", mebibytes(2));
  guard();
  at_once([&] { disk().append("var/local/pv/table", mebibytes(99)); });
  const std::string named =
      "the growth is in the volume /var/local/pv of pod default/db, which grew by 99Mi";
  ASSERT_TRUE(logs("evicting nothing because " + named));
  EXPECT_NE(to_json_text(daemon_->status()["decisions"]).find(named), std::string::npos);

  const Json first = top()["consumers"].items().at(0);
  EXPECT_EQ(first["name"].text(), "default/db");
  EXPECT_EQ(first["usage"], Json(mebibytes(100)));
  EXPECT_EQ(first["volumes"].items().at(0)["path"].text(), "/var/local/pv");

  // With no history, too.
  const Json rank =
      report_of(Arguments{"rank", "--resource", "disk", "--eviction-hard", "nodefs.available<80Mi",
                          "--runtime-dir", host_.path("none")} +
                on_this_node());
  ASSERT_EQ(rank["pods"].items().size(), 3U);
  for (const Json& pod : rank["pods"].items()) {
    EXPECT_EQ(pod["victim"], Json(false));
    EXPECT_EQ(pod["usage"] == Json(mebibytes(100)), pod["name"].text() == "db");
  }
  EXPECT_EQ(rank["folders"].items().at(0)["name"].text(), "/var/lib/containerd");
  EXPECT_EQ(local_.read("evicted.yaml"), "");
}

TEST_F(Disks, ADeletedFileThatGrowsCostsOnlyItsPod) {
  disk().run(40, db_.uid);
  const Fd file = disk().open_to_append(in_empty_dir(db_));
  disk().hand_over(file, 40);
  host_.remove(in_empty_dir(db_));
  guard();
  at_once([&] { FakeDisk::append(file, mebibytes(100)); });
  ASSERT_TRUE(logs("the growth is in pod default/db, which grew by 100Mi"));
  for (int write = 0; write < 2; ++write) {
    const auto walks = daemon_->metric(kWalksDone);
    at_once([&] { FakeDisk::append(file, mebibytes(10)); });
    ASSERT_TRUE(eventually([&] { return daemon_->metric(kWalksDone) > walks; }));
  }
  ASSERT_TRUE(logs("evicted pod default/db"));
  EXPECT_FALSE(evicted(idle_));
}

TEST_F(Disks, EachFolderThatFillsTheDiskIsNamedAndNotItsShipper) {
  disk().run(40, db_.uid, {{"/var/log"}});
  guard();
  at_once([&] { disk().append("var/lib/containerd/old-image", mebibytes(91)); });
  EXPECT_TRUE(logs("outside pods, in the image store /var/lib/containerd, which grew by 91Mi"));
  ASSERT_TRUE(grow_until("var/log/syslog", [&] {
    return daemon_->logged("outside pods, in the folder /var/log, which grew");
  }));
  EXPECT_TRUE(eventually(
      [&] { return local_.read("events.jsonl").find("/var/log,") != std::string::npos; }));
  const Json consumers = top()["consumers"];
  EXPECT_EQ(consumers.items().at(0)["name"].text(), "/var/lib/containerd");
  EXPECT_EQ(consumers.items().at(1)["name"].text(), "/var/log");
  EXPECT_EQ(consumers.items().at(1)["kind"].text(), "host");
  EXPECT_EQ(local_.read("evicted.yaml"), "");
}

TEST_F(Disks, AWalkIsIdleAndComesOnlyWhenFreeSpaceHasMoved) {
  disk().append("var/log/syslog", mebibytes(1));
  guard();
  const std::string tasks = fmt::format("/proc/{}/task/", daemon_->process().pid());
  std::string io_class;
  for (const std::string& task : list_folder(tasks).or_throw()) {
    const auto name = read_file(tasks + task + "/comm", kibibytes(1));
    if (!name || *name != "walk-disks\n") continue;
    io_class = run_program({"ionice", "--pid", task}).out;
  }
  EXPECT_EQ(io_class, "idle\n");
  disk().append("var/log/syslog", mebibytes(100));
  // It has looked again and again by now, to wait out a dip.
  ASSERT_TRUE(logs("in the folder /var/log"));
  EXPECT_LE(daemon_->metric(kWalksDone).value(), 3);
}

TEST_F(Disks, AReadOnlyDiskThatIsShortOfInodesCostsNobody) {
  start({"--eviction-hard", "nodefs.inodesFree<500"});
  ASSERT_TRUE(eventually([&] { return daemon_->metric(kWalksDone) >= 1; }));
  at_once([&] {
    for (int number = 0; number < 600; ++number)
      host_.write(in_empty_dir(db_) + std::to_string(number), "");
    disk().mount().set_filesystem_read_only(true);
  });
  EXPECT_TRUE(
      logs("because the filesystem is read-only, which no eviction mends. Now nodefs.inodesFree"));
  EXPECT_EQ(local_.read("evicted.yaml"), "");
}

TEST_F(Disks, AWalkThatHangsIsGivenUpAndWithNoCauseNobodyGoes) {
  const Fd fuse(open("/dev/fuse", O_RDWR | O_CLOEXEC));
  if (!fuse) return skip_or_fail("/dev/fuse");
  const auto dead =
      ScopedMount::unanswered(fuse, host_.path("var/lib/kubelet/pods/" + db_.uid + "/volumes"));
  disk().append(in_empty_dir(idle_), mebibytes(100));
  start({"--eviction-hard", "nodefs.available<80Mi", "--threshold-trial-period", "0s"});
  ASSERT_TRUE(
      logs("gave up a walk of the disks: " + host_.path("var/lib/kubelet/pods/" + db_.uid)));
  EXPECT_EQ(daemon_->metric(R"(barostat_disk_walks_total{outcome="given_up"})"), 1);
  EXPECT_TRUE(logs("evicting nothing because nothing has grown enough"));
  EXPECT_FALSE(evicted(idle_));
  EXPECT_EQ(daemon_->metric(R"(barostat_disk_walks_total{outcome="given_up"})"), 1);
  daemon_->process().signal(SIGTERM);
  EXPECT_EQ(daemon_->process().wait(), 0);
}

TEST_F(Disks, ImagefsIsTheSnapshottersFolder) {
  const std::string folder =
      host_.path("var/lib/containerd/io.containerd.snapshotter.v1.overlayfs");
  const auto snapshots = ScopedMount::tmpfs(folder, "size=1m");
  snapshots.fill();
  EXPECT_EQ(checked("imagefs.available")["state"].text(), "low");
  EXPECT_EQ(checked("nodefs.available")["state"].text(), "ok");
  start({"--eviction-hard", "imagefs.available<15%"});
  EXPECT_TRUE(logs("1Mi in the image store /var/lib/containerd/io.containerd.snapshotter"));
}

TEST_F(Disks, ALogFilesystemOfItsOwnIsReportedAndTaintsNothing) {
  EXPECT_TRUE(checked("logfs.available").is_null());
  const auto log_disk = ScopedMount::tmpfs(host_.path("var/log"), "size=1m");
  EXPECT_EQ(checked("logfs.available")["state"].text(), "ok");
  log_disk.fill();
  EXPECT_EQ(checked("logfs.available")["state"].text(), "low");
  const DoctorReport doctor(host_, {"--client", "local", "--local-dir", local_.path()});
  EXPECT_TRUE(
      doctor.says("problem logfs.available: the filesystem of the pods' logs is nearly full"))
      << doctor.text;
  guard();
  EXPECT_EQ(daemon_->metric(R"(barostat_signal_state{signal="logfs.available",state="low"})"), 1);
  EXPECT_EQ(daemon_->metric(R"(barostat_signal_available_bytes{signal="logfs.available"})"), 0);
  EXPECT_EQ(daemon_->status()["conditions"]["DiskPressure"]["status"].text(), "False");
}

TEST_F(Disks, DoctorAdvisesNoThreshold) {
  const DoctorReport doctor(host_,
                            {"--client", "local", "--local-dir", local_.path(), "--kubelet-config",
                             host_.write("kubelet.yaml", "kind: KubeletConfiguration\n")});
  EXPECT_TRUE(doctor.says("ok imagefs.available")) << doctor.text;
  EXPECT_FALSE(doctor.says("eviction-hard")) << doctor.text;
}

// With no setting, on a disk of 1000Mi whose threshold is the kubelet's 150Mi.
class DisksByDefault : public Disks {
 protected:
  void SetUp() override {
    if (!enter_private_mounts()) return;
    disk_.emplace(host_, "size=1000m,nr_inodes=10m");
    add(db_, mebibytes(10));
    disk().append(in_empty_dir(idle_), mebibytes(100));
    disk().append("var/lib/containerd/layer", mebibytes(599));
    disk().append(kTable, mebibytes(1));
    disk().run(40, db_.uid, {{"/var/local/pv"}});
    host_.write("var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n");
  }
  void guard_by_default() {
    start({"--config", host_.write("empty.conf", "")});
    ASSERT_TRUE(eventually([&] { return daemon_->metric(kWalksDone) >= 1; }));
  }
  // From 300Mi free, by 6Mi after each walk. Returns what is free when a pod goes, or else `least`.
  int fill_until_one_goes(const std::string& file, bool by_pod, int least_mib) {
    int free_mib = 300;
    for (; free_mib > least_mib && local_.read("evicted.yaml").empty(); free_mib -= 6) {
      const auto walks = daemon_->metric(kWalksDone);
      at_once([&] {
        disk().append(file, mebibytes(6));
        if (by_pod) disk().set_bytes_written(40, mebibytes(306 - free_mib));
      });
      if (free_mib < 290 && !eventually([&] { return daemon_->metric(kWalksDone) > walks; }))
        return 0;
    }
    return free_mib;
  }
  void expect_db_to_go_ahead(const std::string& file, bool has_counter) {
    guard_by_default();
    EXPECT_GT(fill_until_one_goes(file, has_counter, 144), 150);
    EXPECT_TRUE(logs("evicted pod default/db"));
    EXPECT_TRUE(logs("added taint node.kubernetes.io/disk-pressure"));
    EXPECT_FALSE(evicted(idle_));
  }

  static constexpr const char* kTable = "var/local/pv/table";
};

TEST_F(DisksByDefault, AVolumesWriterGoesBeforeTheKubeletsThreshold) {
  expect_db_to_go_ahead(kTable, true);
  const Arguments replay{"replay", "--incident", "1", "--runtime-dir", daemon_->runtime_dir()};
  EXPECT_TRUE(eventually([&] {
    return run_barostat(replay).out.find("would evict pod default/db") != std::string::npos;
  }));
}

TEST_F(DisksByDefault, SoDoesOneThatWritesEightyFoldersDeep) {
  expect_db_to_go_ahead(in_empty_dir(db_) + "/" + join(std::vector<std::string>(80, "d"), "/"),
                        false);
}

TEST_F(DisksByDefault, WhatTheHostPutsInAVolumeBringsNoTaintBeforeTheThresholdAndCostsNobody) {
  guard_by_default();
  EXPECT_EQ(fill_until_one_goes(kTable, false, 156), 156);
  EXPECT_FALSE(daemon_->logged("DiskPressure is True"));
  for (int write = 0; write < 10; ++write) {
    const auto walks = daemon_->metric(kWalksDone);
    at_once([&] { disk().append(kTable, mebibytes(6)); });
    ASSERT_TRUE(eventually([&] { return daemon_->metric(kWalksDone) > walks; }));
  }
  EXPECT_TRUE(logs("evicting nothing because the growth is in the volume /var/local/pv"));
  EXPECT_EQ(local_.read("evicted.yaml"), "");
}

}  // namespace
}  // namespace barostat::testing
