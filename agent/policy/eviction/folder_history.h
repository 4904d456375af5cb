// The pod that has grown a folder most answers for it.
#pragma once

#include "agent/policy/eviction/history.h"

namespace barostat::policy {

// The track has just gone from `before` to the size in `use`.
void record_folder(Track& track, const Use& use, Amount before, Amount threshold);

}  // namespace barostat::policy
