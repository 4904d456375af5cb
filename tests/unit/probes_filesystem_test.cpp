#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "agent/base/host_paths.h"
#include "probes/dead_mounts.h"
#include "probes/filesystem.h"
#include "tests/support/mounts.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace barostat::probes {
namespace {

using testing::ScopedMount;

class FilesystemOnMounts : public ::testing::Test {
 protected:
  void SetUp() override { static_cast<void>(testing::enter_private_mounts()); }

  [[nodiscard]] FilesystemProbe probe_of(std::string_view folder, bool guessed = true) const {
    return {host.path(), {host.path(folder), guessed}};
  }
  [[nodiscard]] ScopedMount disk_at(std::string_view folder,
                                    const char* options = "size=1m") const {
    return ScopedMount::tmpfs(host.path(folder), options);
  }

  testing::TempDir host;
};

TEST_F(FilesystemOnMounts, FollowsBytesAndInodesToZero) {
  const auto disk = disk_at("kubelet", "size=1m,nr_inodes=10");
  auto probe = probe_of("kubelet");
  EXPECT_EQ(probe.read().bytes->available, amount_of(mebibytes(1)));
  disk.fill();
  EXPECT_EQ(probe.read().bytes->available.count(), 0);
  EXPECT_EQ(probe.read().bytes->capacity, amount_of(mebibytes(1)));
  EXPECT_EQ(probe.read().inodes->available.count(), 8);
  for (int i = 0; i < 8; ++i) make_folders(host.path(fmt::format("kubelet/{}", i))).or_throw();
  EXPECT_EQ(probe.read().inodes->available.count(), 0);
  EXPECT_EQ(probe.read().inodes->capacity.count(), 10);
  EXPECT_EQ(probe.read().fault, FilesystemFault::None);
}

TEST_F(FilesystemOnMounts, ZeroInodesInAllIsUnsupported) {
  const auto disk = disk_at("kubelet", "size=1m,nr_inodes=0");
  const FilesystemSample sample = probe_of("kubelet").read();
  EXPECT_TRUE(sample.bytes);
  EXPECT_EQ(sample.inodes.health(), Health::Unsupported);
}

TEST_F(FilesystemOnMounts, ASymlinkLeadsFromAFullDiskToAnEmptyOneInsideTheRoot) {
  const auto full = disk_at("var");
  const auto roomy = disk_at("mnt/data", "size=2m");
  ASSERT_EQ(symlink("/mnt/data", host.path("var/kubelet").c_str()), 0);
  full.fill();
  const FilesystemSample sample = probe_of("var/kubelet").read();
  EXPECT_EQ(sample.bytes->available, amount_of(mebibytes(2)));
  EXPECT_EQ(sample.source,
            fmt::format("{0}/var/kubelet -> {0}/mnt/data on {0}/mnt/data (tmpfs)", host.path()));
}

TEST_F(FilesystemOnMounts, OnlyAGuessedFolderIsStoodInForByItsParent) {
  const auto disk = disk_at("var");
  ASSERT_EQ(symlink("/mnt/gone", host.path("var/link").c_str()), 0);
  disk.set_filesystem_read_only(true);
  const FilesystemSample guessed = probe_of("var/lib/kubelet").read();
  EXPECT_EQ(guessed.bytes->capacity, amount_of(mebibytes(1)));
  EXPECT_EQ(guessed.fault, FilesystemFault::None);
  EXPECT_NE(guessed.source.find("is missing, so its parent " + host.path("var")),
            std::string::npos);
  EXPECT_EQ(probe_of("var/lib/kubelet", false).read().bytes.health(), Health::Unknown);
  EXPECT_EQ(probe_of("var/link/kubelet").read().bytes.health(), Health::Unknown);
}

TEST_F(FilesystemOnMounts, ASandboxIsHealthyUntilTheFilesystemItselfTurnsReadOnly) {
  const auto disk = disk_at("disk");
  const auto sandbox = ScopedMount::bind(host.path("disk"), host.path("kubelet"));
  sandbox.make_view_read_only();
  auto probe = probe_of("kubelet");
  for (const bool read_only : {false, true, false}) {
    disk.set_filesystem_read_only(read_only);
    EXPECT_EQ(probe.read().fault, read_only ? FilesystemFault::ReadOnly : FilesystemFault::None);
  }
}

TEST_F(FilesystemOnMounts, SeesADiskThatIsMountedLater) {
  const auto first = disk_at("kubelet");
  auto probe = probe_of("kubelet");
  first.set_filesystem_read_only(true);
  EXPECT_EQ(probe.read().fault, FilesystemFault::ReadOnly);
  const auto second = disk_at("kubelet", "size=2m");
  EXPECT_EQ(probe.read().fault, FilesystemFault::None);
  EXPECT_EQ(probe.read().bytes->capacity, amount_of(mebibytes(2)));
}

TEST_F(FilesystemOnMounts, TheHostsOwnMountCountsWhenItIsOfTheSameFilesystem) {
  const auto disk = disk_at("kubelet");
  disk.make_view_read_only();
  // This process plays PID 1, so that its read-only view is the host's own.
  const auto init = ScopedMount::bind(fmt::format("/proc/{}", getpid()), "/proc/1");
  EXPECT_EQ(FilesystemProbe("/", {host.path("kubelet")}).read().fault, FilesystemFault::ReadOnly);
}

TEST_F(FilesystemOnMounts, ARemountOnTheHostShowsInTheSandboxAtOnce) {
  const auto disk = disk_at("kubelet");
  const testing::Process init({"unshare", "--mount", "sh", "-c", "echo apart; exec sleep 600"});
  ASSERT_TRUE(testing::eventually([&] { return !init.out().empty(); }));
  const std::string pid = std::to_string(init.pid());
  const auto as_pid_1 = ScopedMount::bind("/proc/" + pid, "/proc/1");
  const auto remount_on_host = [&](const std::string& access) {
    return testing::run_program({"nsenter", "--mount", "--target", pid, "mount", "-o",
                                 "remount," + access, host.path("kubelet")})
        .status;
  };
  disk.make_view_read_only();
  ASSERT_EQ(remount_on_host("ro"), 0);
  FilesystemProbe probe("/", {host.path("kubelet")});
  EXPECT_EQ(probe.read().fault, FilesystemFault::ReadOnly);
  ASSERT_EQ(remount_on_host("rw"), 0);
  EXPECT_EQ(probe.read().fault, FilesystemFault::None);
}

TEST_F(FilesystemOnMounts, ADeadMountCostsOneThreadUntilItAnswers) {
  Fd fuse(open("/dev/fuse", O_RDWR | O_CLOEXEC));
  if (!fuse) return testing::skip_or_fail("/dev/fuse");
  const auto dead = ScopedMount::unanswered(fuse, host.path("dead"));
  const auto threads = [] { return list_folder("/proc/self/task").or_throw().size(); };
  ASSERT_TRUE(is_on_dead_mount(host.path("dead/a"), 1s));
  const std::size_t with_one_stuck = threads();
  EXPECT_TRUE(is_on_dead_mount(host.path("dead/b/c"), 60s));
  EXPECT_LE(threads(), with_one_stuck);
  EXPECT_FALSE(is_on_dead_mount(host.path("deadly/missing"), 60s));
  fuse = Fd();
  EXPECT_TRUE(testing::eventually([&] { return !is_on_dead_mount(host.path("dead/a")); }));
}

TEST(FilesystemProbe, AReadOnlyRootWithAWritableVarIsHealthy) {
  const testing::TempDir host;
  host.write("var/lib/kubelet/config.yaml", "");
  FilesystemProbe probe(host.path(), {host.path("var/lib/kubelet")});
  const std::string top = "1 0 8:1 / / ro - squashfs /dev/sda1 ro\n";
  const struct {
    const char* var;
    bool read_only;
  } cases[] = {{"2 1 8:2 / /var rw - ext4 /dev/sda2 rw\n", false},
               {"2 1 8:2 / /va", false},  // cut short
               {"2 1 8:2 / /var rw - ext4 /dev/sda2 rw,emergency_ro\n", true},
               {"2 1 8:2 / /var ro - ext4 /dev/sda2 rw\n", true},
               {"2 1 8:2 / /va", true},
               {"2 1 8:2 / /var rw - ext4 /dev/sda2 rw\n", false}};
  for (const auto& [var, read_only] : cases) {
    host.write("proc/1/mountinfo", top + var);
    EXPECT_EQ(probe.read().fault, read_only ? FilesystemFault::ReadOnly : FilesystemFault::None)
        << var;
  }
}

TEST(HostPaths, NoLinkLeadsOutOfTheRoot) {
  const testing::TempDir host;
  host.write("etc/file", "");
  for (const std::string& target : {std::string("/etc"), std::string("../../../etc"),
                                    std::string("/etc/../../etc/."), host.path("etc")}) {
    ASSERT_EQ(symlink(target.c_str(), host.path("link").c_str()), 0);
    EXPECT_EQ(resolve_in_root(host.path() + "/", host.path("link/file")).or_throw(),
              host.path("etc/file"));
    EXPECT_FALSE(resolve_in_root(host.path(), host.path("link/passwd"))) << target;
    EXPECT_FALSE(path_exists(as_host_opens(host.path(), host.path("link/passwd")))) << target;
    host.remove("link");
  }
  ASSERT_EQ(symlink("/loop", host.path("loop").c_str()), 0);
  EXPECT_EQ(resolve_in_root(host.path(), host.path("loop")).error().system_code, ELOOP);
}

}  // namespace
}  // namespace barostat::probes
