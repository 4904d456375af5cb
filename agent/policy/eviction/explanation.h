// The words for each decision.
#pragma once

#include <string>
#include <string_view>

#include "agent/policy/eviction/decision.h"

namespace barostat::policy {

std::string_view name_of(Method method);

// A pod's NAMESPACE/NAME, a service's unit, a folder's path, or words for what is none of them.
std::string consumer_name(const std::string& consumer, const Pod* pod);
std::string unit_of(const std::string& service);  // backup.service

// "the image store /var/lib/containerd". `pod` is the one that answers for it, if any does.
std::string describe_folder(const std::string& consumer, const Pod* pod);

// Each of these is a clause with no full stop.
std::string describe_target(const Action& action);
std::string describe_shortage(const Shortage& shortage);
std::string describe_emergency(Emergency emergency);
std::string describe_choice(const Choice& choice, const Situation& situation);
std::string describe_top(const Ranking& ranking, Resource resource);

}  // namespace barostat::policy
