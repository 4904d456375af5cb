#pragma once

#include "agent/daemon/eviction/pod_cache.h"
#include "agent/daemon/gauge_set.h"
#include "agent/daemon/sockets.h"
#include "agent/policy/verdict.h"
#include "agent/sampling/findings/report.h"

namespace barostat::daemon {

// Looks for findings now and then, on a thread of its own, and tells of them.
class FindingWatcher {
 public:
  // The last three must outlive this, and are read on the loop.
  FindingWatcher(const Services& services, const config::Settings& settings,
                 const policy::Pressure& pressure, const PodCache& pods);

  void step(Instant now);
  // Drops a question that is not about findings, io or inotify.
  void answer(std::string_view question, const Reply& reply);
  [[nodiscard]] Json report() const { return to_json(findings_); }

 private:
  // What was last said of a resource.
  struct Told {
    std::string holder;
    Instant short_at;
    bool stands = false;  // its end has not been logged
    BackOff pace{1min, 1h};
  };

  struct IoSample {
    Instant began_at;
    sampling::Traffic first;
    sampling::Traffic rise{};
    Duration length{};
  };

  [[nodiscard]] sampling::Scene scene(bool on_demand) const;
  // In short steps, so that looks and other questions get their turn.
  void answer_io(const Reply& reply, std::optional<IoSample> so_far);
  void take(const std::vector<sampling::Sighting>& sightings);
  void tell(const std::vector<sampling::Sighting>& sightings, Instant now);
  void publish(const std::vector<sampling::Sighting>& sightings);

  Services services_;
  const config::Settings& settings_;
  const policy::Pressure& pressure_;
  const PodCache& pods_;
  Instant due_at_;
  std::vector<sampling::Finding> findings_;
  std::map<std::string, Told> told_;
  GaugeSet used_;
  GaugeSet short_;
  GaugeSet holders_;
  sampling::Lookout lookout_;  // the worker's own
  Worker worker_{"findings"};
};

}  // namespace barostat::daemon
