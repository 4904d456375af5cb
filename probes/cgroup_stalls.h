#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "agent/base/units.h"
#include "probes/host_layout.h"

namespace barostat::probes {

struct CgroupStall {
  Duration full_total{};
  std::int64_t limit_hits = 0;  // of a limit in it or above it; only a change has a meaning
};

// Tells which pods and host services wait for memory. Needs cgroup v2, and finds none elsewhere.
class CgroupStallProbe {
 public:
  // Those that have stalled since the last call, by their folder, less any that cannot be read.
  std::map<std::string, CgroupStall> read(const HostLayout& host);

 private:
  std::map<std::string, Duration> last_totals_;
};

}  // namespace barostat::probes
