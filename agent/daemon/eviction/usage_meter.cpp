#include "agent/daemon/eviction/usage_meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "probes/host_processes.h"

namespace barostat::daemon {

policy::Usage measure_cgroup_usage(const PodCgroups& cgroups, const std::vector<Pod>& pods,
                                   Resource resource) {
  policy::Usage usage;
  for (const Pod& pod : pods) {
    const auto cgroup = cgroups.find(pod.host_uid);
    if (cgroup == cgroups.end()) continue;
    if (resource == Resource::Pids) {
      if (const auto pids = probes::read_pod_pids(cgroup->second)) {
        usage[pod.host_uid] = {.held = pids->threads, .by_kubelet = pids->processes};
      }
    } else if (const auto memory = probes::read_pod_memory(cgroup->second)) {
      usage[pod.host_uid] = {.held = amount_of(memory->anonymous + memory->shared + memory->kernel),
                             .by_kubelet = amount_of(memory->working_set),
                             .outlives_kill = amount_of(memory->shared)};
    }
  }
  return usage;
}

PodDisks walk_pod_disks(const probes::HostLayout& host, const std::vector<Pod>& pods,
                        probes::WritableLayers& layers) {
  std::vector<probes::PodOnHost> on_host;
  on_host.reserve(pods.size());
  for (const Pod& pod : pods) {
    on_host.push_back({pod.ref.namespace_name, pod.ref.name, pod.host_uid});
  }
  return probes::measure_pod_disks(host, on_host, layers);
}

policy::Usage disk_usage_for(const PodDisks& disks, Signal signal) {
  const bool nodefs = signal == Signal::NodefsAvailable || signal == Signal::NodefsInodesFree;
  policy::Usage usage;
  for (const auto& [uid, disk] : disks) {
    if (!disk) continue;
    const probes::DiskUse& use = nodefs ? disk->nodefs : disk->imagefs;
    const Amount held = resource_of(signal) == Resource::Disk ? amount_of(use.bytes) : use.inodes;
    usage[uid] = {
        .held = held, .by_kubelet = held, .outlives_kill = held, .partial = disk->partial};
  }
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
