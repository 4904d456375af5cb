#pragma once

#include "agent/daemon/allowance.h"
#include "agent/daemon/incidents/incident_recorder.h"
#include "agent/policy/own_limit/words.h"

namespace barostat::daemon {

// Tells of OOM kills in the journal, in an Event and in a record. A crash loop is one incident with
// a count, and is told of ever less often. docs/incidents.md has the format.
class OomIncidents {
 public:
  // It goes on with the loops that the last run has recorded.
  OomIncidents(const Services& services, IncidentRecorder& recorder);

  void add(const policy::OomKill& kill, const std::vector<policy::CurvePoint>& curve, Mode mode);
  void step(Instant now);
  void save();

 private:
  struct Loop {
    std::int64_t number = 0;
    Json record;
    Instant killed_at;
    bool unsaved = false;
    std::optional<client::Event> untold;  // of the latest kill
    BackOff telling{1min, 1h};
  };

  void take_over(store::IncidentName name);
  void tell(Loop& loop, Instant now);

  Services services_;
  IncidentRecorder& recorder_;
  std::map<std::string, Loop> loops_;  // by workload, container and scope
  Instant next_save_at_;
  Allowance allowance_;
};

}  // namespace barostat::daemon
