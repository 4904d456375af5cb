#pragma once

#include <functional>

#include "agent/model/mode.h"
#include "agent/model/pod.h"
#include "agent/model/summary.h"
#include "agent/store/incident_folder.h"

namespace barostat::daemon {

// Keeps a record of each condition that the kubelet raises, and of each pod that it evicts.
// docs/incidents.md has the format.
class KubeletIncidents {
 public:
  using GiveId = std::function<std::int64_t(Json& record)>;
  using Save = std::function<void(store::IncidentName, Json record)>;

  // It goes on with the episodes that the last run has recorded.
  KubeletIncidents(const std::string& state_folder, GiveId give_id, Save save);

  void on_node(const Node& node, Mode mode);
  void on_eviction(const PodRef& pod, const std::string& message, Mode mode);

  // In this run.
  [[nodiscard]] const std::optional<ActionBrief>& last_eviction() const { return last_eviction_; }

 private:
  struct Episode {
    store::IncidentName name;
    Json record;
  };

  void follow(const Node& node, Condition condition, Mode mode);

  GiveId give_id_;
  Save save_;
  PerCondition<std::optional<Episode>> latest_;
  std::optional<ActionBrief> last_eviction_;
};

}  // namespace barostat::daemon
