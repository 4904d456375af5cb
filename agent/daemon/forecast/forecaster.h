#pragma once

#include "agent/daemon/eviction/pod_cache.h"
#include "agent/daemon/forecast/workload_metrics.h"
#include "agent/daemon/node/story.h"
#include "agent/policy/round.h"

namespace barostat::daemon {

// Tells of each leak that the round finds: in the log, as an Event and in the metrics.
class Forecaster {
 public:
  Forecaster(const Services& services, policy::Round& round, const PodCache& cache,
             WorkloadMetrics& workloads);

  // `measured` says that the round has just decided on some signal.
  void step(bool measured, Instant now);
  void hurry() { due_at_ = {}; }

  // As of the latest measurement.
  [[nodiscard]] policy::Consumers consumers(Signal signal) const;
  // Of a resource's signals, the one that is low, or else the one that will be first.
  [[nodiscard]] Signal signal_for(Resource resource) const;
  // For `status`: a sentence for each leak.
  [[nodiscard]] Json leaks() const;
  [[nodiscard]] Warned warned() const;

 private:
  void warn(Signal signal, const policy::Leak& leak);

  Services services_;
  policy::Round& round_;
  const PodCache& cache_;
  WorkloadMetrics& workloads_;
  Instant due_at_;  // for the series of workloads
  PerSignal<policy::Forecast> forecasts_;
  GaugeSet time_left_;
  GaugeSet leak_counts_;
  PerSignal<prometheus::Counter*> warnings_;
};

}  // namespace barostat::daemon
