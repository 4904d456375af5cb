#pragma once

#include <prometheus/collectable.h>

#include <mutex>

#include "agent/model/mode.h"
#include "agent/policy/verdict.h"
#include "agent/sampling/sampler.h"

namespace barostat::daemon {

// The newest sample, as metrics. Series are made at a scrape, so that a sample costs one copy, and
// what is not known is simply left out.
class SignalMetrics : public prometheus::Collectable {
 public:
  struct Snapshot {
    policy::Pressure pressure;
    Reading<probes::MemoryStall> stall;
    Reading<Bytes> kubelet_memory_available;
    std::optional<double> stall_threshold_share;
    Mode mode = Mode::Evict;
    bool api_reachable = false;
    Reading<probes::AddressUse> addresses;
  };

  void publish(Snapshot snapshot);
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  mutable std::mutex mutex_;
  Snapshot snapshot_;
};

}  // namespace barostat::daemon
