// Who is charged for volumes, deleted files and the host's folders.
#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "agent/base/text.h"
#include "probes/disk/survey.h"
#include "tests/support/fake_disk.h"

namespace barostat::probes {
namespace {

using testing::FakeDisk;

class DiskOwners : public ::testing::Test {
 protected:
  void SetUp() override {
    if (testing::enter_private_mounts()) disk_.emplace(host_, "size=128m,nr_inodes=400k");
  }
  [[nodiscard]] const FakeDisk& disk() const { return disk_.value(); }

  // "NAME MIB [PARTY=MIB...] [<WRITER]" for each pod and folder that holds a MiB.
  std::string survey() {
    // None rests.
    for (auto& [path, record] : memory_.folders) {
      record.took = path == slow_folder_ ? 1min : 0min;
      record.walked_at -= 24h;
    }
    WalkProgress progress;
    use_ = survey_disks({.root = host_.path(),
                         .nodefs = {host_.path("var/lib/kubelet")},
                         .imagefs = {host_.path("var/lib/containerd")},
                         .kubelet_dir = host_.path("var/lib/kubelet"),
                         .runtime_dir = host_.path("var/lib/containerd"),
                         .pod_logs_dir = host_.path("var/log/pods")},
                        {.step = {kibibytes(512), Amount(100)}}, memory_, progress)
               .filesystems[kNodefs];
    steps_ = progress.steps();
    const auto mib = [](DiskUse use) { return use.bytes.count() >> 20; };
    std::vector<std::string> lines;
    for (const auto& [uid, tree] : use_.pods) {
      if (mib(tree->use) > 0) lines.push_back(fmt::format("{} {}", uid, mib(tree->use)));
    }
    for (const auto& [name, use] : use_.deleted)
      lines.push_back(fmt::format("{} {}", name, mib(use)));
    for (const FolderUse& folder : use_.folders) {
      if (mib(folder.tree->use) == 0) continue;
      std::string line = fmt::format("{} {}", folder.path, mib(folder.tree->use));
      for (const auto& [party, share] : folder.shares) {
        if (party != kHostParty && mib(share) > 0) line += fmt::format(" {}={}", party, mib(share));
      }
      lines.push_back(line + (folder.writer.empty() ? "" : " <" + folder.writer));
    }
    return join(lines, ", ");
  }
  void end(const std::string& uid) const {
    host_.remove("sys/fs/cgroup/kubepods/besteffort/pod" + uid);
  }

