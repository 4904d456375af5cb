#pragma once

#include "agent/base/json.h"
#include "agent/daemon/services.h"
#include "agent/policy/round.h"
#include "agent/policy/threshold_trial.h"

namespace prometheus {
class Gauge;
}

namespace barostat::daemon {

// Runs the trials of raised thresholds: remembers the proven ones, tells of each trial, and gives
// the round those that evict meanwhile.
class TrialKeeper {
 public:
  TrialKeeper(const Services& services, const policy::Round& round);

  [[nodiscard]] const policy::ProvenThresholds& proven() const { return state_.proven; }
  [[nodiscard]] bool is_first_start() const { return state_.is_first_start; }
  // Before the round reads a sample. Empty if none is on trial.
  std::optional<Thresholds> evicting_thresholds(const Readings& readings, Instant now);
  // After it has.
  void announce_changes();
  // For `status`: [{"signal": "", "secondsLeft": 0, "evictsUnder": 0, "message": ""}].
  [[nodiscard]] Json report(Instant now) const;

 private:
  void announce(Signal signal);
  [[nodiscard]] std::string describe_guard(Signal signal) const;

  Services services_;
  const policy::Round& round_;
  policy::TrialState state_;
  policy::TrialState before_;
  Duration period_{};
  PerSignal<prometheus::Gauge*> gauges_;
};

}  // namespace barostat::daemon
