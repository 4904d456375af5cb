// A million real watches, held by children that each run as a user of their own, so that the
// machine's limit for one user stays as it is.
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <thread>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "tests/bench/figures.h"
#include "tests/bench/process_figures.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class MillionWatches : public ::testing::Test {
 protected:
  static constexpr int kWatches = 1'000'000;
  static constexpr int kWatchesOfChild = 125'000;

  void TearDown() override {
    for (const int pid : children_) {
      kill(pid, SIGKILL);
      waitpid(pid, nullptr, 0);
    }
  }
  void start_holder(const std::vector<std::string>& files) {
    constexpr uid_t kFirstUnusedUser = 3'000'000;
    const int pid = fork();
    if (pid == 0) {
      if (setuid(kFirstUnusedUser + static_cast<uid_t>(children_.size())) != 0) _exit(1);
      const int instance = inotify_init();
      for (const std::string& file : files) {
        if (inotify_add_watch(instance, file.c_str(), IN_MODIFY) < 0) _exit(1);
      }
      raise(SIGSTOP);
      _exit(0);
    }
    int status = 0;
    waitpid(pid, &status, WUNTRACED);
    ASSERT_TRUE(WIFSTOPPED(status)) << "it needs root, and a max_user_watches of 125,000 or more";
    children_.push_back(pid);
    const std::string folder = fmt::format("/proc/{}", pid);
    ASSERT_EQ(symlink(folder.c_str(), host_.path(folder).c_str()), 0);
  }
  // The daemon opens a fixture's file anew for each reading.
  [[nodiscard]] double longest_gap_ms(Duration length) const {
    const Fd opens(inotify_init1(IN_CLOEXEC));
    inotify_add_watch(opens.get(), host_.path("proc/meminfo").c_str(), IN_OPEN);
    std::array<char, 4096> events{};
    Duration longest{};
    const Instant until = monotonic_now() + length;
    for (Instant last = monotonic_now();
         last < until && read(opens.get(), events.data(), events.size()) > 0;) {
      const Instant now = monotonic_now();
      longest = std::max(longest, now - std::exchange(last, now));
    }
    return seconds_of(longest) * 1000;
  }

  FakeHost host_;
  std::vector<int> children_;
};

TEST_F(MillionWatches, AreCountedWhileMemoryIsReadAtItsPace) {
  const TempDir watched;
  std::filesystem::permissions(watched.path(), std::filesystem::perms(0755));
  std::vector<std::string> files;
  files.reserve(kWatchesOfChild);
  for (int file = 0; file < kWatchesOfChild; ++file)
    files.push_back(watched.write(std::to_string(file), ""));
  for (int held = 0; held < kWatches; held += kWatchesOfChild)
    ASSERT_NO_FATAL_FAILURE(start_holder(files));
  host_.write("proc/sys/fs/inotify/max_user_instances", "128\n");
  host_.write("proc/sys/fs/inotify/max_user_watches", "200000\n");
  host_.set_memory_available(mebibytes(560));
  const TempDir local;
  RunningDaemon daemon(host_, {"--client", "local", "--local-dir", local.path()});
  const ProcessFigures figures(daemon.process().pid());
  const auto count = [&] {
    const Outcome top = run_barostat(
        {"top", "--resource", "inotify", "-o", "json", "--runtime-dir", daemon.runtime_dir()});
    const Json answer = parse_json(top.out, top.err).or_throw();
    std::int64_t sum = 0;
    for (const Json& user : answer["users"].items()) sum += user["watches"].integer().value_or(0);
    return sum;
  };
  ASSERT_EQ(count(), kWatches);
  const double at_rest_ms = longest_gap_ms(30s);
  const double resident_kib = figures.field("status", "VmRSS");

  std::vector<double> counts_s;
  std::jthread asker([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Instant began_at = monotonic_now();
      EXPECT_EQ(count(), kWatches);
      counts_s.push_back(seconds_of(monotonic_now() - began_at));
    }
  });
  const double counting_ms = longest_gap_ms(30s);
  asker = {};
  report("a count of a million watches, median", percentile(counts_s, 50), "s", 5);
  report("growth of resident memory", (figures.field("status", "VmRSS") - resident_kib) / 1024,
         "MiB", 1);
  report("longest gap between readings of memory, at rest", at_rest_ms, "ms");
  report("the same while it counts without pause", counting_ms, "ms", at_rest_ms * 1.25);
}

}  // namespace
}  // namespace barostat::testing
