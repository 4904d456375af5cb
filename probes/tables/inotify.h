// The kernel limits each user's inotify instances and watches, and has no counter of either.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "agent/base/reading.h"

namespace barostat::probes {

struct InotifyAmounts {
  Amount instances;
  Amount watches;
};

Reading<InotifyAmounts> read_inotify_limits(const std::string& root);

// What the kernel refuses the caller's user now.
struct InotifyRefusals {
  bool instances = false;
  bool watches = false;

  bool operator==(const InotifyRefusals&) const = default;
};
InotifyRefusals try_inotify();

// The kernel writes all the watches of an instance into one buffer before it hands out the first.
// This is the size of that buffer for the most watches that an instance can have now.
Bytes memory_to_count_watches(const std::string& root, Amount limit);

struct InotifyInstance {
  int pid = 0;     // of one of the processes that hold it
  uid_t user = 0;  // whose limit it counts against
  Amount watches;
};

// Reads all of /proc, so keep it off the loop.
std::vector<InotifyInstance> list_inotify_instances(const std::string& root, bool with_watches);

}  // namespace barostat::probes
