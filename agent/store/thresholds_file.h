#pragma once

#include <string>

#include "agent/policy/threshold_trial.h"
#include "agent/store/state_file.h"

namespace barostat::store {

Json stored_thresholds(const SignalThresholds& thresholds);
SignalThresholds restored_thresholds(const Json& json);

// In the state folder, so that a threshold that was raised across a restart is known for one.
// The trials themselves are not kept.
StateFile thresholds_file(const policy::ProvenThresholds& proven);
// `trouble` says why a file that is there cannot be read.
policy::TrialState load_proven_thresholds(const std::string& folder, std::string& trouble);

}  // namespace barostat::store
