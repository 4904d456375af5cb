#pragma once

#include <functional>
#include <memory>

#include "agent/model/readings.h"
#include "agent/policy/settings.h"
#include "agent/policy/verdict.h"
#include "agent/sampling/level_probes.h"
#include "probes/cgroup_stalls.h"
#include "probes/cni_ranges.h"
#include "probes/host_layout.h"
#include "probes/memory.h"
#include "probes/pods_limit.h"

namespace barostat::sampling {

struct HostSample {
  Readings readings;
  Reading<probes::MemoryStall> stall;
  std::optional<Amount> oom_kills;  // of processes, since boot
  Reading<Bytes> kubelet_memory_available;
  Reading<probes::AddressUse> addresses;  // only for show: no policy sees it
};

// Runs the probes. What lies in /proc and /sys is read on the spot. Each probe that touches a disk
// has a thread of its own, so that one that hangs holds up nothing else, shutdown included.
class Sampler {
 public:
  // `on_news` is called on a probe's thread when its reading should be looked at soon.
  Sampler(const probes::HostLayout& host, std::function<void()> on_news);
  ~Sampler();

  void set_layout(const probes::HostLayout& host);
  // Filesystems near a threshold are read more often, and the cgroups' stalls only while they are
  // needed.
  void pace_by(const policy::Pressure& pressure);
  void wait_for_first_readings(Duration limit);
  const HostSample& sample(const policy::PressureSettings& settings);

  [[nodiscard]] Fd open_stall_trigger() const { return memory_.open_stall_trigger(); }

 private:
  struct Shared;

  Reading<Level> read_memory(const SignalThresholds& thresholds);
  void read_pods_limits(const SignalThresholds& of_memory, Instant now);
  void refresh_cgroup_stalls();

  std::shared_ptr<Shared> shared_;
  probes::MemoryProbe memory_;
  probes::PodsLimitProbe pods_limit_;
  Instant pods_memory_due_;
  std::vector<LevelProbe> level_probes_;
  probes::CgroupStallProbe cgroup_stall_probe_;
  bool needs_cgroup_stalls_ = false;
  std::shared_ptr<const CgroupStalls> cgroup_stalls_;
  Instant cgroup_stalls_due_;
  HostSample sample_;
  Instant kubelet_figure_due_;
};

}  // namespace barostat::sampling
