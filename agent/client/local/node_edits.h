#pragma once

#include "agent/client/api_client.h"

namespace barostat::client {

// What a control plane would make of a Node's `document`. All else in it stays as it was written.

// With no controller manager to do it, this also sets the taints that follow standard conditions.
void apply_conditions(Json& document, const Node& before, const ConditionPatch& patch);
void apply_taints(Json& document, const Node& before, const std::vector<Taint>& taints);

}  // namespace barostat::client
