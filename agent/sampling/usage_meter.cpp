#include "agent/sampling/usage_meter.h"

#include <algorithm>

#include "agent/policy/own_limit/outlook.h"
#include "probes/cgroup_tree.h"
#include "probes/host_services.h"
#include "probes/memory.h"
#include "probes/own_limits.h"
#include "probes/pods_limit.h"

namespace barostat::sampling {
namespace {

using UseReading = Reading<policy::Use>;

UseReading memory_use_of(const probes::PodCgroup& cgroup, bool with_swap, bool by_kubelet,
                         probes::KeptFiles* kept = nullptr) {
  const auto memory = probes::read_pod_memory(cgroup, with_swap, by_kubelet, kept);
  if (!memory) return UseReading::absent_like(memory);
  return policy::Use{.reclaimable = amount_of(memory->use()),
                     .by_kubelet = amount_of(memory->working_set),
                     .outlives_kill = amount_of(memory->shared),
                     .swapped = amount_of(memory->swapped),
                     .locked = amount_of(memory->locked)};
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

// An outlier that has just ended adds nothing.
template <class Read>
UseReading use_with_outliers(const probes::PodCgroup& cgroup, Read read_tree) {
  UseReading inside = read_tree(cgroup);
  if (!inside || cgroup.outliers.empty()) return inside;
  policy::Use sum = *inside;
  for (const probes::PodCgroup& outlier : cgroup.outliers) {
    UseReading part = read_tree(outlier);
    if (part.health() == Health::Unknown && is_folder(probes::process_dir_of(outlier))) return part;
    if (!part) continue;
    sum.reclaimable += part->reclaimable;
    sum.outside += part->reclaimable;
    sum.by_kubelet += part->by_kubelet;
    sum.outlives_kill += part->outlives_kill;
    sum.swapped += part->swapped;
  }
  return sum;
}

// The kernel goes on charging the pods' cgroup for the shared memory of a pod that has gone.
void add_leftover(const probes::HostLayout& host, policy::Usage& usage) {
  const UseReading all = memory_use_of(probes::find_kubepods_cgroup(host), false, false);
  if (!all) return;
  Amount left = all->outlives_kill;
  for (const auto& [consumer, use] : usage) {
    if (consumer.kind != policy::Kind::Pod) continue;
    if (!use) return;
    left = std::max(left - use->outlives_kill, Amount());
  }
  usage[policy::leftover_id()] = policy::Use{.reclaimable = left, .outlives_kill = left};
}

// Near a limit, a smaller move matters.
bool has_moved(const policy::Use& whole, const policy::Use& parts, Amount least_move) {
  for (const auto& [name, limit] : parts.container_limits) {
    const Amount step = policy::step_toward(limit, parts.containers.at(name));
    least_move = std::min(least_move, parts.needs_container_history() ? step / 4 : step);
  }
  if (parts.limit)
    least_move = std::min(least_move, policy::step_toward(*parts.limit, parts.size()));
  return std::max(whole.size() - parts.size(), parts.size() - whole.size()) > least_move;
}

policy::Use with_parts(policy::Use whole, const policy::Use& parts) {
  whole.containers = parts.containers;
  whole.limit = parts.limit;
  whole.container_limits = parts.container_limits;
  whole.why_untouchable = parts.why_untouchable;
  return whole;
}

void renew_container_limits(const probes::PodCgroup& pod, bool with_swap, policy::Use& use) {
  for (const std::string& name : probes::child_cgroup_names(pod.memory_dir)) {
    const probes::PodCgroup container{join_path(pod.memory_dir, name)};
    const auto limit = probes::read_memory_limit(container.memory_dir);
    use.container_limits.erase(name);
    if (!limit) continue;
    if (!use.containers.contains(name)) {
      const UseReading newcomer = memory_use_of(container, with_swap, false);
      use.containers[name] = newcomer ? newcomer->size() : Amount();
    }
    use.container_limits[name] = *limit;
  }
}

}  // namespace

Cgroups find_consumer_cgroups(const probes::HostLayout& host) {
  Cgroups cgroups;
  auto services = probes::find_service_cgroups(host);
  for (auto& [uid, cgroup] : probes::find_pod_cgroups(host)) {
    // A unit that is or holds a pod's container would count its use again.
    for (const probes::PodCgroup& outlier : cgroup.outliers) {
      const std::string dir = probes::process_dir_of(outlier) + '/';
      std::erase_if(services, [&](const auto& unit) {
        return dir.starts_with(probes::process_dir_of(unit.second) + '/');
      });
    }
    cgroups[{policy::Kind::Pod, uid}] = std::move(cgroup);
  }
  for (auto& [path, cgroup] : services) {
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
    const UseReading whole = usage[consumer] = use_with_outliers(
        cgroup, [&](const probes::PodCgroup& tree) { return use_of(tree, &kept_); });
    if (!whole) continue;
    const auto [place, is_new] = parts_.try_emplace(consumer);
    policy::Use& parts = place->second;
    if (is_new || has_moved(*whole, parts, least_move)) {
      parts = {.reclaimable = whole->reclaimable, .swapped = whole->swapped};
      const auto limit_of = [&](const probes::PodCgroup& one) {
        return resource_ == Resource::Memory ? probes::read_memory_limit(one.memory_dir).if_known()
                                             : std::nullopt;
      };
      parts.limit = limit_of(cgroup);
      if (consumer.kind == policy::Kind::Service) {
        parts.why_untouchable = probes::why_untouchable(host, cgroup);
      } else {
        for (const auto& [name, container] : probes::find_container_cgroups(host, cgroup)) {
          const auto use = use_of(container, nullptr);
          if (use) parts.containers[name] = use->size();
          if (const auto limit = limit_of(container); limit && use)
            parts.container_limits[name] = *limit;
        }
      }
    }
    usage[consumer] = with_parts(*whole, parts);
  }
  kept_.end_round();
  if (resource_ == Resource::Memory) add_leftover(host, usage);
  return usage;
}

policy::Usage CgroupMeter::measure_wholes(const probes::HostLayout& host,
                                          const Cgroups& cgroups) const {
  const bool with_swap = resource_ == Resource::Memory && probes::swaps_to_zram(host.root);
  policy::Usage usage;
  for (const auto& [consumer, cgroup] : cgroups) {
    usage[consumer] = use_with_outliers(cgroup, [&](const probes::PodCgroup& tree) {
      return resource_ == Resource::Pids ? thread_use_of(tree)
                                         : memory_use_of(tree, with_swap, false);
    });
    if (resource_ != Resource::Memory || !usage[consumer]) continue;
    policy::Use use = *usage[consumer];
    if (parts_.contains(consumer)) use = with_parts(std::move(use), parts_.at(consumer));
    use.limit = probes::read_memory_limit(cgroup.memory_dir).if_known();
    if (consumer.kind == policy::Kind::Pod) renew_container_limits(cgroup, with_swap, use);
    usage[consumer] = std::move(use);
  }
  if (resource_ == Resource::Memory) add_leftover(host, usage);
  return usage;
}

std::optional<Amount> peek_at_memory(const probes::HostLayout& host, probes::PodCgroup cgroup,
                                     const std::string& container) {
  if (!container.empty()) cgroup = {join_path(cgroup.memory_dir, container)};
  const bool with_swap = probes::swaps_to_zram(host.root);
  const UseReading use = use_with_outliers(
      cgroup, [&](const probes::PodCgroup& tree) { return memory_use_of(tree, with_swap, false); });
  return use ? std::optional(use->size()) : std::nullopt;
}

}  // namespace barostat::sampling
