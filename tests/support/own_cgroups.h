#pragma once

#include <list>
#include <string>

#include "tests/support/process.h"

namespace barostat::testing {

// Goes in front of a command, which then sees the first path of each pair in place of the second.
Arguments with_covers(const Arguments& covers);

// A real cgroup tree of the test's own, with real processes. A program that is started through
// confine() sees it as all of /sys/fs/cgroup, and so can measure and kill nothing else.
class OwnCgroups {
 public:
  // If it is not permitted, it skips the test and is false.
  OwnCgroups();
  OwnCgroups(const OwnCgroups&) = delete;
  ~OwnCgroups();
  explicit operator bool() const { return !tops_.empty(); }

  // A shell in that cgroup, which it makes. It starts `on_signal` for each SIGUSR1.
  Process& start_in(const std::string& cgroup, const std::string& on_signal = ":");
  // As with_covers(), and the cgroup tree too.
  [[nodiscard]] Arguments confine(const Arguments& covers = {}) const;
  // Its processes go to a new cgroup, and the old one is removed.
  void move(const std::string& from, const std::string& to) const;

 private:
  Arguments tops_;  // one on cgroup v2; on v1, that of memory and that of pids
  std::list<Process> processes_;
  TempDir scratch_;
};

}  // namespace barostat::testing
