#pragma once

#include "agent/base/json.h"
#include "agent/daemon/services.h"
#include "agent/policy/pressure.h"
#include "agent/policy/threshold_trial.h"

namespace prometheus {
class Gauge;
}

namespace barostat::daemon {

// Runs the trials of raised thresholds: remembers the proven ones, tells of each trial, and gives
// the eviction manager the pressure as it is without those on trial.
class TrialKeeper {
 public:
  TrialKeeper(const Services& services, std::string state_folder);

  [[nodiscard]] const policy::ProvenThresholds& proven() const { return state_.proven; }
  // `judged` is by `settings` themselves.
  const policy::Pressure& step(const policy::PressureSettings& settings, const Readings& readings,
                               const policy::PressureStep& judged, Instant now);
  // For `status`: [{"signal": "", "secondsLeft": 0, "evictsUnder": 0, "message": ""}].
  [[nodiscard]] Json report(Instant now) const;

 private:
  void announce(Signal signal, const policy::TrialState& before, const policy::Pressure& pressure);
  [[nodiscard]] std::string describe_guard(Signal signal) const;

  Services services_;
  std::string folder_;
  policy::TrialState state_;
  Duration period_{};
  policy::PressureStep evicting_;
  PerSignal<prometheus::Gauge*> gauges_;
};

}  // namespace barostat::daemon
