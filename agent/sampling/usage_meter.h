#pragma once

#include <map>
#include <string>

#include "agent/model/signal.h"
#include "agent/policy/eviction/usage.h"
#include "agent/policy/settings.h"
#include "probes/pod_usage.h"

// Turns what the probes say of pods and host services into the policy's terms.
namespace barostat::sampling {

using Cgroups = std::map<policy::ConsumerId, probes::PodCgroup>;

// Never waits on a disk.
Cgroups find_consumer_cgroups(const probes::HostLayout& host);

// The memory of one container, or of the whole if `container` is empty.
std::optional<Amount> peek_at_memory(const probes::HostLayout& host, probes::PodCgroup cgroup,
                                     const std::string& container);

// For memory or PIDs. A pod's containers and a service's processes cost several times as much to
// read as the whole, so they are read again only once the whole has moved.
class CgroupMeter {
 public:
  explicit CgroupMeter(Resource resource) : resource_(resource) {}

  policy::Usage measure(const probes::HostLayout& host, const Cgroups& cgroups, Amount least_move,
                        policy::EvictionOrder order);
  // Of the containers that the last measurement has, it reads only the limits.
  [[nodiscard]] policy::Usage measure_wholes(const probes::HostLayout& host,
                                             const Cgroups& cgroups) const;
  // Its parts have turned out to be stale.
  void forget(const policy::ConsumerId& consumer) { parts_.erase(consumer); }

 private:
  Resource resource_;
  std::map<policy::ConsumerId, policy::Use> parts_;
  probes::KeptFiles kept_;
};

}  // namespace barostat::sampling
