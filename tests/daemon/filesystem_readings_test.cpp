// Filesystems that take no writes, and where the images are. Each case has its healthy twin.
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fuse.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "tests/daemon/local_eviction.h"
#include "tests/support/doctor_report.h"
#include "tests/support/mounts.h"

namespace barostat::testing {
namespace {

// As XFS that has shut down, it fails every call with EIO. `device` is that of a FUSE mount.
void answer_with_errors(const std::stop_token& stop, const Fd& device) {
  std::vector<fuse_in_header> buffer(65536);
  for (pollfd ready{device.get(), POLLIN, 0}; !stop.stop_requested();) {
    if (poll(&ready, 1, 50) <= 0 ||
        read(device.get(), buffer.data(), buffer.size() * sizeof(fuse_in_header)) <= 0)
      continue;
    struct {
      fuse_out_header header;
      fuse_init_out init{.major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION};
    } reply{{sizeof(fuse_out_header), -EIO, buffer[0].unique}};
    if (buffer[0].opcode == FUSE_INIT) reply.header = {sizeof(reply), 0, buffer[0].unique};
    std::ignore = write(device.get(), &reply, reply.header.len);
  }
}

class FilesystemReadings : public LocalEviction {
 protected:
  // The fake host lies on a real disk, whose free space must not count.
  [[nodiscard]] Json disk_condition() const {
    return report_of(
        {"check", "--host-root", host_.path(), "--eviction-hard",
         "nodefs.available<1,imagefs.available<1,nodefs.inodesFree<1,imagefs.inodesFree<1"})
        ["conditions"]["DiskPressure"];
  }
  void set_mounts(const std::string& lines) const {
    host_.write("proc/1/mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n" + lines);
  }
};

TEST_F(FilesystemReadings, OneThatGivesIoErrorsTaintsAndEvictsNobody) {
  const Fd fuse(open("/dev/fuse", O_RDWR | O_CLOEXEC));
  if (!enter_private_mounts()) return;
  if (!fuse) return skip_or_fail("/dev/fuse");
  start();
  EXPECT_TRUE(holds_for([&] { return !tainted(); }, 2s));
  {
    const auto failed = ScopedMount::unanswered(fuse, host_.path("var/lib/containerd"));
    const std::jthread server(answer_with_errors, std::cref(fuse));
    ASSERT_TRUE(logs("DiskPressure is True: imagefs has shut down"));
    EXPECT_TRUE(eventually([&] { return tainted(); }));
    EXPECT_TRUE(nobody_goes());
    const Outcome named = run_barostat({"check", "--host-root", host_.path(), "--nodefs-path",
                                        host_.path("var/lib/containerd/below")});
    EXPECT_NE(named.out.find("nodefs has shut down"), std::string::npos) << named.err;
    EXPECT_TRUE(
        DoctorReport(host_, {}).says("problem imagefs.available: the filesystem has shut down"));
  }
  EXPECT_TRUE(eventually([&] { return !tainted(); }));
}

TEST_F(FilesystemReadings, Ext4ThatNamesItsShutdownIsPressure) {
  set_mounts("2 1 8:2 / /var/lib/kubelet rw - ext4 /dev/sda2 rw,errors=remount-ro\n");
  EXPECT_EQ(disk_condition()["status"].text(), "False");
  set_mounts("2 1 8:2 / /var/lib/kubelet rw - ext4 /dev/sda2 rw,shutdown\n");
  EXPECT_EQ(disk_condition()["reason"].text(), "BarostatFilesystemFailed");
}

TEST_F(FilesystemReadings, AReadOnlyLogFolderTaintsAndAFullOneDoesNot) {
  if (!enter_private_mounts()) return;
  const auto logs_disk = ScopedMount::tmpfs(host_.path("var/log"), "size=1m");
  make_folders(host_.path("var/log/pods")).or_throw();
  logs_disk.fill();
  start();
  EXPECT_TRUE(holds_for([&] { return !tainted(); }, 3s));
  logs_disk.set_filesystem_read_only(true);
  ASSERT_TRUE(logs("DiskPressure is True: logfs has turned read-only"));
  EXPECT_TRUE(eventually([&] { return tainted(); }));
  EXPECT_TRUE(nobody_goes());
  EXPECT_EQ(report_of({"incidents", "--runtime-dir", daemon_->runtime_dir()})["incidents"]
                .items()
                .at(0)["signal"]
                .text(),
            "logfs.available");
  logs_disk.set_filesystem_read_only(false);
  EXPECT_TRUE(eventually([&] { return !tainted(); }));
}

TEST_F(FilesystemReadings, BtrfsIsPressureOnlyWithNoRoomForMetadataAndNoneToAllocate) {
  const auto reason_with = [&](int metadata_used_mib, int unallocated_mib,
                               const std::string& source) {
    const auto set = [&](const std::string& file, std::int64_t number) {
      host_.write("sys/fs/btrfs/1234/" + file, fmt::format("{}\n", number));
    };
    set("allocation/metadata/total_bytes", mebibytes(6000).count());
    set("allocation/metadata/disk_total", mebibytes(12'000).count());
    set("allocation/metadata/bytes_used", mebibytes(metadata_used_mib).count());
    set("allocation/global_rsv_size", mebibytes(512).count());
    set("allocation/data/disk_total", mebibytes(88'000).count());
    set("devices/dm-0/size", mebibytes(100'000 + unallocated_mib).count() / 512);
    host_.write("sys/fs/btrfs/1234/devices/dm-0/dm/name", "data\n");
    set_mounts("2 1 0:33 /@ /var rw - btrfs " + source + " rw\n");
    return disk_condition()["reason"].text();
  };
  EXPECT_EQ(reason_with(5487, 1, "/dev/mapper/data"), "BarostatFilesystemFailed");
  EXPECT_EQ(reason_with(5487, 1, "/dev/dm-0"), "BarostatFilesystemFailed");
  EXPECT_EQ(reason_with(5487, 2000, "/dev/dm-0"), "BarostatDiskSufficient");
  EXPECT_EQ(reason_with(5000, 1, "/dev/dm-0"), "BarostatDiskSufficient");
  EXPECT_EQ(reason_with(5487, 1, "/dev/sdb"), "BarostatDiskSufficient") << "another filesystem";
}

TEST_F(FilesystemReadings, AFullRunIsAFindingThatNamesItsFolderAndNoTaint) {
  if (!enter_private_mounts()) return;
  const auto run = ScopedMount::tmpfs(host_.path("run"), "size=1m");
  host_.write("run/log/journal/old", std::string(kibibytes(800).count(), 'x'));
  EXPECT_FALSE(DoctorReport(host_, {}).says("/run is"));
  start();
  EXPECT_EQ(daemon_->status()["findings"], Json::array());

  run.fill("log/journal/system");
  EXPECT_TRUE(DoctorReport(host_, {}).says("problem /run: /run is 100% full"));
  ASSERT_TRUE(eventually([&] { return daemon_->status()["findings"].items().size() == 1; }));
  EXPECT_EQ(daemon_->status()["findings"].items()[0]["holder"].text(), "/run/log/journal");
  EXPECT_TRUE(eventually(
      [&] { return local_.read("events.jsonl").find("ResourceShort") != std::string::npos; }));
  EXPECT_FALSE(tainted());
  host_.remove("run/log");
  EXPECT_TRUE(eventually([&] { return daemon_->status()["findings"].items().empty(); }));
}

TEST_F(FilesystemReadings, ImagefsFollowsEachPlaceWhereCriOIsGivenItsStore) {
  const auto takes = [&](const std::string& file, const std::string& text,
                         const std::string& folder) {
    host_.write(file, text);
    make_folders(host_.path(folder)).or_throw();
    const std::string source = checked("imagefs.available")["source"].text();
    EXPECT_TRUE(source.starts_with(host_.path(folder) + " ")) << file << ": " << source;
  };
  const auto storage = [](const char* key, const char* folder) {
    return fmt::format("[storage]\n{} = \"/{}\"\n", key, folder);
  };
  takes("etc/crio/crio.conf", "", "var/lib/containers/storage");
  takes("usr/share/containers/storage.conf", storage("graphroot", "vendor"), "vendor");
  takes("etc/containers/storage.conf", "[storage]\ndriver = \"overlay\"\n",
        "var/lib/containers/storage");
  takes("usr/share/containers/storage.conf.d/20-a.conf", storage("graphroot", "twenty"), "twenty");
  takes("etc/containers/storage.conf.d/10-b.conf", storage("graphroot", "ten"), "twenty");
  takes("etc/containers/storage.conf.d/20-a.conf", "", "ten");
  takes("etc/containers/storage.rootful.conf.d/30-c.conf", storage("imagestore", "images"),
        "images");
  takes("etc/crio/crio.conf.d/10-store.conf", "[crio]\nimagestore = \"/own\"\n", "own");
}

}  // namespace
}  // namespace barostat::testing
