#include "agent/sampling/findings/shortage.h"

#include <fmt/core.h>

#include "agent/sampling/usage_meter.h"
#include "probes/cgroup_tree.h"

namespace barostat::sampling {

ProcessOwners::ProcessOwners(const probes::HostLayout& host) {
  for (const auto& [consumer, cgroup] : find_consumer_cgroups(host)) {
    for (const std::string& dir : probes::list_pod_cgroups(cgroup)) {
      const auto members = probes::read_members(dir, "cgroup.procs");
      if (!members) continue;
      for (const int pid : *members) places_[pid] = consumers_.size();
    }
    consumers_.push_back(consumer);
  }
}

policy::ConsumerId ProcessOwners::of(int pid) const {
  return places_.contains(pid) ? consumers_[places_.at(pid)] : policy::ConsumerId();
}

std::vector<Holding> holdings_of(const std::map<policy::ConsumerId, Amount>& amounts, Amount used) {
  std::vector<Holding> holdings;
  holdings.reserve(amounts.size());
  for (const auto& [consumer, amount] : amounts) {
    holdings.push_back({.consumer = consumer,
                        .share = ratio_of(amount, std::max(used, Amount(1))),
                        .has = fmt::format("holds {}", amount.count())});
  }
  return holdings;
}

}  // namespace barostat::sampling
