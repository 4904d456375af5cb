#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "agent/explain/pod_affinity.h"

namespace barostat::explain {

// Best first.
enum class Schedule { Yes, Avoid, No };

struct Fit {
  Schedule schedule = Schedule::Yes;
  std::optional<std::int64_t> evict_after_seconds;  // if it were on the node; nothing: never
  std::vector<std::string> reasons;

  bool operator==(const Fit&) const = default;
};

// Fits are by node name: for the nodes asked about and the pod's own, or for all if none is open.
struct Outlook {
  std::map<std::string, Fit> as_written;
  // For a placed Pod that is not static: the same pod without its nodeName.
  std::optional<std::map<std::string, Fit>> replacement;
  // The nodes that would take the replacement if there is one, else the pod.
  std::vector<const Node*> open_nodes;
};

std::string_view name_of(Schedule schedule);
// The node's own taints, and the one that the control plane adds for a cordon.
std::vector<Taint> effective_taints(const Node& node);

// Reasons cost far more than a yes or no, so it words them only for the nodes that a report shows.
// `scene` must outlive it and its outlooks.
class Judge {
 public:
  explicit Judge(const Scene& scene) : scene_(scene), index_(scene) {}

  Outlook outlook(const Workload& pod, const std::vector<std::string>& nodes);

 private:
  using NodeRules = std::tuple<std::vector<Toleration>, Selector, std::vector<NodeTerm>>;

  std::vector<const Node*> open_to_scheduler(const Workload& pod,
                                             const PodAffinityFilter& neighbours);

  const Scene& scene_;
  LabelIndex index_;
  // Most pods share their rules with many others.
  std::map<NodeRules, std::vector<bool>, std::less<>> open_by_rules_;
};

}  // namespace barostat::explain
