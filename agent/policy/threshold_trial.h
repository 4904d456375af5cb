// A threshold that is raised over what the node has left may be a slip, made on every node at once.
// It taints, but for a while only the one before it evicts.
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
};

// A hard threshold that is unknown is the proven one, where there is one.
Thresholds fill_unknown(Thresholds thresholds, const ProvenThresholds& proven);
TrialState judge_trials(const PressureSettings& settings, TrialState state,
                        const Readings& readings, Instant now);
Thresholds evicting_thresholds(Thresholds thresholds, const TrialState& state,
                               const Readings& readings);

}  // namespace barostat::policy
