// What a pod's own files come to, and the bounds of a walk.
#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "probes/disk/survey.h"
#include "tests/support/fake_host.h"
#include "tests/support/mounts.h"
#include "tests/support/wait.h"

namespace barostat::probes {
namespace {

using testing::ScopedMount;

// On tmpfs a folder takes no blocks, so with files of whole pages the sums are exact.
class PodDiskOnMounts : public ::testing::Test {
 protected:
  void SetUp() override { static_cast<void>(testing::enter_private_mounts()); }

  static Bytes pages(int count) { return Bytes(getpagesize()) * count; }
  std::string put(const std::string& name, int page_count) const {
    return host.write(name, std::string(pages(page_count).count(), 'x'));
  }
  void run_in_layer(int pid, const std::string& layer) const {
    host.write(
        fmt::format("proc/{}/mountinfo", pid),
        "9 1 0:5 / / rw - overlay overlay rw,lowerdir=/l,upperdir=" + layer + ",workdir=/w\n");
  }
  [[nodiscard]] Reading<TreeUse> measure(Filesystem filesystem, const std::string& uid = "1") {
    const HostLayout layout{.root = host.path(),
                            .nodefs = {host.path("var/kubelet")},
                            .imagefs = {host.path("var/images")},
                            .kubelet_dir = host.path("var/kubelet"),
                            .pod_logs_dir = host.path("var/log")};
    WalkProgress progress;
    return survey_disks(layout, {}, memory, progress).filesystems.at(filesystem).pods[uid];
  }
  void set_processes(std::string_view pids) const {
    host.write("sys/fs/cgroup/kubepods/pod1/app/cgroup.procs", pids);
  }

