#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "agent/base/units.h"
#include "probes/host_layout.h"

namespace barostat::probes {

struct CgroupStall {
  Duration full_total{};
  std::int64_t limit_hits = 0;  // of a limit in it or above it; only a change has a meaning
};

// How long all of a cgroup's tasks have waited for memory at once.
class StallTotals {
 public:
  // None if it is as in the last round, so that an idle cgroup is spared further reads.
  std::optional<Duration> read_if_risen(const std::string& unified_dir);
  void end_round();

 private:
  std::map<std::string, Duration> this_round_;
  std::map<std::string, Duration> last_round_;
};

// Tells which pods and host services wait for memory. Needs cgroup v2, and finds none elsewhere.
class CgroupStallProbe {
 public:
  // Those that have stalled since the last call, by their folder, less any that cannot be read.
  std::map<std::string, CgroupStall> read(const HostLayout& host);

 private:
  StallTotals totals_;
};

}  // namespace barostat::probes
