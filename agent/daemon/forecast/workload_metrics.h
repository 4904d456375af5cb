#pragma once

#include <deque>

#include "agent/daemon/gauge_set.h"
#include "agent/policy/eviction/evictor.h"
#include "agent/policy/forecast/consumers.h"

namespace prometheus {
class Counter;
}

namespace barostat::daemon {

// The series of the top workloads and the victims: 80 at most, and none without
// `metrics-workloads`.
class WorkloadMetrics {
 public:
  static constexpr std::size_t kTopWorkloads = 10;
  static constexpr std::size_t kVictimSeries = 20;

  explicit WorkloadMetrics(prometheus::Registry& registry);

  void set_enabled(bool enabled);
  [[nodiscard]] bool enabled() const { return enabled_; }
  void publish(const policy::Consumers& memory, const policy::Consumers& pids);
  void count(const policy::Action& action, bool withheld);

 private:
  void keep_victims(std::size_t most);

  bool enabled_ = false;
  GaugeSet memory_;
  GaugeSet memory_growth_;
  GaugeSet pids_;
  GaugeSet pid_growth_;
  GaugeSet leaking_;
  prometheus::Family<prometheus::Counter>& victims_;
  std::deque<prometheus::Counter*> victim_series_;  // the latest last
};

}  // namespace barostat::daemon