  testing::FakeHost host;
  SurveyMemory memory;
  const std::string volumes = "var/kubelet/pods/1/volumes/kubernetes.io~empty-dir/";
};

TEST_F(PodDiskOnMounts, EachPartIsChargedToTheFilesystemThatItIsOn) {
  const auto var = ScopedMount::tmpfs(host.path("var"), "size=8m");
  const auto add_layer = [&] { put("var/images/7/fs/file", 4); };
  put("var/log/ns_web_1/app/0.log", 1);
  put(volumes + "cache/file", 2);
  put("var/kubelet/pods/2/volumes/kubernetes.io~empty-dir/other/file", 8);
  put("var/host-layer/file", 16);
  add_layer();
  set_processes("40\n41\n42\n43\n");  // 40 has ended
  run_in_layer(41, "/var/images/7/fs");
  run_in_layer(42, "/var/images/7/fs");
  run_in_layer(43, "/var/host-layer");
  run_in_layer(1, "/var/host-layer");
  EXPECT_EQ(measure(kNodefs)->use.bytes, pages(7));
  EXPECT_EQ(measure(kImagefs)->use.bytes, pages(7));

  const auto images = ScopedMount::tmpfs(host.path("var/images"), "size=8m");
  add_layer();
  EXPECT_EQ(measure(kNodefs)->use.bytes, pages(3));
  EXPECT_EQ(measure(kImagefs)->use.bytes, pages(4));
  EXPECT_EQ(measure(kImagefs)->use.inodes.count(), 2);

  const auto logs = ScopedMount::tmpfs(host.path("var/log"), "size=8m");
  put("var/log/ns_web_1/app/0.log", 1);
  EXPECT_EQ(measure(kNodefs)->use.bytes, pages(2));
  EXPECT_FALSE(measure(kNodefs, "absent") || measure(kNodefs, "../pods/2"));
}

TEST_F(PodDiskOnMounts, ALayerCountsUntilItIsRemovedThoughItsContainerHasEnded) {
  const auto var = ScopedMount::tmpfs(host.path("var"), "size=8m");
  put("var/log/ns_web_1/app/0.log", 1);
  put("var/images/7/fs/file", 4);
  set_processes("41\n");
  run_in_layer(41, "/var/images/7/fs");
  EXPECT_EQ(measure(kImagefs)->use.bytes, pages(5));
  set_processes("");
  EXPECT_EQ(measure(kImagefs)->use.bytes, pages(5));
  std::filesystem::remove_all(host.path("var/images/7"));
  EXPECT_EQ(measure(kImagefs)->use.bytes, pages(1));
  EXPECT_TRUE(memory.mounts.at("1").layers.empty());
}

TEST_F(PodDiskOnMounts, OnlyBlocksThatThePodHoldsCount) {
  const auto var = ScopedMount::tmpfs(host.path("var"), "size=8m");
  const std::string file = put(volumes + "v/file", 1);
  const std::string outside = parent_folder(put("var/outside/file", 16));
  ASSERT_EQ(link(file.c_str(), (file + "-again").c_str()), 0);
  ASSERT_EQ(symlink(outside.c_str(), (file + "-link").c_str()), 0);
  ASSERT_EQ(truncate(put(volumes + "v/sparse", 0).c_str(), gibibytes(1).count()), 0);
  const auto same_device = ScopedMount::bind(outside, host.path(volumes + "v/bound"));
  const auto in_memory = ScopedMount::tmpfs(host.path(volumes + "memory"), "size=8m");
  put(volumes + "memory/file", 8);
  const Fd fuse(open("/dev/fuse", O_RDWR | O_CLOEXEC));
  if (!fuse) return testing::skip_or_fail("/dev/fuse");
  const auto dead = ScopedMount::unanswered(fuse, host.path(volumes + "v/dead"));
  const TreeUse disk = *measure(kNodefs);
  EXPECT_EQ(disk.use.bytes, pages(1));
  EXPECT_EQ(disk.use.inodes.count(), 5);  // two folders, the file, the symlink, the sparse file
  EXPECT_FALSE(disk.partial);
}

TEST(DiskWalk, StopsAtItsBoundsAndSaysSo) {
  const testing::TempDir tree;
  tree.write("a/b/c/file", "");
  const auto walk = [&](WalkBounds bounds) {
    WalkProgress progress;
    const TreeUse use = measure_tree(tree.path(), bounds, {}, progress).or_throw();
    return std::pair(use.use.inodes.count(), use.partial);
  };
  EXPECT_EQ(walk({.files = 1, .folders = 4, .names = 4, .depth = 4}), std::pair(5L, false));
  EXPECT_EQ(walk({.files = 0}), std::pair(5L, true));
  EXPECT_EQ(walk({.folders = 2}), std::pair(3L, true));
  EXPECT_EQ(walk({.names = 2}), std::pair(3L, true));
  EXPECT_EQ(walk({.depth = 1, .descents = 0}), std::pair(2L, true));
  EXPECT_EQ(walk({.depth = 1, .descents = 1}), std::pair(5L, false));
}

TEST(DiskWalk, SizesAFileThatIsBeingWrittenEvenPastItsBound) {
  const testing::TempDir tree;
  struct statx file {};
  ASSERT_TRUE(look_at_entry(AT_FDCWD, tree.write("file", std::string(1 << 20, 'x')).c_str(), file));
  WalkProgress progress;
  const TreeUse use =
      measure_tree(tree.path(), {.files = 0}, {.sought = {id_of(file)}}, progress).or_throw();
  EXPECT_GE(use.use.bytes, mebibytes(1));
}

TEST(DiskWalk, EndsAtItsDeadlineOnlyIfItMayAndWheneverItIsGivenUp) {
  const testing::TempDir tree;
  tree.write("file", "");
  WalkProgress progress;
  progress.set_deadline(Instant());
  EXPECT_TRUE(measure_tree(tree.path(), {}, {}, progress));
  EXPECT_EQ(measure_tree(tree.path(), {.may_be_cut_short = true}, {}, progress).error().system_code,
            ETIMEDOUT);
  EXPECT_EQ(progress.give_up(), tree.path());
  EXPECT_FALSE(measure_tree(tree.path(), {}, {}, progress));
}

}  // namespace
}  // namespace barostat::probes
