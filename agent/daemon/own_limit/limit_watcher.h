#pragma once

#include "agent/daemon/eviction/pod_cache.h"
#include "agent/daemon/gauge_set.h"
#include "agent/daemon/node/story.h"
#include "agent/policy/own_limit/thrashing.h"
#include "agent/policy/round.h"
#include "agent/sampling/sampler.h"
#include "agent/sampling/usage_meter.h"

namespace prometheus {
class Counter;
}

namespace barostat::daemon {

// Follows pods toward their own memory limits, and tells of each leak and of thrashing.
class LimitWatcher {
 public:
  LimitWatcher(const Services& services, policy::Round& round, const PodCache& cache);

  // Those that must be measured anew, with their containers: they have risen, or were changed.
  std::vector<policy::ConsumerId> take_movers(const probes::HostLayout& host);
  void pods_changed() { pods_have_changed_ = true; }
  // The round has just recorded `usage`.
  void measured(const sampling::Cgroups& cgroups, const policy::Usage& usage);
  void look_for_thrashing(const probes::HostLayout& host, const sampling::HostSample& sample);

  [[nodiscard]] const policy::LimitOutlook& outlook() const { return outlook_; }
  [[nodiscard]] bool thrashes(const policy::ConsumerId& id) const;
  // A sentence for each pod that leaks by `outlook`, or thrashes.
  [[nodiscard]] Json warnings(const policy::LimitOutlook& outlook) const;
  [[nodiscard]] Warned warned() const;

 private:
  struct Watch {
    policy::Peek peek;
    probes::PodCgroup cgroup;
    Instant due_at;
  };

  void find_changed_pods(std::vector<policy::ConsumerId>& movers);
  void publish_counts();
  void warn(const Pod& pod, const char* reason, const std::string& message, LogFields fields);

  Services services_;
  policy::Round& round_;
  const PodCache& cache_;
  policy::LimitOutlook outlook_;
  Instant next_look_at_;
  Instant next_peek_at_;
  std::vector<Watch> watches_;
  bool pods_have_changed_ = true;
  std::map<std::string, std::size_t> fingerprints_;  // of the pods that have a limit, by UID

  probes::StallTotals stall_totals_;
  Duration node_stalled_{};
  policy::ThrashingState thrashing_;
  int thrashing_pods_ = 0;
  std::map<std::string, Instant> thrashed_at_;  // by owner

  GaugeSet pods_at_limit_;
  prometheus::Counter& warnings_;
};

}  // namespace barostat::daemon
