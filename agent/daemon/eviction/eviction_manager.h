#pragma once

#include <memory>
#include <optional>

#include "agent/base/json.h"
#include "agent/config/settings.h"
#include "agent/daemon/eviction/pod_cache.h"
#include "agent/daemon/incidents/incident_recorder.h"
#include "agent/daemon/node/story.h"
#include "agent/daemon/services.h"
#include "agent/daemon/sockets.h"
#include "agent/policy/round.h"
#include "agent/sampling/sampler.h"

namespace barostat::daemon {

class Forecaster;

// Follows this node's pods, measures them, and carries out the eviction policy. Lives on the loop,
// with threads of its own for the API and the disk, and logs, records and counts each decision.
class EvictionManager {
 public:
  EvictionManager(const Services& services, const config::Settings& settings, policy::Round& round,
                  IncidentRecorder& incidents);
  ~EvictionManager();

  void configure(const config::Settings& settings);
  [[nodiscard]] policy::AllowedMethods allowed(Mode mode, bool taints_permitted, Instant now) const;
  // Called after the round has read each sample.
  void step(Mode mode, const sampling::HostSample& sample);

  [[nodiscard]] const PodCache& pod_cache() const;
  [[nodiscard]] const Forecaster& forecaster() const;
  // Replies after the next sample, or the next walk of the disk.
  void describe_top(Resource resource, Reply reply);
  // Writes the latest counts of OOM kills, before the daemon stops.
  void save_incidents();
  // Saves the history for the next run.
  void stop();

  // For `status`, oldest first: [{"time": "RFC 3339", "message": "", ...}].
  [[nodiscard]] Json recent_decisions() const;
  // For `status`: a sentence for each pod that leaks toward its own limit, or thrashes at it.
  [[nodiscard]] Json limit_warnings() const;
  [[nodiscard]] Warned warned() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace barostat::daemon
