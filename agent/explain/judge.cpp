#include "agent/explain/judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"

namespace barostat::explain {
namespace {

// Collects findings. The worst decides, and comes first among the reasons.
class FitBuilder {
 public:
  void add(Schedule schedule, std::string reason) {
    fit_.schedule = std::max(fit_.schedule, schedule);
    findings_.emplace_back(schedule, std::move(reason));
  }
  void evict_after(std::int64_t seconds) {
    fit_.evict_after_seconds = std::min(seconds, fit_.evict_after_seconds.value_or(seconds));
  }
  Fit finish() && {
    for (const Schedule level : {Schedule::No, Schedule::Avoid, Schedule::Yes}) {
      for (auto& [schedule, reason] : findings_) {
        if (schedule == level) fit_.reasons.push_back(std::move(reason));
      }
    }
    if (fit_.reasons.empty()) fit_.reasons.emplace_back("no taint or rule keeps it out");
    return std::move(fit_);
  }

 private:
  Fit fit_;
  std::vector<std::pair<Schedule, std::string>> findings_;
};

void weigh_taint(const Workload& pod, const Taint& taint, bool skips_scheduler, FitBuilder& fit) {
  const std::string name =
      format_taint(taint) + (taint.key == kUnschedulableKey ? " (the node is cordoned)" : "");
  if (const Toleration* toleration = find_toleration(pod.tolerations, taint)) {
    std::string reason = "tolerates " + name;
    if (taint.effect == Effect::NoExecute && toleration->seconds) {
      const std::int64_t seconds = std::max<std::int64_t>(*toleration->seconds, 0);
      fit.evict_after(seconds);
      reason += fmt::format(" for {} s", seconds);
    }
    fit.add(Schedule::Yes, reason + (toleration->automatic ? " (added by Kubernetes)" : ""));
  } else if (taint.effect == Effect::NoExecute) {
    fit.evict_after(0);
    fit.add(Schedule::No, "does not tolerate " + name);
  } else if (skips_scheduler) {
    fit.add(Schedule::Yes, name + " does not affect a pod that has a nodeName");
  } else {
    fit.add(taint.effect == Effect::NoSchedule ? Schedule::No : Schedule::Avoid,
            "does not tolerate " + name);
  }
}

void weigh_node_labels(const Workload& pod, const Node& node, FitBuilder& fit) {
  for (const std::string& unmet : unmet_requirements(pod.node_selector, node.labels)) {
    fit.add(Schedule::No, "nodeSelector needs " + unmet);
  }
  std::vector<std::string> alternatives;
  for (const NodeTerm& term : pod.node_affinity) {
    const std::vector<std::string> unmet = unmet_requirements(term, node);
    if (unmet.empty()) return;
    alternatives.push_back(join(unmet, " and "));
  }
  if (!alternatives.empty()) {
    fit.add(Schedule::No, "node affinity needs " + join(alternatives, ", or "));
  }
}

// Whether weigh_taint() and weigh_node_labels() would let it in.
bool passes_node_rules(const Workload& pod, const Node& node) {
  const auto fits = [&](const NodeTerm& term) { return matches(term, node); };
  const auto& terms = pod.node_affinity;
  if (!terms.empty() && std::none_of(terms.begin(), terms.end(), fits)) return false;
  const std::vector<Taint> taints = effective_taints(node);
  return matches(pod.node_selector, node.labels) &&
         std::all_of(taints.begin(), taints.end(), [&](const Taint& taint) {
           return taint.effect == Effect::PreferNoSchedule ||
                  find_toleration(pod.tolerations, taint) != nullptr;
         });
}

// What the scheduler would say.
Fit fit_by_scheduler(const Workload& pod, const Node& node, const PodAffinityFilter& neighbours) {
  FitBuilder fit;
  for (const Taint& taint : effective_taints(node)) weigh_taint(pod, taint, false, fit);
  weigh_node_labels(pod, node, fit);
  for (std::string& reason : neighbours.objections(node)) fit.add(Schedule::No, std::move(reason));
  return std::move(fit).finish();
}

// A pod that names its node meets only the kubelet, which looks at NoExecute taints and, before
// it starts the pod, at node labels.
Fit fit_by_kubelet(const Workload& pod, const Node& node) {
  FitBuilder fit;
  for (const Taint& taint : effective_taints(node)) weigh_taint(pod, taint, true, fit);
  if (pod.phase != "Running") weigh_node_labels(pod, node, fit);
  return std::move(fit).finish();
}

Fit fit_as_written(const Workload& pod, const Node& node, Fit by_scheduler) {
  if (pod.node_name.empty()) return by_scheduler;
  if (pod.node_name == node.name) {
    // The DaemonSet controller looks at NoSchedule taints itself, before it makes the pod.
    return pod.kind == "DaemonSet" ? std::move(by_scheduler) : fit_by_kubelet(pod, node);
  }
  if (by_scheduler.schedule != Schedule::No && !by_scheduler.evict_after_seconds) {
    by_scheduler.reasons.clear();
  }
  by_scheduler.schedule = Schedule::No;
  by_scheduler.reasons.insert(by_scheduler.reasons.begin(),
                              "its nodeName binds it to " + pod.node_name);
  return by_scheduler;
}

}  // namespace

std::string_view name_of(Schedule schedule) {
  if (schedule == Schedule::Avoid) return "avoid";
  return schedule == Schedule::Yes ? "yes" : "no";
}

std::vector<Taint> effective_taints(const Node& node) {
  std::vector<Taint> taints = node.taints;
  if (!node.unschedulable) return taints;
  const Taint cordon{.key = std::string(kUnschedulableKey)};
  if (std::none_of(taints.begin(), taints.end(),
                   [&](const Taint& taint) { return same_slot(taint, cordon); })) {
    taints.push_back(cordon);
  }
  return taints;
}

std::vector<const Node*> Judge::open_to_scheduler(const Workload& pod,
                                                  const PodAffinityFilter& neighbours) {
  const auto& nodes = index_.nodes();
  const auto rules = std::tie(pod.tolerations, pod.node_selector, pod.node_affinity);
  auto known = open_by_rules_.find(rules);
  if (known == open_by_rules_.end()) {
    known = open_by_rules_.emplace(rules, std::vector<bool>()).first;
    for (const Node* node : nodes) known->second.push_back(passes_node_rules(pod, *node));
  }
  std::vector<bool> open = known->second;
  neighbours.close_nodes(open);
  std::vector<const Node*> open_nodes;
  open_nodes.reserve(nodes.size());
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    if (open[at]) open_nodes.push_back(nodes[at]);
  }
  return open_nodes;
}

