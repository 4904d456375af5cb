// A threshold that is raised may be a slip, made on every node at once. It taints, but for a while
// only the one before it evicts.
#pragma once

#include <optional>

#include "agent/model/readings.h"
#include "agent/policy/settings.h"

namespace barostat::policy {

// Those that last had the right to evict. Empty for a signal that has never had any.
using ProvenThresholds = PerSignal<std::optional<SignalThresholds>>;

struct Trial {
  SignalThresholds tried;
  Instant began_at;
};

struct TrialState {
  ProvenThresholds proven;
  PerSignal<std::optional<Trial>> trials;
  bool is_first_start = true;  // otherwise, what `proven` lacks has been lost
};

// Where the kubelet's thresholds are not known, they are those that it last had.
PressureSettings fill_unknown(PressureSettings settings, const ProvenThresholds& proven);
TrialState judge_trials(const PressureSettings& settings, TrialState state,
                        const Readings& readings, Instant now);
bool any_on_trial(const TrialState& state);
Thresholds evicting_thresholds(Thresholds thresholds, const TrialState& state);

}  // namespace barostat::policy
