// What the policy has decided. It holds copies, so it outlives the list of pods.
#pragma once

#include "agent/policy/eviction/choice.h"

namespace barostat::policy {

enum class Method { Evict, Kill };

struct Action {
  Method method = Method::Evict;
  ConsumerId consumer;
  Pod pod;                // empty for a host service
  std::string container;  // to kill; empty if the pod has none of its own
  Use use;
  Shortage shortage;
  std::chrono::seconds grace = 1s;
  bool follows_kill = false;    // keeps the kubelet from restarting what was killed
  std::optional<Amount> usual;  // only if it is the cause
  std::string cause;            // its name; empty for none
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
  std::optional<ConsumerId> cause;
};

}  // namespace barostat::policy
