#include "agent/explain/label_index.h"

#include <algorithm>

namespace barostat::explain {
namespace {

using Label = LabelIndex::Label;

// No real label has an empty key, so it can stand for the namespace, and for any pod at all.
constexpr std::string_view kNamespaceKey;
constexpr Label kAnyPod;

std::vector<Label> indexed_labels(const Workload& pod) {
  std::vector<Label> labels{kAnyPod, {kNamespaceKey, pod.namespace_name}};
  labels.insert(labels.end(), pod.labels.begin(), pod.labels.end());
  return labels;
}

const std::vector<std::size_t>& positions_at(
    const std::map<Label, std::vector<std::size_t>>& positions, Label label) {
  static const std::vector<std::size_t> none;
  const auto found = positions.find(label);
  return found == positions.end() ? none : found->second;
}

}  // namespace

LabelIndex::LabelIndex(const Scene& scene) {
  for (const auto& [name, node] : scene.nodes) {
    for (const auto& label : node.labels) nodes_with_[label].push_back(nodes_.size());
    nodes_.push_back(&node);
  }
  for (const auto& [key, pod] : scene.workloads) {
    const auto node = scene.nodes.find(pod.node_name);
    if (!pod.is_placed() || node == scene.nodes.end()) continue;
    for (const Label& label : indexed_labels(pod)) pods_with_[label].push_back(placed_.size());
    placed_.push_back({&pod, &node->second});
  }
  for (std::size_t at = 0; at < placed_.size(); ++at) {
    for (const PodTerm& term : placed_[at].pod->anti_affinity) {
      for (const Label& label : telling_labels(term)) pods_shunning_[label].push_back(at);
    }
  }
}

const std::vector<std::size_t>& LabelIndex::nodes_with(Label label) const {
  return positions_at(nodes_with_, label);
}

std::vector<Label> LabelIndex::telling_labels(const PodTerm& term) const {
  if (!term.pods) return {};
  std::vector<Label> rarest{kAnyPod};
  std::size_t fewest = placed_.size();
  const auto consider = [&](std::string_view key, const std::vector<std::string>& values) {
    std::vector<Label> labels;
    std::size_t count = 0;
    for (const std::string& value : values) {
      count += positions_at(pods_with_, labels.emplace_back(key, value)).size();
    }
    if (count >= fewest) return;
    fewest = count;
    rarest = std::move(labels);
  };
  if (!term.namespace_selector) consider(kNamespaceKey, term.namespaces);
  for (const Requirement& requirement : *term.pods) {
    if (requirement.op == Operator::In) consider(requirement.key, requirement.values);
  }
  return rarest;
}

std::vector<LabelIndex::Neighbour> LabelIndex::neighbours_of(const Workload& pod) const {
  std::vector<std::size_t> found;
  const auto add = [&](const Positions& positions, const std::vector<Label>& labels) {
    for (const Label& label : labels) {
      const auto& more = positions_at(positions, label);
      found.insert(found.end(), more.begin(), more.end());
    }
  };
  for (const PodTerm& term : pod.affinity) add(pods_with_, telling_labels(term));
  for (const PodTerm& term : pod.anti_affinity) add(pods_with_, telling_labels(term));
  add(pods_shunning_, indexed_labels(pod));
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());

  std::vector<Neighbour> neighbours;
  neighbours.reserve(found.size());
  for (const std::size_t at : found) neighbours.push_back(placed_[at]);
  return neighbours;
}

}  // namespace barostat::explain
