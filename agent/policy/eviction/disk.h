// Who goes for a disk. No eviction frees a folder, and a disk has no last resort.
//
//   The cause is     Who goes
//   a pod's files    that pod: at once while it still writes, or else after a burst's minute
//   a pod's volume   that pod, only while it still writes
//   anything else    nobody
//   there is none    pods by the order, under a threshold that was given to barostat itself
#pragma once

#include "agent/policy/eviction/choice.h"

namespace barostat::policy {

// `track` is the folder's, and does not have `use` yet.
void record_writers(Writers& writers, const Use& use, const Track& track, Amount threshold);
Choice choose_for_disk(const Situation& situation);

}  // namespace barostat::policy
