#pragma once

#include <functional>

#include "agent/daemon/incidents/incident.h"
#include "agent/daemon/incidents/incident_briefs.h"
#include "agent/daemon/incidents/incident_recordings.h"
#include "agent/daemon/incidents/kubelet_incidents.h"
#include "agent/daemon/services.h"

namespace prometheus {
class Counter;
}

namespace barostat::daemon {

// Keeps one record for each time that a condition is raised. It is written after the round in which
// it gains news, and ever less often while it only goes on.
class IncidentRecorder {
 public:
  using ListConsumers = std::function<policy::Consumers(Signal)>;

  IncidentRecorder(const Services& services, ListConsumers list_consumers);

  // After every sample, and before its decisions.
  void step(const policy::Pressure& pressure, const config::Settings& settings, Mode mode,
            Instant now);
  // Before it is carried out: by the time of an eviction's answer, the victim may have gone.
  void on_decision(Signal signal);
  void on_action(const policy::Action& action, std::string_view outcome, const std::string& reason);
  void on_note(Signal signal, const std::string& cause, const std::string& message);
  void on_node(const Node& node) { kubelet_.on_node(node, mode_); }
  void on_kubelet_eviction(const PodRef& pod, const std::string& message) {
    kubelet_.on_eviction(pod, message, mode_);
  }
  // Gives the next ID to a record that another part keeps.
  std::int64_t enter(Json& record);
  void save(store::IncidentName name, Json record);
  // Writes all that is open, before the daemon stops.
  void save_all();

  IncidentRecordings& recordings() { return recordings_; }
  [[nodiscard]] const std::optional<ActionBrief>& last_action() const { return last_action_; }
  [[nodiscard]] const std::optional<ActionBrief>& kubelets_last_eviction() const {
    return kubelet_.last_eviction();
  }
  [[nodiscard]] Json briefs() const { return briefs_.list(); }
  // For `status`: its ID, start and condition, or null.
  [[nodiscard]] const Json& last_incident() const { return last_incident_; }

 private:
  struct Slot {
    std::optional<Incident> incident;  // an ended one stays for the eviction that follows a kill
    bool unsaved = false;
    bool has_news = false;  // only then is its recording written too, which is far larger
    bool wants_consumers = false;
    bool decided = false;         // from then on, its consumers stay as they are
    std::optional<Duration> gap;  // since the last run wrote it, until this one sees it go on
    Instant opened_at;
    Instant refresh_at;
    prometheus::Counter* raised = nullptr;
    prometheus::Counter* withheld_taints = nullptr;
  };

  void take_over();
  void take_over(store::IncidentName name, Json record);
  void open(Signal signal, const policy::Pressure& pressure, const config::Settings& settings,
            Instant now);
  void follow(Slot& slot, const policy::Pressure& pressure, Instant now);
  void save_soon(Slot& slot, bool has_news = true);
  void save_unsaved();

  FolderStore& state_;
  ListConsumers list_consumers_;
  Mode mode_ = Mode::Observe;
  std::int64_t last_number_ = 0;
  PerSignal<policy::RecentTrace> recent_;
  PerCondition<Slot> slots_;
  IncidentRecordings recordings_;
  std::optional<ActionBrief> last_action_;
  Json last_incident_;
  IncidentBriefs briefs_;
  Timer save_timer_;
  KubeletIncidents kubelet_{
      state_.folder(), [this](Json& record) { return enter(record); },
      [this](store::IncidentName name, Json record) { save(name, std::move(record)); }};
};

}  // namespace barostat::daemon
