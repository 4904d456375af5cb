#include "agent/sampling/usage_meter.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "probes/host_services.h"
#include "probes/memory.h"

namespace barostat::sampling {
namespace {

using UseReading = Reading<policy::Use>;

UseReading memory_use_of(const probes::PodCgroup& cgroup, bool with_swap, bool by_kubelet,
                         probes::KeptFiles* kept = nullptr) {
  const auto memory = probes::read_pod_memory(cgroup, with_swap, by_kubelet, kept);
  if (!memory) return UseReading::absent_like(memory);
  return policy::Use{.reclaimable = amount_of(memory->anonymous + memory->shared + memory->kernel),
                     .by_kubelet = amount_of(memory->working_set),
                     .outlives_kill = amount_of(memory->shared),
                     .swapped = amount_of(memory->swapped)};
}

UseReading pid_use_of(const probes::PodCgroup& cgroup) {
  const auto pids = probes::read_pod_pids(cgroup);
  if (!pids) return UseReading::absent_like(pids);
  return policy::Use{.reclaimable = pids->threads, .by_kubelet = pids->processes};
}

UseReading thread_use_of(const probes::PodCgroup& cgroup, probes::KeptFiles* kept = nullptr) {
  const auto threads = probes::read_pod_threads(cgroup, kept);
  return threads ? policy::Use{.reclaimable = *threads} : UseReading::absent_like(threads);
}

}  // namespace

Cgroups find_consumer_cgroups(const probes::HostLayout& host) {
  Cgroups cgroups;
  for (auto& [uid, cgroup] : probes::find_pod_cgroups(host)) {
    cgroups[{policy::Kind::Pod, uid}] = std::move(cgroup);
  }
  for (auto& [path, cgroup] : probes::find_service_cgroups(host)) {
    cgroups[{policy::Kind::Service, "/" + path}] = std::move(cgroup);
  }
  return cgroups;
}

policy::Usage CgroupMeter::measure(const probes::HostLayout& host, const Cgroups& cgroups,
                                   Amount least_move, policy::EvictionOrder order) {
  const bool by_kubelet = order == policy::EvictionOrder::Kubelet;
  const bool with_swap = resource_ == Resource::Memory && probes::swaps_to_zram(host.root);
  const auto use_of = [&](const probes::PodCgroup& cgroup, probes::KeptFiles* kept) {
    if (resource_ == Resource::Memory) return memory_use_of(cgroup, with_swap, by_kubelet, kept);
    return by_kubelet ? pid_use_of(cgroup) : thread_use_of(cgroup, kept);
  };
  std::erase_if(parts_, [&](const auto& entry) { return !cgroups.contains(entry.first); });
  policy::Usage usage;
  for (const auto& [consumer, cgroup] : cgroups) {
    const UseReading whole = usage[consumer] = use_of(cgroup, &kept_);
    if (!whole) continue;
    const auto [place, is_new] = parts_.try_emplace(consumer);
    policy::Use& parts = place->second;
    if (is_new ||
        std::max(whole->size() - parts.size(), parts.size() - whole->size()) > least_move) {
      parts = {.reclaimable = whole->reclaimable, .swapped = whole->swapped};
      if (consumer.kind == policy::Kind::Service) {
        parts.why_untouchable = probes::why_untouchable(host, cgroup);
      } else {
        for (const auto& [name, container] : probes::find_container_cgroups(host, cgroup)) {
          if (const auto use = use_of(container, nullptr)) parts.containers[name] = use->size();
        }
      }
    }
    policy::Use use = *whole;
    use.containers = parts.containers;
    use.why_untouchable = parts.why_untouchable;
    usage[consumer] = std::move(use);
  }
  kept_.end_round();
  return usage;
}

policy::Usage CgroupMeter::measure_wholes(const probes::HostLayout& host,
                                          const Cgroups& cgroups) const {
  const bool with_swap = resource_ == Resource::Memory && probes::swaps_to_zram(host.root);
  policy::Usage usage;
  for (const auto& [consumer, cgroup] : cgroups) {
    usage[consumer] = resource_ == Resource::Pids ? thread_use_of(cgroup)
                                                  : memory_use_of(cgroup, with_swap, false);
  }
  return usage;
}

std::string describe_unaccounted_process(const std::string& root, const Cgroups& measured,
                                         Resource resource, Amount least) {
  const auto size = [&](const probes::HostProcess& process) {
    return resource == Resource::Pids ? process.threads : amount_of(process.memory);
  };
  auto processes = probes::list_host_processes(root);
  std::erase_if(processes, [&](const probes::HostProcess& process) {
    return size(process) < least ||
           std::any_of(measured.begin(), measured.end(), [&](const auto& entry) {
             return process.cgroup.find(entry.first.name) != std::string::npos;
           });
  });
  const auto largest =
      std::max_element(processes.begin(), processes.end(),
                       [&](const auto& a, const auto& b) { return size(a) < size(b); });
  if (largest == processes.end()) return "";
  return fmt::format("{} (PID {}) with {}{}", in_quotes(largest->name), largest->pid,
                     format_amount(resource, size(*largest)),
                     resource == Resource::Pids ? " threads" : "");
}

}  // namespace barostat::sampling
