#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "agent/explain/scene.h"

namespace barostat::explain {

// The scheduler's InterPodAffinity filter for one pod. The pod is not its own neighbour, so for a
// placed pod this judges a replacement. `pod` and `scene` must outlive it.
class PodAffinityFilter {
 public:
  PodAffinityFilter(const Workload& pod, const Scene& scene);

  // Why the pod cannot go to `node`; empty if it can.
  [[nodiscard]] std::vector<std::string> objections(const Node& node) const;

 private:
  // A topology domain is a node label: its key and value. Each has a pod that is there.
  using Domains = std::map<std::pair<std::string, std::string>, const Workload*>;

  void add_neighbour(const Workload& other, const Node& node);
  [[nodiscard]] bool selects(const PodTerm& term, const Workload& pod) const;
  [[nodiscard]] bool all_affinity_terms_select(const Workload& pod) const;

  const Workload& pod_;
  const Scene& scene_;
  Domains wanted_;   // by the pod's affinity
  Domains shunned_;  // by the pod's anti-affinity
  Domains closed_;   // by the anti-affinity of others
};

}  // namespace barostat::explain
