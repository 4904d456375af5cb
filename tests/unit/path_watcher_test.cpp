#include "agent/daemon/settings/path_watcher.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <future>

#include "tests/support/credential_files.h"
#include "tests/support/mounts.h"
#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace barostat::daemon {
namespace {

class PathWatcherTest : public ::testing::Test {
 protected:
  bool follow(const std::string& name) {
    return watcher.follow(host.path(), {host.path(name)}).or_throw();
  }

  testing::TempDir host;
  PathWatcher watcher;
};

TEST_F(PathWatcherTest, TellsOfItsFileAndOfNoNeighbour) {
  host.write("etc/config.toml", "");
  EXPECT_TRUE(follow("etc/config.toml"));
  EXPECT_FALSE(follow("etc/config.toml"));
  host.write("etc/other.toml", "");
  host.write("busy.log", "");
  EXPECT_FALSE(watcher.take_news());
  host.write("etc/config.toml", "version = 2");
  EXPECT_TRUE(watcher.take_news());
  host.remove("etc/config.toml");
  EXPECT_TRUE(watcher.take_news());
}

TEST_F(PathWatcherTest, APathOnADeadMountHoldsUpNoOther) {
  if (!testing::enter_private_mounts()) return;
  Fd fuse(open("/dev/fuse", O_RDWR | O_CLOEXEC));
  if (!fuse) return testing::skip_or_fail("/dev/fuse");
  const auto dead = testing::ScopedMount::unanswered(fuse, host.path("dead"));
  auto followed = std::async(std::launch::async, [&] {
    return watcher.follow(host.path(), {host.path("dead/config.yaml"), host.path("config.toml")});
  });
  EXPECT_EQ(followed.wait_for(60s), std::future_status::ready);
  fuse = Fd();
  EXPECT_TRUE(followed.get().or_throw());
  host.write("config.toml", "");
  EXPECT_TRUE(watcher.take_news());
}

TEST_F(PathWatcherTest, TellsOfTheFirstFolderOnTheWayToAMissingFile) {
  follow("run/k0s/kubelet/config.yaml");
  host.write("run/k0s/kubelet/config.yaml", "");
  EXPECT_TRUE(watcher.take_news());
}

TEST_F(PathWatcherTest, TellsOfALinkThatIsRepointedAndOfItsTarget) {
  host.write("snap/8001/args", "");
  host.write("snap/8002/args", "");
  std::filesystem::create_symlink("8001", host.path("snap/current"));
  follow("snap/current/args");
  host.write("snap/8001/args", "--changed");
  EXPECT_TRUE(watcher.take_news());
  testing::repoint_link(host.path("snap/current"), "8002");
  EXPECT_TRUE(watcher.take_news());
}

}  // namespace
}  // namespace barostat::daemon
