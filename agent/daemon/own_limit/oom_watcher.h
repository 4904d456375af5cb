#pragma once

#include "agent/daemon/eviction/pod_cache.h"
#include "agent/daemon/incidents/incident_recorder.h"
#include "agent/daemon/incidents/oom_incidents.h"
#include "agent/policy/round.h"
#include "probes/host_layout.h"

namespace barostat::daemon {

// Counts the kernel's OOM kills. It reads the cgroups only when the node's own counter has moved.
class OomWatcher {
 public:
  OomWatcher(const Services& services, policy::Round& round, const PodCache& cache,
             IncidentRecorder& incidents);

  // After every sample. `processes_killed` is the node's counter.
  void step(const probes::HostLayout& host, std::optional<Amount> processes_killed, Mode mode);
  void measured(const policy::Usage& usage);
  void pods_changed();
  // Before the daemon stops.
  void save() { incidents_.save(); }

  // Since the daemon started. None where that cannot be told.
  [[nodiscard]] std::optional<std::int64_t> kills_of(const policy::ConsumerId& id) const;

 private:
  void note_scarcity();
  [[nodiscard]] bool has_settled(Amount processes_killed);
  void tell(const policy::OomKill& kill, Mode mode);

  policy::Round& round_;
  const PodCache& cache_;
  std::optional<policy::OomLedger> ledger_;
  Amount counted_;
  Amount latest_;
  Instant moved_at_;
  std::optional<Instant> uncounted_since_;
  std::optional<std::pair<policy::OomScope, Instant>> ran_out_;
  std::map<policy::ConsumerId, std::int64_t> kills_;
  std::map<policy::OomScope, prometheus::Counter*> totals_;
  OomIncidents incidents_;
  Timer settling_;
};

}  // namespace barostat::daemon
