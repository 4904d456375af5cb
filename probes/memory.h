#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/base/files.h"
#include "agent/base/reading.h"

namespace barostat::probes {

struct MemoryStall {
  Duration some_total{};
  Duration full_total{};
  std::int64_t pages_reclaimed = 0;  // by the kernel for the whole node, not at a cgroup's limit
  bool reclaim_known = true;         // if not, pages_reclaimed stands still at its last value
};

// Such swap takes RAM that no cgroup is charged for. Swap on a disk takes none.
bool swaps_to_zram(const std::string& root);

// Zero if it is not known.
Bytes read_free_swap(const std::string& root);
// Whether meminfo is that of a container, as lxcfs makes it. The kernel's other files are then
// about the machine around it.
bool has_guests_meminfo(const std::string& root);

// Reads only /proc and /sys, which never wait on a disk. For one thread.
class MemoryProbe {
 public:
  explicit MemoryProbe(const std::string& root);
  ~MemoryProbe();

  // MemAvailable, plus what ZFS would give back. Under `near` the per-CPU free lists are
  // added, up to `near` and no further, so that the figure does not leap up as memory falls past
  // it.
  Reading<Level> read_available(Amount near = {});
  Reading<MemoryStall> read_stall();
  // Processes that the OOM killer has ended since boot, as of a few seconds ago at most. Call
  // read_stall() first. None before Linux 4.13.
  std::optional<Amount> read_oom_kills();
  // MemTotal less the root cgroup's working set, to show beside our own figure.
  Reading<Bytes> read_kubelet_available();
  [[nodiscard]] std::string source() const;

  // Turns ready for EPOLLPRI when tasks begin to stall. Empty where the host has no PSI.
  [[nodiscard]] Fd open_stall_trigger() const;

 private:
  struct Files;
  std::unique_ptr<Files> files_;
};

}  // namespace barostat::probes
