#include "agent/explain/pod_affinity.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"

namespace barostat::explain {
namespace {

std::string describe_wanted_pod(const std::vector<PodTerm>& terms) {
  std::vector<std::string> parts;
  for (const PodTerm& term : terms) {
    if (!term.pods) return "a pod, but a term with no labelSelector matches none";
    std::vector<std::string> places = term.namespaces;
    if (term.namespace_selector) {
      places.push_back(term.namespace_selector->empty()
                           ? "any namespace"
                           : "a namespace with " + format_selector(*term.namespace_selector));
    }
    parts.push_back(fmt::format("{}{}in {}", term.pods->empty() ? "" : "with ",
                                term.pods->empty() ? "" : format_selector(*term.pods) + " ",
                                join(places, " or ")));
  }
  return "a pod " + join(parts, " and ");
}

}  // namespace

PodAffinityFilter::PodAffinityFilter(const Workload& pod, const Scene& scene,
                                     const LabelIndex& index)
    : pod_(pod), scene_(scene), index_(index) {
  for (const auto& [other, node] : index.neighbours_of(pod)) {
    const bool itself = other->name == pod.name && other->namespace_name == pod.namespace_name &&
                        other->kind == pod.kind;
    if (!itself) add_neighbour(*other, *node);
  }
}

void PodAffinityFilter::add_neighbour(const Workload& other, const Node& node) {
  const auto mark = [&](Domains& domains, const PodTerm& term) {
    const auto label = node.labels.find(term.topology_key);
    if (label != node.labels.end()) domains.emplace(*label, &other);
  };
  // The scheduler wants one pod that fits all the terms, not a pod for each.
  if (all_affinity_terms_select(other)) {
    for (const PodTerm& term : pod_.affinity) mark(wanted_, term);
  }
  for (const PodTerm& term : pod_.anti_affinity) {
    if (selects(term, other)) mark(shunned_, term);
  }
  for (const PodTerm& term : other.anti_affinity) {
    if (selects(term, pod_)) mark(closed_, term);
  }
}

bool PodAffinityFilter::selects(const PodTerm& term, const Workload& pod) const {
  if (!term.pods || !matches(*term.pods, pod.labels)) return false;
  if (std::count(term.namespaces.begin(), term.namespaces.end(), pod.namespace_name) > 0) {
    return true;
  }
  if (!term.namespace_selector) return false;
  const auto known = scene_.namespace_labels.find(pod.namespace_name);
  Labels labels = known == scene_.namespace_labels.end() ? Labels{} : known->second;
  labels["kubernetes.io/metadata.name"] = pod.namespace_name;
  return matches(*term.namespace_selector, labels);
}

bool PodAffinityFilter::all_affinity_terms_select(const Workload& pod) const {
  return std::all_of(pod_.affinity.begin(), pod_.affinity.end(),
                     [&](const PodTerm& term) { return selects(term, pod); });
}

bool PodAffinityFilter::has_wanted_pod(const LabelIndex::Label& domain) const {
  // The first pod of a group that wants its own kind has nobody to join.
  return wanted_.empty() ? all_affinity_terms_select(pod_) : wanted_.contains(domain);
}

void PodAffinityFilter::close_nodes(std::vector<bool>& open) const {
  for (const PodTerm& term : pod_.affinity) {
    for (std::size_t at = 0; at < open.size(); ++at) {
      const Labels& labels = index_.nodes()[at]->labels;
      const auto label = labels.find(term.topology_key);
      if (label == labels.end() || !has_wanted_pod(*label)) open[at] = false;
    }
  }
  for (const Domains* domains : {&shunned_, &closed_}) {
    for (const auto& [domain, other] : *domains) {
      for (const std::size_t at : index_.nodes_with(domain)) open[at] = false;
    }
  }
}

std::vector<std::string> PodAffinityFilter::objections(const Node& node) const {
  std::vector<std::string> reasons;
  for (const PodTerm& term : pod_.affinity) {
    const auto label = node.labels.find(term.topology_key);
    if (label == node.labels.end()) {
      reasons.push_back("pod affinity: the node has no label " + term.topology_key +
                        ", which is the topologyKey");
    } else if (!has_wanted_pod(*label)) {
      reasons.push_back(fmt::format("pod affinity: {}={} lacks {}", label->first, label->second,
                                    describe_wanted_pod(pod_.affinity)));
    }
  }
  for (const auto& label : node.labels) {
    if (const auto found = shunned_.find(label); found != shunned_.end()) {
      reasons.push_back(fmt::format("pod anti-affinity: it shuns {}, which is in {}={}",
                                    found->second->id(), label.first, label.second));
    } else if (const auto owner = closed_.find(label); owner != closed_.end()) {
      reasons.push_back(fmt::format("pod anti-affinity: {} keeps it out of {}={}",
                                    owner->second->id(), label.first, label.second));
    }
  }
  return reasons;
}

}  // namespace barostat::explain
