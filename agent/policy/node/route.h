#pragma once

#include <array>
#include <string>
#include <string_view>

#include "agent/model/mode.h"
#include "agent/model/node.h"

namespace barostat::policy {

// How memory, disk and PID pressure become taints.
enum class TaintRoute { Unknown, StandardNoKubelet, StandardHeld, OwnKeys, NonePermitted };

inline constexpr std::array kTaintRoutes{TaintRoute::Unknown, TaintRoute::StandardNoKubelet,
                                         TaintRoute::StandardHeld, TaintRoute::OwnKeys,
                                         TaintRoute::NonePermitted};

// What the cluster lets this credential do to one Node.
struct NodePermissions {
  bool conditions = false;
  bool held = false;             // the mutating policy turns our conditions into the kubelet's
  bool own_taints = false;       // may write barostat/ taints
  bool standard_taints = false;  // may write node.kubernetes.io/ taints; asked only with no kubelet
  bool local = false;            // not a real cluster: no kubelet and no control plane

  bool operator==(const NodePermissions&) const = default;
};

// unknown, standard-no-kubelet, standard-held, own-keys, none-permitted
std::string_view name_of(TaintRoute route);
// The route in a few words, for people.
std::string_view describe(TaintRoute route);
bool permits_taints(TaintRoute route);

bool has_kubelet(const Node& node, const NodePermissions& permissions);
TaintRoute choose_route(TaintKeys keys, const Node& node, const NodePermissions& permissions);
// What is missing, and the command that mends it. Empty when all is well.
std::string route_remedy(TaintKeys keys, bool further_taints, const Node& node,
                         const NodePermissions& permissions);

}  // namespace barostat::policy
