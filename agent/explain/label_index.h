#pragma once

#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/explain/scene.h"

namespace barostat::explain {

// A scene's nodes and placed pods by their labels, so that judging one pod does not take a look at
// every other. `scene` must outlive it.
class LabelIndex {
 public:
  using Label = std::pair<std::string_view, std::string_view>;
  struct Neighbour {
    const Workload* pod;
    const Node* node;
  };

  explicit LabelIndex(const Scene& scene);

  // In the scene's order.
  [[nodiscard]] const std::vector<const Node*>& nodes() const { return nodes_; }
  // Positions in nodes().
  [[nodiscard]] const std::vector<std::size_t>& nodes_with(Label label) const;
  // At least the placed pods that a term of `pod` selects, and those whose anti-affinity selects
  // it. In the scene's order.
  [[nodiscard]] std::vector<Neighbour> neighbours_of(const Workload& pod) const;

 private:
  using Positions = std::map<Label, std::vector<std::size_t>>;

  // The rarest labels of which each pod that `term` selects has one.
  [[nodiscard]] std::vector<Label> telling_labels(const PodTerm& term) const;

  std::vector<const Node*> nodes_;
  std::vector<Neighbour> placed_;
  Positions nodes_with_;
  Positions pods_with_;
  Positions pods_shunning_;
};

}  // namespace barostat::explain
