#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "agent/explain/selectors.h"
#include "agent/model/manifests.h"
#include "agent/model/toleration.h"

namespace barostat::explain {

// One term of a required pod affinity or anti-affinity.
struct PodTerm {
  std::optional<Selector> pods;  // nothing: no pod matches
  std::vector<std::string> namespaces;
  std::optional<Selector> namespace_selector;  // adds to `namespaces`
  std::string topology_key;
};

// A Pod, or the next pod that a controller's template would make, as the API server stores it.
struct Workload {
  std::string kind;
  std::string namespace_name;
  std::string name;
  Labels labels;
  std::string node_name;
  std::string phase;
  std::string owner_kind;  // of a Pod's controller; Node for a static pod
  std::vector<Toleration> tolerations;
  Selector node_selector;
  std::vector<NodeTerm> node_affinity;  // any one will do
  std::vector<PodTerm> affinity;
  std::vector<PodTerm> anti_affinity;
  std::vector<std::string> caveats;  // what else decides where this pod goes

  [[nodiscard]] std::string id() const { return namespace_name + "/" + name; }
  [[nodiscard]] bool is_placed() const { return kind == "Pod" && !node_name.empty(); }
  [[nodiscard]] bool is_finished() const { return phase == "Succeeded" || phase == "Failed"; }
};

inline constexpr std::array kWorkloadKinds{"Pod",        "Deployment", "StatefulSet", "DaemonSet",
                                           "ReplicaSet", "Job",        "CronJob"};

// Errors start with "SOURCE:LINE: ".
Result<Workload> read_workload(const Manifest& manifest, std::string_view source);

}  // namespace barostat::explain
