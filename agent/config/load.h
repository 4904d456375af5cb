#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/config/settings.h"

namespace barostat::config {

// Each flag's values in the order given, by its name without dashes.
using FlagValues = std::map<std::string, std::vector<std::string>>;

// Reads the config files and looks at the host. Flags that are no setting are passed over.
// Throws InputError.
Settings load_settings(const FlagValues& flags);
// The same for a daemon, whose host files keep the meaning that they had in `running` if they
// break.
Settings reload_settings(const FlagValues& flags, const Settings& running);
// Looks at the host anew, and takes the config files and the cluster's as `accepted` holds them.
Settings rediscover(const FlagValues& flags, const Settings& accepted);
// The same with other settings from the cluster. Throws InputError.
Settings with_cluster_texts(const FlagValues& flags, const Settings& accepted,
                            const std::vector<ConfigFile>& texts);
// Checks them with no node at hand, and returns warnings. Throws InputError.
std::vector<std::string> review_cluster_texts(const std::vector<ConfigFile>& texts);
// For finding the daemon and its node when the config is refused: passes over each file and line
// that is wrong, and leaves out the files' thresholds and taints. Throws InputError.
Settings salvage_settings(const FlagValues& flags);

// For a replay: lays the flags over `base`, and the config files only if --config names one. It
// does not look at the host. Throws InputError.
Settings override_settings(const FlagValues& flags, Settings base);

// Whether the flags are sound by themselves, so that a refusal is for the config files' sake.
bool blames_config_files(const FlagValues& flags);
// By a flag, a sound line of the config or $STATE_DIRECTORY; else empty.
std::string named_state_folder(const FlagValues& flags);
std::string main_config_path(const FlagValues& flags);

}  // namespace barostat::config
