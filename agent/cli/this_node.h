// What commands find out about the node that they run on.
#pragma once

#include <optional>
#include <vector>

#include "agent/cli/rank_report.h"
#include "agent/policy/network_proof.h"

namespace barostat::cli {

// From the local client or the daemon's copy; with `may_ask_cluster`, else from the API server.
std::optional<std::vector<Pod>> known_pods(const config::Settings& settings, bool may_ask_cluster);
std::optional<policy::AddressedPod> last_addressed_pod(const config::Settings& settings,
                                                       bool may_ask_cluster);
// Measures the pods now, and goes by the daemon's history. Points into `pods`.
RankReport rank_on_this_node(const config::Settings& settings, const std::vector<Pod>& pods,
                             const Readings& readings, Signal signal);

}  // namespace barostat::cli