  testing::FakeHost host_;
  std::optional<FakeDisk> disk_;
  SurveyMemory memory_;
  FilesystemUse use_;
  std::int64_t steps_ = 0;
  std::string slow_folder_;
};

TEST_F(DiskOwners, EveryByteIsInOnePlace) {
  disk().append("var/lib/kubelet/pods/db/volumes/kubernetes.io~empty-dir/tmp/file", mebibytes(1));
  disk().append("var/log/pods/ns_db_db/main/0.log", mebibytes(1));
  disk().append("var/local/pv/table", mebibytes(3));
  disk().append("var/local/other", mebibytes(4));
  disk().append("var/lib/containerd/blobs/layer", mebibytes(5));
  disk().append("var/log/journal/id/system.journal", mebibytes(6));
  disk().append("var/log/syslog", mebibytes(7));
  disk().append("var/lib/docker/old", mebibytes(8));
  disk().append("var/swap", mebibytes(9));
  disk().run(40, "db", {{"/var/local/pv"}});
  EXPECT_EQ(survey(),
            "db 2, /var 9, /var/lib/containerd 5, /var/lib/docker 8, /var/local 4, "
            "/var/local/pv 3 db=3, /var/log 7, /var/log/journal 6");
  EXPECT_EQ(use_.rest.bytes, Bytes(0));
  for (const FolderUse& folder : use_.folders) {
    EXPECT_EQ(folder.is_image_store, folder.path == "/var/lib/containerd");
  }
}

TEST_F(DiskOwners, AVolumeOutlastsItsContainerAndItsPodAndPassesToTheNext) {
  disk().append("var/local/pv/table", mebibytes(3));
  disk().run(40, "db", {{"/var/local/pv"}});
  EXPECT_EQ(survey(), "/var/local/pv 3 db=3");
  disk().append("var/local/pv/more", mebibytes(2));
  host_.remove("proc/40");
  EXPECT_EQ(survey(), "/var/local/pv 5 db=5");
  end("db");
  EXPECT_EQ(survey(), "/var/local/pv 5");
  disk().run(41, "next", {{"/var/local/pv"}});
  EXPECT_EQ(survey(), "/var/local/pv 5 next=5");
}

TEST_F(DiskOwners, AReadOnlyMountAndADriversViewOfOthersVolumesCountForNothing) {
  disk().append("var/local/pv/table", mebibytes(3));
  disk().run(40, "db", {{"/var/local/pv"}});
  disk().run(41, "reader", {{"/var/local/pv", "ro"}});
  disk().run(42, "csi",
             {{"/var", "rw", "/host/var"},
              {"/var/local/pv", "rw",
               "/host/var/lib/kubelet/pods/db/volumes/kubernetes.io~local-volume/pv"}});
  disk().append("var/swap", mebibytes(2));
  EXPECT_EQ(survey(), "/var 2, /var/local/pv 3 db=3");
}

TEST_F(DiskOwners, ASharedFolderIsChargedToThePodThatWritesAndNeverToTheOther) {
  disk().append("var/shared/old", mebibytes(2));
  disk().run(40, "writer", {{"/var/shared"}});
  disk().run(41, "idle", {{"/var/shared"}});
  EXPECT_EQ(survey(), "/var/shared 2");
  const Fd file = disk().open_to_append("var/shared/open");
  disk().hand_over(file, 40);
  FakeDisk::append(file, mebibytes(3));
  EXPECT_EQ(survey(), "/var/shared 5 writer=3 <writer");
  disk().append("var/shared/closed", mebibytes(4));
  disk().set_bytes_written(40, mebibytes(4));
  EXPECT_EQ(survey(), "/var/shared 9 writer=7 <writer");
  // Either can have written this.
  disk().append("var/shared/closed", mebibytes(4));
  disk().set_bytes_written(40, mebibytes(8));
  disk().set_bytes_written(41, mebibytes(4));
  EXPECT_EQ(survey(), "/var/shared 13 writer=7");
  end("writer");
  host_.remove("proc/40");
  EXPECT_EQ(survey(), "/var/shared 13");
}

TEST_F(DiskOwners, ALogShipperHasOnlyTheFileThatItWrites) {
  disk().run(40, "shipper", {{"/var/log"}});
  const Fd positions = disk().open_to_append("var/log/shipper.db");
  disk().hand_over(positions, 40);
  FakeDisk::append(positions, mebibytes(1));
  disk().append("var/log/syslog", mebibytes(5));
  EXPECT_EQ(survey(), "/var/log 6 shipper=1");
  disk().append("var/log/syslog", mebibytes(10));
  FakeDisk::append(positions, kibibytes(64));
  disk().set_bytes_written(40, mebibytes(100));
  EXPECT_EQ(survey(), "/var/log 16 shipper=1");
}

TEST_F(DiskOwners, WhatTheHostWritesInAPodsVolumeDoesNotMakeThePodItsWriter) {
  disk().run(40, "web", {{"/var/www"}});
  disk().append("var/www/index", mebibytes(1));
  disk().set_bytes_written(7, Bytes(0));
  EXPECT_EQ(survey(), "/var/www 1 web=1");
  const Fd upload = disk().open_to_append("var/www/upload");
  disk().hand_over(upload, 7);
  FakeDisk::append(upload, mebibytes(8));
  EXPECT_EQ(survey(), "/var/www 9 web=1");
  disk().append("var/www/closed", mebibytes(8));
  disk().set_bytes_written(7, mebibytes(8));
  EXPECT_EQ(survey(), "/var/www 17 web=9");
}

TEST_F(DiskOwners, ClosedFilesAreOfThePartyWhoseCounterMatchesBest) {
  disk().run(40, "web", {{"/var/www"}});
  disk().append("var/www/index", mebibytes(1));
  survey();
  Bytes by_pod;
  Bytes by_host;
  const auto pod_is_writer = [&](int pod_mib, int host_mib) {
    disk().append("var/www/closed", mebibytes(10));
    disk().set_bytes_written(40, by_pod += mebibytes(pod_mib));
    disk().set_bytes_written(7, by_host += mebibytes(host_mib));
    return survey().ends_with("<web");
  };
  EXPECT_FALSE(pod_is_writer(6, 10));
  EXPECT_TRUE(pod_is_writer(10, 20));
  EXPECT_FALSE(pod_is_writer(10, 11));
  // Nor is a lone mounter the writer of what no counter shows.
  EXPECT_TRUE(pod_is_writer(10, 0));
  EXPECT_FALSE(pod_is_writer(0, 0));
  EXPECT_TRUE(pod_is_writer(30, 0));
  EXPECT_FALSE(pod_is_writer(100, 0));
  // A shim takes over the counter of a container that has crashed.
  host_.write("proc/8/comm", "containerd-shim\n");
  disk().set_bytes_written(8, mebibytes(10));
  EXPECT_TRUE(pod_is_writer(10, 0));
}

TEST_F(DiskOwners, APodThatMountsAFolderAroundAVolumeMayBeItsWriter) {
  disk().append("var/srv/media/old", mebibytes(1));
  disk().run(40, "player", {{"/var/srv/media"}});
  disk().run(41, "fetcher", {{"/var/srv"}});
  disk().run(42, "agent", {{"/var"}});
  survey();
  disk().append("var/srv/media/new", mebibytes(4));
  disk().set_bytes_written(41, mebibytes(4));
  EXPECT_EQ(survey(), "/var/srv/media 5 fetcher=4 player=1 <fetcher");
  end("fetcher");
  host_.remove("proc/41");
  disk().append("var/srv/media/new", mebibytes(4));
  disk().set_bytes_written(42, mebibytes(4));
  EXPECT_EQ(survey().find('<'), std::string::npos);
}

TEST_F(DiskOwners, AnOldFileThatIsOpenedIsNoGrowth) {
  disk().append("var/shared/table", mebibytes(20));
  disk().run(40, "db", {{"/var/shared"}});
  disk().run(41, "dumper", {{"/var/shared"}});
  survey();
  const Fd table = disk().open_to_append("var/shared/table");
  disk().hand_over(table, 40);
  disk().append("var/shared/dump", mebibytes(5));
  disk().set_bytes_written(41, mebibytes(5));
  EXPECT_EQ(survey(), "/var/shared 25 dumper=5 <dumper");
}

TEST_F(DiskOwners, AVolumeThatAnImageDeclaresGoesWithItsPod) {
  const std::string volume =
      "/var/lib/containerd/io.containerd.grpc.v1.cri/containers/ab/volumes/cd";
  disk().append(volume + "/table", mebibytes(3));
  disk().run(40, "db", {{volume}});
  EXPECT_EQ(survey(), "db 3");
}

TEST_F(DiskOwners, ADeletedFileIsItsWritersAndElseItsReaders) {
  disk().run(40, "writer");
  const Fd reading = [&] {
    const Fd file = disk().open_to_append("var/tmp/file");
    FakeDisk::append(file, mebibytes(4));
    return Fd(open(host_.path("var/tmp/file").c_str(), O_RDONLY | O_CLOEXEC));
  }();
  // This process's real descriptors, since only the kernel's links tell reading from writing.
  disk().run(41, "reader");
  std::filesystem::create_symlink("/proc/self/fd", host_.path("proc/41/fd"));
  host_.remove("var/tmp/file");
  EXPECT_EQ(survey(), "reader 4");
  disk().hand_over(reading, 40);
  EXPECT_EQ(survey(), "writer 4");
  end("writer");
  host_.write("proc/40/status", "Name:\trsyslogd\n");
  EXPECT_EQ(survey(), "rsyslogd 4");
  EXPECT_EQ(use_.rest.bytes, Bytes(0));
}

std::string nested(int levels) { return join(std::vector<std::string>(levels, "d"), "/"); }

TEST_F(DiskOwners, AFileIsFoundHoweverDeepItLies) {
  disk().run(40, "db");
  disk().append("var/lib/kubelet/pods/db/volumes/kubernetes.io~empty-dir/" + nested(500) + "/file",
                mebibytes(3));
  EXPECT_EQ(survey(), "db 3");
}

TEST_F(DiskOwners, AndBehindThreeHundredThousandEmptyFiles) {
  const std::string folder = "var/lib/kubelet/pods/db/volumes/kubernetes.io~empty-dir/";
  disk().run(40, "db");
  // One of the two is listed last, in whichever direction the filesystem lists them.
  disk().append(folder + "first", mebibytes(3));
  const Fd open = open_folder(host_.path(folder));
  for (int number = 0; number < 300'000; ++number) {
    ASSERT_EQ(mknodat(open.get(), std::to_string(number).c_str(), S_IFREG | 0600, 0), 0);
  }
  disk().append(folder + "last", mebibytes(3));
  EXPECT_EQ(survey(), "db 6");
}

TEST_F(DiskOwners, WhatLiesPastTheEndOfAWalkIsItsOwnersIfItsCounterMatches) {
  for (const std::string tree :
       {"var/lib/kubelet/pods/db/volumes/kubernetes.io~empty-dir/", "var/local/pv/"}) {
    memory_ = {};
    constexpr int kBranches = 100;
    const auto grow = [&] {
      for (int branch = 0; branch < kBranches; ++branch) {
        disk().append(fmt::format("{}{}/{}/file", tree, nested(63), branch), kibibytes(64));
      }
    };
    const auto charged = [&] {
      survey();
      Bytes all = use_.pods.at("db")->use.bytes;
      for (FolderUse& folder : use_.folders) all += folder.shares["db"].bytes;
      return all;
    };
    const Bytes whole = kibibytes(64) * kBranches;
    grow();
    disk().run(40, "db", {{"/var/local/pv"}});
    disk().set_bytes_written(40, {});
    const Bytes reached = charged();
    ASSERT_LT(reached, whole);
    grow();
    EXPECT_EQ(charged(), reached * 2) << "with no counter, in " << tree;
    grow();
    disk().set_bytes_written(40, whole);
    EXPECT_EQ(charged(), reached * 2 + whole) << tree;
    host_.remove(tree);
    EXPECT_EQ(charged(), Bytes());
  }
}

TEST_F(DiskOwners, TheHostsFoldersAreWalkedOnlyToExplainAChange) {
  for (int number = 0; number < 2000; ++number)
    host_.write(fmt::format("var/lib/containerd/{}", number), "");
  disk().append("var/local/pv/table", mebibytes(1));
  disk().run(40, "db", {{"/var/local/pv"}});
  survey();
  EXPECT_GT(steps_, 2000);
  disk().append("var/local/pv/table", mebibytes(9));
  disk().set_bytes_written(40, mebibytes(9));
  EXPECT_EQ(survey(), "/var/local/pv 10 db=10 <db");
  EXPECT_LT(steps_, 1000);
  disk().append("var/lib/containerd/pulled", mebibytes(5));
  EXPECT_EQ(survey(), "/var/lib/containerd 5, /var/local/pv 10 db=10 <db");
}

TEST_F(DiskOwners, SoIsAVolumeThatIsSlowToWalk) {
  for (int number = 0; number < 2000; ++number)
    host_.write(fmt::format("var/local/pv/{}", number), "");
  disk().run(40, "db", {{"/var/local/pv"}});
  survey();
  slow_folder_ = "/var/local/pv";
  disk().append("var/lib/kubelet/pods/db/volumes/kubernetes.io~empty-dir/tmp/file", mebibytes(2));
  EXPECT_EQ(survey(), "db 2");
  EXPECT_LT(steps_, 1000);
  disk().append("var/local/pv/table", mebibytes(9));
  disk().set_bytes_written(40, mebibytes(9));
  EXPECT_EQ(survey(), "db 2, /var/local/pv 9 db=9 <db");
}

}  // namespace
}  // namespace barostat::probes
