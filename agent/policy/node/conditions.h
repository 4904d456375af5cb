#pragma once

#include "agent/policy/node/update.h"

// The conditions' half of a plan.
namespace barostat::policy {

ConditionChanges plan_conditions(const NodeSituation& situation);

// Clearing takes two writes, with the taints' between them: a taint goes only once its condition
// is False, and the mutating policy ends a hold only when it sees that change.
ConditionChanges lower_all_conditions(const Node& node, const NodePermissions& permissions,
                                      WallTime now);
ConditionChanges remove_all_conditions(const Node& node);

}  // namespace barostat::policy
