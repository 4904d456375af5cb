#pragma once

#include <string>

#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/policy/threshold_trial.h"

namespace barostat::store {

Json stored_thresholds(const SignalThresholds& thresholds);
SignalThresholds restored_thresholds(const Json& json);

// In the state folder, so that a threshold that was raised across a restart is known for one.
// The trials themselves are not kept.
Result<Done> store_proven_thresholds(const std::string& folder, const policy::TrialState& state);
Result<policy::TrialState> load_proven_thresholds(const std::string& folder);

}  // namespace barostat::store
