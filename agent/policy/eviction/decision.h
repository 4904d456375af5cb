// What the policy has decided, and the words for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/policy/eviction/choice.h"

namespace barostat::policy {

enum class Method { Evict, Kill };
std::string_view name_of(Method method);

// What to end, and why. Holds copies, so it outlives the pod list.
struct Action {
  Method method = Method::Evict;
  std::string consumer;
  Pod pod;                // empty for a host service
  std::string container;  // to kill; empty if the pod has none of its own
  Use use;
  Shortage shortage;
  std::chrono::seconds grace = 1s;
  bool follows_kill = false;  // keeps the kubelet from restarting what was killed
  bool hastens = false;       // the pod is terminating already, but too slowly
  bool ends_cause = false;
  std::optional<std::pair<std::string, Reprieve>> reprieve;  // an owner's, from this action on
  std::string cause;                                         // its name; empty for none
  std::string why_this_pod;
  std::string top_of_ranking;
};

// A threshold is crossed, and nothing is evicted.
struct Inaction {
  Shortage shortage;
  Skip skip = Skip::None;
  std::string why;
  bool blames_host = false;  // no cgroup accounts for the fall
  std::string cause;         // its name; empty for none
};

struct Decision {
  std::optional<Action> action;
  std::optional<Inaction> inaction;
};

// A pod's NAMESPACE/NAME, a service's unit, a folder's path, or words for what is none of them.
std::string consumer_name(const std::string& consumer, const Pod* pod);
std::string unit_of(const std::string& service);  // backup.service

// "the images in /var/lib/containerd". `pod` is the one that answers for it, if any does.
std::string describe_folder(const std::string& consumer, const Pod* pod);

// Each of these is a clause with no full stop.
std::string describe_target(const Action& action);
std::string describe_shortage(const Shortage& shortage);
std::string describe_emergency(Emergency emergency);
std::string describe_choice(const Choice& choice, const Situation& situation);
// Empty if there are none.
std::string describe_largest_folders(const Usage& usage, const Ranking& ranking, Resource resource);
std::string describe_top(const Ranking& ranking, Resource resource);

}  // namespace barostat::policy
