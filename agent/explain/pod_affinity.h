#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/explain/label_index.h"

namespace barostat::explain {

// The scheduler's InterPodAffinity filter for one pod. The pod is not its own neighbour, so for a
// placed pod this judges a replacement. Its arguments must outlive it.
class PodAffinityFilter {
 public:
  PodAffinityFilter(const Workload& pod, const Scene& scene, const LabelIndex& index);

  // Why the pod cannot go to `node`; empty if it can.
  [[nodiscard]] std::vector<std::string> objections(const Node& node) const;
  // Clears the flag of each node that there is an objection to. Flags are as the index's nodes.
  void close_nodes(std::vector<bool>& open) const;

 private:
  // A topology domain is a node label: its key and value. Each has a pod that is there.
  using Domains = std::map<LabelIndex::Label, const Workload*>;

  void add_neighbour(const Workload& other, const Node& node);
  [[nodiscard]] bool has_wanted_pod(const LabelIndex::Label& domain) const;
  [[nodiscard]] bool selects(const PodTerm& term, const Workload& pod) const;
  [[nodiscard]] bool all_affinity_terms_select(const Workload& pod) const;

  const Workload& pod_;
  const Scene& scene_;
  const LabelIndex& index_;
  Domains wanted_;   // by the pod's affinity
  Domains shunned_;  // by the pod's anti-affinity
  Domains closed_;   // by the anti-affinity of others
};

}  // namespace barostat::explain
