#pragma once

#include "agent/policy/node/fleet.h"

// What `barostat nodes` prints. Whoever may write a Node decides what is in its summary.
namespace barostat::cli {

using NodeReports = std::vector<policy::NodeReport>;

Json fleet_json(const NodeReports& nodes);
std::string fleet_table(const NodeReports& nodes, WallTime now);
std::string node_story(const policy::NodeReport& node);

}  // namespace barostat::cli
