#include "agent/daemon/eviction/usage_meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "probes/host_processes.h"

namespace barostat::daemon {
namespace {

using UseReading = Reading<policy::PodUse>;

UseReading memory_use_of(const probes::PodCgroup& cgroup) {
  const auto memory = probes::read_pod_memory(cgroup);
  if (!memory) return UseReading::absent_like(memory);
  return policy::PodUse{.held = amount_of(memory->anonymous + memory->shared + memory->kernel),
                        .by_kubelet = amount_of(memory->working_set),
                        .outlives_kill = amount_of(memory->shared)};
}

UseReading pid_use_of(const probes::PodCgroup& cgroup) {
  const auto pids = probes::read_pod_pids(cgroup);
  if (!pids) return UseReading::absent_like(pids);
  return policy::PodUse{.held = pids->threads, .by_kubelet = pids->processes};
}

UseReading disk_use_of(const Reading<probes::PodDisk>& disk, Signal signal) {
  if (!disk) return UseReading::absent_like(disk);
  const bool nodefs = signal == Signal::NodefsAvailable || signal == Signal::NodefsInodesFree;
  const probes::DiskUse& use = nodefs ? disk->nodefs : disk->imagefs;
  const Amount held = resource_of(signal) == Resource::Disk ? amount_of(use.bytes) : use.inodes;
  return policy::PodUse{
      .held = held, .by_kubelet = held, .outlives_kill = held, .partial = disk->partial};
}

}  // namespace

policy::Usage measure_cgroup_usage(const PodCgroups& cgroups, Resource resource) {
  policy::Usage usage;
  for (const auto& [uid, cgroup] : cgroups) {
    usage[uid] = resource == Resource::Pids ? pid_use_of(cgroup) : memory_use_of(cgroup);
  }
  return usage;
}

policy::Usage disk_usage_for(const PodDisks& disks, Signal signal) {
  policy::Usage usage;
  for (const auto& [uid, disk] : disks) usage[uid] = disk_use_of(disk, signal);
  return usage;
}

std::string describe_largest_host_process(const std::string& root, Resource resource) {
  const auto size = [&](const probes::HostProcess& process) {
    return resource == Resource::Pids ? process.threads : amount_of(process.memory);
  };
  const auto processes = probes::list_host_processes(root);
  const auto largest =
      std::max_element(processes.begin(), processes.end(),
                       [&](const auto& a, const auto& b) { return size(a) < size(b); });
  if (largest == processes.end()) return "";
  return fmt::format("{} (PID {}) with {}{}", in_quotes(largest->name), largest->pid,
                     format_amount(resource, size(*largest)),
                     resource == Resource::Pids ? " threads" : "");
}

}  // namespace barostat::daemon
