#include "agent/daemon/folder_store.h"

#include <gtest/gtest.h>

#include "agent/base/clock.h"
#include "agent/store/incident_folder.h"
#include "tests/support/temp_dir.h"

namespace barostat::daemon {
namespace {

TEST(FolderStore, GivesUpOnlyTheOldestIncidents) {
  const testing::TempDir disk;
  disk.write("state", "a file is in the way");
  EventLoop loop;
  Worker worker("state");
  FolderStore state(loop, worker, disk.path("state"), "state folder");
  const auto run_until = [&](const std::function<bool()>& done) {
    const Instant deadline = monotonic_now() + 60s;
    Timer poll(loop, [&] {
      if (!done() && monotonic_now() < deadline) return poll.set(monotonic_now() + 5ms);
      loop.quit();
    });
    poll.set(monotonic_now());
    loop.run();
  };
  state.put({"settings.json", "old"});
  state.put({"settings.json", "new"});
  for (int number = 1; number <= 150; ++number) {
    state.put(store::incident_file({number, Condition::Pid}, Json::object()));
    state.put(store::recording_file(number, [](FileDraft& file) { file.append("{}\n"); }));
  }
  bool had_trouble = false;
  run_until([&] {
    if (!had_trouble && !state.trouble().empty() && !state.busy()) {
      had_trouble = true;
      disk.remove("state");
    }
    return had_trouble && state.trouble().empty();
  });
  EXPECT_EQ(disk.read("state/settings.json"), "new");
  const auto names = store::list_incidents(disk.path("state")).or_throw();
  ASSERT_EQ(names.size(), 100U);
  EXPECT_EQ(names.front().number, 51);
  EXPECT_EQ(list_folder(disk.path("state/recordings")).or_throw(),
            (std::vector<std::string>{"148.jsonl", "149.jsonl", "150.jsonl"}));
}

}  // namespace
}  // namespace barostat::daemon
