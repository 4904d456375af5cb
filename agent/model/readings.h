#pragma once

#include <map>
#include <memory>
#include <string>

#include "agent/base/filesystem_fault.h"
#include "agent/base/reading.h"
#include "agent/model/signal.h"

namespace barostat {

struct SignalReading {
  Reading<Level> level;
  Instant taken_at;
  FilesystemFault fault = FilesystemFault::None;
  std::string source;  // the file or folder that was read, for people
  std::string device;  // filesystems only
  // Under the limit of the pods' cgroup, while `level` is the whole node's. Memory and PIDs only.
  Reading<Level> pods_level = Reading<Level>::unsupported("");
};

struct CgroupStallCounters {
  Duration full_total{};
  std::int64_t limit_hits = 0;  // of a limit in it or above it; only a change has a meaning
};

// The pods and host services that have stalled lately.
struct CgroupStalls {
  Instant taken_at;
  std::map<std::string, CgroupStallCounters> by_folder;
};

// Counters that only grow. The policy turns them into rates.
struct StallCounters {
  Duration full_total{};
  std::int64_t pages_reclaimed = 0;  // by the kernel for the whole node, not at a cgroup's limit
  bool reclaim_known = true;
  std::shared_ptr<const CgroupStalls> cgroups;  // only while the policy asks for them
};

struct NetworkReading {
  bool ready = false;
  std::string reason;  // CamelCase, when not ready
  std::string message;
  WallTime changed_at{};  // when not ready: the last change to the files that say so
};

// The newest of everything that the probes measure.
struct Readings {
  PerSignal<SignalReading> signals;
  // What the two rules that need no level go by.
  Reading<StallCounters> stall;  // taken with memory.available
  Reading<NetworkReading> network;
};

}  // namespace barostat
