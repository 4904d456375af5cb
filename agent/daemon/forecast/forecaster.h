#pragma once

#include "agent/daemon/eviction/pod_cache.h"
#include "agent/daemon/forecast/workload_metrics.h"
#include "agent/policy/eviction/evictor.h"

namespace barostat::daemon {

// Looks ahead in the evictor's history, and tells of each leak: in the log, as an Event and in the
// metrics.
class Forecaster {
 public:
  Forecaster(const Services& services, policy::Evictor& evictor, const PodCache& cache,
             WorkloadMetrics& workloads);

  void step(const policy::Pressure& pressure, Instant now);
  void hurry() { due_at_ = {}; }

  // As of the latest measurement.
  [[nodiscard]] policy::Consumers consumers(Signal signal) const;
  // Of a resource's signals, the one that is low, or else the one that will be first.
  [[nodiscard]] Signal signal_for(Resource resource, const policy::Pressure& pressure) const;
  // With a measurement that leaves no trace, so that asking changes no verdict.
  [[nodiscard]] Json top(Signal signal, const policy::SignalVerdict& verdict,
                         const policy::Usage& usage, Instant now) const;
  // For `status`: a sentence for each leak.
  [[nodiscard]] Json leaks() const;

 private:
  void warn(Signal signal, const policy::Leak& leak);

  Services services_;
  policy::Evictor& evictor_;
  const PodCache& cache_;
  WorkloadMetrics& workloads_;
  Instant due_at_;  // the first waits for the pods' names
  PerSignal<policy::Forecast> forecasts_;
  PerSignal<Amount> thresholds_;
  GaugeSet time_left_;
  GaugeSet leak_counts_;
  PerSignal<prometheus::Counter*> warnings_;
};

}  // namespace barostat::daemon
