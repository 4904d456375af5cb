// The words for each decision.
#pragma once

#include "agent/policy/eviction/evictor.h"

namespace barostat::policy {

inline std::string_view name_of(Method method) { return method == Method::Kill ? "kill" : "evict"; }

// A pod's NAMESPACE/NAME, a service's unit, a folder's path, or words for what is none of them.
std::string consumer_name(const ConsumerId& id, const Pod* pod = nullptr);
// "the image store /var/lib/containerd". `pod` is the one that it is, or that answers for it.
std::string describe_consumer(const ConsumerId& id, const Pod* pod);

// Each of these is a clause with no full stop.
std::string describe_shortage(const Shortage& shortage);
std::string describe_choice(const Choice& choice, const Situation& situation);
// For the victim's own namespace, and so with no name from outside it.
std::string describe_to_tenant(const Choice& choice, const Situation& situation);
std::string describe_top(const Ranking& ranking, Resource resource);

}  // namespace barostat::policy
