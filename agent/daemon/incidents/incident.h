// The record of one episode of pressure. docs/incidents.md has its format.
#pragma once

#include <optional>
#include <string>

#include "agent/config/settings.h"
#include "agent/model/summary.h"
#include "agent/policy/eviction/evictor.h"
#include "agent/policy/forecast/consumers.h"
#include "agent/policy/signal_trace.h"
#include "agent/store/incident_folder.h"

namespace barostat::daemon {

// What an episode began with.
struct Onset {
  Signal signal;
  const policy::Pressure& pressure;
  const config::Settings& settings;
  Mode mode;
  std::vector<policy::TracePoint> before;
};

inline bool has_ended(const Json& record) {
  return !record["end"].is_null() || record["interrupted"] == Json(true);
}

class Incident {
 public:
  Incident(store::IncidentName name, const Onset& onset, Instant now, WallTime wall);
  // Goes on with a record of this boot.
  Incident(store::IncidentName name, Json record);

  void add_reading(policy::TracePoint point);
  void add_action(const ActionBrief& action, Mode mode, const std::string& reason, Instant now,
                  WallTime wall);
  void add_note(const std::string& message, Instant now, WallTime wall);
  // The first stays, unless a later one was acted on.
  void name_cause(const std::string& cause, bool acted_on);
  void set_consumers(const policy::Consumers& consumers);
  void end(Instant now, WallTime wall);
  // It is over, and nobody saw when.
  void interrupt() { record_.at("interrupted") = true; }

  [[nodiscard]] store::IncidentName name() const { return name_; }
  [[nodiscard]] Condition condition() const { return name_.condition; }
  // None if a later release has named it.
  [[nodiscard]] std::optional<Signal> signal() const { return signal_; }
  [[nodiscard]] bool ended() const { return has_ended(record_); }
  [[nodiscard]] bool has_actions() const { return !record_["actions"].items().empty(); }
  [[nodiscard]] bool has_notes() const { return !record_["notes"].items().empty(); }
  [[nodiscard]] Json to_json(Instant now) const;

 private:
  // By the wall clock as it stood at the start, so that a step of it changes no duration.
  [[nodiscard]] std::string timestamp(Instant now, WallTime wall) const;
  void append(std::string_view list, Json item, std::size_t most);

  store::IncidentName name_;
  Json record_;
  std::optional<Signal> signal_;
  Instant began_at_;
  policy::EpisodeTrace trace_;
};

// The fields that every kind of record has. It has no ID yet.
Json bare_record(store::IncidentName name, WallTime start, const std::string& message, Mode mode);
// When a record was written, if that was in this boot.
std::optional<Instant> written_in_this_boot(const Json& record);
// An action that was made, or that taint mode withheld.
bool belongs_in_summary(std::string_view outcome, std::string_view mode);
// The latest of those.
std::optional<ActionBrief> last_action_in(const Json& record);

}  // namespace barostat::daemon
