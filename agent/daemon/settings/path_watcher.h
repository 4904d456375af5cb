#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "agent/base/files.h"

namespace barostat::daemon {

// Tells when a path comes to mean another thing: its file, or any folder or symlink on the way to
// it, is made, written, moved or removed. Costs nothing while none is. For any thread.
class PathWatcher {
 public:
  PathWatcher();

  // In place of the earlier ones. The last part of a path may hold shell wildcards. Looks at the
  // disk, and leaves out what is on a dead mount. Returns whether it now watches something new, of
  // which it may have missed a change; fails if it is out of watches.
  Result<bool> follow(const std::string& host_root, const std::set<std::string>& paths);
  // Readable when there may be news. Negative if the kernel has no inotify instance to spare.
  [[nodiscard]] int fd() const { return events_.get(); }
  bool take_news();

 private:
  Fd events_;
  std::mutex mutex_;
  std::map<int, std::set<std::string>> names_;  // by the watch on their folder
};

}  // namespace barostat::daemon
