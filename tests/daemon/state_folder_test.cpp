// The state folder on a filesystem of the test's own, which fills up or turns read-only.
#include <filesystem>
#include <random>
#include <thread>

#include "agent/client/local/node_file.h"
#include "tests/daemon/local_eviction.h"
#include "tests/support/doctor_report.h"
#include "tests/support/mounts.h"

namespace barostat::testing {
namespace {

class StateFolder : public LocalEviction {
 protected:
  void SetUp() override {
    if (!enter_private_mounts()) return;
    // NOLINTNEXTLINE(modernize-make-unique): a mount cannot be moved
    mount_.reset(new ScopedMount(ScopedMount::tmpfs(disk_.path("small"), "size=4m")));
    configure(400);
  }
  void TearDown() override { daemon_.reset(); }

  void configure(int threshold_mib) const {
    disk_.write(
        "barostat.conf",
        fmt::format(
            "eviction-hard = nodefs.available<0%,imagefs.available<0%,memory.available<{}Mi\n"
            "eviction-pressure-transition-period = 0s\nthreshold-trial-period = 0s\nmode = taint\n",
            threshold_mib));
  }
  [[nodiscard]] Arguments flags() const {
    return {"--config", disk_.path("barostat.conf"), "--state-dir", disk_.path("small/state")};
  }
  [[nodiscard]] bool holds(const std::string& file, const std::string& text) const {
    return disk_.read("small/state/" + file).find(text) != std::string::npos;
  }
  [[nodiscard]] bool has_settings_of(int threshold_mib) const {
    return holds("last-good-settings.json", fmt::format("<{}Mi", threshold_mib)) &&
           holds("thresholds.json", std::to_string(mebibytes(threshold_mib).count()));
  }
  // Under the folder's lock: the daemon may be writing its conditions to the same file.
  void annotate_node(const std::string& annotation) const {
    const Fd lock = client::lock_local_folder(local_.path()).or_throw();
    local_.write("node.yaml",
                 "{kind: Node, metadata: {name: edge, annotations: {" + annotation + "}}}");
  }
  void have_incident() {
    for (const int threads : {32000, 500}) {
      host_.set_threads(threads);
      ASSERT_TRUE(eventually([&] {
        return daemon_->status()["conditions"]["PIDPressure"]["status"].text() ==
               (threads == 500 ? "False" : "True");
      }));
    }
  }
  // Returns how many there are.
  [[nodiscard]] int expect_whole_files() const {
    int count = 0;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(disk_.path("small/state"))) {
      if (entry.is_directory()) continue;
      ++count;
      const std::string text = read_file(entry.path(), mebibytes(4)).or_throw();
      EXPECT_TRUE(text.ends_with('}') || text.ends_with("}\n")) << entry.path();
      for (const auto line : split(trim(text), '\n'))
        EXPECT_TRUE(parse_json(line, "")) << entry.path();
    }
    return count;
  }

  TempDir disk_;
  std::unique_ptr<ScopedMount> mount_;
};

TEST_F(StateFolder, WhatWaitedForRoomIsWrittenWhenThereIs) {
  start(flags());
  ASSERT_TRUE(eventually([&] { return has_settings_of(400); }));
  mount_->fill();
  configure(350);
  daemon_->process().signal(SIGHUP);
  annotate_node("barostat/mode: taint");
  constexpr int kIncidents = 18;
  for (int count = 0; count < kIncidents; ++count) have_incident();
  EXPECT_TRUE(has_settings_of(400));
  EXPECT_NE(daemon_->status()["stateTrouble"].text().find("No space left"), std::string::npos);

  disk_.remove("small/filler");
  EXPECT_TRUE(eventually([&] { return has_settings_of(350) && holds("mode.json", "taint"); }));
  for (int id = 1; id <= kIncidents; ++id) {
    ASSERT_TRUE(eventually([&] {
      return holds(fmt::format("incidents/{}-PIDPressure.json", id), "\"end\":\"2");
    })) << id;
  }
  EXPECT_TRUE(eventually([&] { return daemon_->status()["stateTrouble"].is_null(); }));
}

TEST_F(StateFolder, EveryFileIsWholeOrAbsentWheneverTheDaemonIsKilled) {
  const unsigned seed = std::random_device()();
  SCOPED_TRACE(seed);
  std::mt19937 random(seed);
  start(flags());
  ASSERT_TRUE(eventually([&] { return has_settings_of(400); }));
  int threshold_mib = 400;
  for (int round = 0; round < 60; ++round) {
    // No room, room for part of a recording, and room for everything.
    if (round % 3 == 0) mount_->fill();
    if (round % 3 == 1)
      std::filesystem::resize_file(disk_.path("small/filler"),
                                   std::filesystem::file_size(disk_.path("small/filler")) - 4096);
    if (round % 3 == 2) disk_.remove("small/filler");
    configure(--threshold_mib);
    host_.set_memory_available(mebibytes(round % 2 == 0 ? 300 : 800));
    daemon_->process().signal(SIGHUP);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 30'000));
    daemon_->process().signal(SIGKILL);
    daemon_->process().wait();
    ASSERT_GE(expect_whole_files(), 2);
    daemon_->restart(SIGKILL);
  }

  mount_->fill();
  configure(--threshold_mib);
  host_.set_memory_available(mebibytes(300));
  daemon_->restart(SIGKILL);
  ASSERT_TRUE(logs("cannot write to the state folder"));
  const std::string id = daemon_->status()["lastIncident"]["id"].text();
  disk_.remove("small/filler");
  EXPECT_TRUE(eventually([&] {
    return has_settings_of(threshold_mib) &&
           holds("incidents/" + id + "-MemoryPressure.json", "\"id\"") &&
           holds("recordings/" + id + ".jsonl", "\"recording\"");
  }));
}

TEST_F(StateFolder, DoctorSaysWhenItCannotBeWritten) {
  start(flags());
  ASSERT_TRUE(
      eventually([&] { return has_settings_of(400) && !holds("unsent-events.json", "{"); }));
  const auto expect_doctor_to_say = [&](const std::string& text) {
    const DoctorReport doctor(host_, {"--client", "local", "--local-dir", local_.path(),
                                      "--runtime-dir", daemon_->runtime_dir()});
    EXPECT_TRUE(doctor.says(text)) << doctor.text;
  };
  expect_doctor_to_say("ok state-folder");
  const std::string problem = "problem state-folder: the state folder " +
                              disk_.path("small/state") + " cannot be written: ";
  mount_->fill();
  expect_doctor_to_say(problem + "its filesystem is full");
  disk_.remove("small/filler");
  mount_->set_filesystem_read_only(true);
  expect_doctor_to_say(problem + "it is read-only");
}

}  // namespace
}  // namespace barostat::testing
