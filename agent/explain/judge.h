#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/explain/scene.h"

namespace barostat::explain {

// Best first.
enum class Schedule { Yes, Avoid, No };

struct Fit {
  Schedule schedule = Schedule::Yes;
  std::optional<std::int64_t> evict_after_seconds;  // if it were on the node; nothing: never
  std::vector<std::string> reasons;

  bool operator==(const Fit&) const = default;
};

// Fits are by node name, for every node of the scene.
struct Outlook {
  std::map<std::string, Fit> as_written;
  // For a placed Pod that is not static: the same pod without its nodeName.
  std::optional<std::map<std::string, Fit>> replacement;
  // The nodes that would take the replacement if there is one, else the pod.
  std::vector<std::string> open_nodes;
};

std::string_view name_of(Schedule schedule);
// The node's own taints, and the one that the control plane adds for a cordon.
std::vector<Taint> effective_taints(const Node& node);

Outlook judge(const Workload& pod, const Scene& scene);

}  // namespace barostat::explain
