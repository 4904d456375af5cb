// Who goes for a disk: the cause, if it is a pod that still writes. Nobody else ever does.
//
// Under its own threshold the kubelet evicts pod after pod, since none of them frees a volume. So
// under 1.5 T the cause goes already if its pace would reach T within ten minutes.
#pragma once

#include "agent/policy/eviction/choice.h"

namespace barostat::policy {

// Sets or ends `history.ahead`, which raises the condition from the next sample on.
void look_ahead(History& history, const Measurement& measured,
                const std::vector<Suspect>& suspects);
Choice choose_for_disk(const Situation& situation);

}  // namespace barostat::policy
