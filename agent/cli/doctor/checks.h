#pragma once

#include <string>
#include <vector>

#include "agent/config/settings.h"

namespace barostat::cli {

// Least grave first. The last two set the exit status.
enum class Severity { Ok, Info, Problem, Unreachable };

struct Finding {
  Severity severity = Severity::Ok;
  std::string check;
  std::string message;
  std::string remedy;  // empty exactly when all is well
};

using Findings = std::vector<Finding>;

// What discovery found, whether each probe can read, and what the kernel offers.
Findings examine_host(const config::Settings& settings);
// What is short on the node, by a look that is made now.
Findings examine_shortages(const config::Settings& settings);
// Faults and slips in the settings, and what they would do now. `refusal` is of the config files.
Findings examine_settings(const config::Settings& settings, const std::string& refusal);
// Whether the daemon answers, what it says of itself, and whether it can keep its state.
Findings examine_daemon(const config::Settings& settings);
// The credential, its rights, the taint route and the DaemonSets. Stores nothing in the cluster.
Findings examine_cluster(const config::Settings& settings);

}  // namespace barostat::cli