Outlook Judge::outlook(const Workload& pod, const std::vector<std::string>& nodes) {
  const PodAffinityFilter neighbours(pod, scene_, index_);
  Outlook outlook;
  if (pod.is_placed() && pod.owner_kind != "Node") outlook.replacement.emplace();
  const auto add_fit = [&](const Node& node) {
    if (outlook.as_written.contains(node.name)) return;
    Fit by_scheduler = fit_by_scheduler(pod, node, neighbours);
    if (outlook.replacement) outlook.replacement->emplace(node.name, by_scheduler);
    outlook.as_written.emplace(node.name, fit_as_written(pod, node, std::move(by_scheduler)));
  };
  for (const std::string& name : nodes) add_fit(scene_.nodes.at(name));
  const auto home = scene_.nodes.find(pod.node_name);
  if (home != scene_.nodes.end()) add_fit(home->second);

  if (outlook.replacement || pod.node_name.empty()) {
    outlook.open_nodes = open_to_scheduler(pod, neighbours);
  } else if (home != scene_.nodes.end() &&
             outlook.as_written.at(home->first).schedule != Schedule::No) {
    outlook.open_nodes = {&home->second};
  }
  if (outlook.open_nodes.empty()) {
    for (const Node* node : index_.nodes()) add_fit(*node);
  }
  return outlook;
}

}  // namespace barostat::explain
