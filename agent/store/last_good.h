// Copies of the settings as the daemon last accepted them: the config files, for a start when they
// are refused, and the cluster's, for a start before the cluster answers.
#pragma once

#include "agent/config/load.h"
#include "agent/store/state_file.h"

namespace barostat::store {

StateFile last_good_file(const config::FlagValues& flags, const config::Settings& accepted);
// Fails if `folder` has no copy of the config that `flags` name, or `flags` are wrong themselves.
Result<config::Settings> load_last_good(const config::FlagValues& flags, const std::string& folder);

StateFile cluster_copy_file(const config::Settings& accepted);
// Lays `own` over the copy in `folder`, if there is one. A copy that is damaged or does not fit is
// left out, with a warning.
config::Settings with_cluster_copy(const config::FlagValues& flags, config::Settings own,
                                   const std::string& folder);

}  // namespace barostat::store
