#include "agent/cluster/permissions.h"

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/model/signal.h"

namespace barostat::cluster {
namespace {

constexpr std::array kHeldConditions{Condition::Memory, Condition::Disk, Condition::Pid};
constexpr int kDryRunAttempts = 5;

// Our conditions True and the kubelet's False: the mutating policy, if there, makes them agree.
client::ConditionPatch hold_rehearsal() {
  const std::string now = format_timestamp(wall_now());
  client::ConditionPatch patch{.dry_run = true};
  for (const Condition condition : kHeldConditions) {
    patch.set.push_back({own_condition_type(condition), ConditionStatus::True, "BarostatRouteCheck",
                         "dry run", now, now});
    patch.set.push_back({std::string(name_of(condition)), ConditionStatus::False,
                         "BarostatRouteCheck", "dry run", now, now});
  }
  return patch;
}

bool shows_hold(const Node& reply) {
  return std::all_of(kHeldConditions.begin(), kHeldConditions.end(), [&](Condition condition) {
    const NodeCondition* standard = find_condition(reply, name_of(condition));
    return standard != nullptr && standard->status == ConditionStatus::True;
  });
}

// `if_busy` is the answer for a Node that changes too fast to ask: a conflict shows that RBAC let
// the write through, but not what admission would say.
client::ApiResult<bool> may_change_taint(client::ApiClient& client, Node& node, const Taint& taint,
                                         bool if_busy) {
  for (int attempt = 0; attempt < kDryRunAttempts; ++attempt) {
    client::TaintPatch patch{node.taints, node.resource_version, true};
    const auto is_it = [&](const Taint& other) { return same_slot(other, taint); };
    if (std::erase_if(patch.taints, is_it) == 0) patch.taints.push_back(taint);
    const auto reply = client.replace_taints(patch);
    if (reply) return true;
    if (is_refusal(reply.error())) return false;
    if (reply.error().failure != client::Failure::Conflict) return reply.error();
    auto fresh = client.get_node();
    if (!fresh) return fresh.error();
    node = std::move(*fresh);
  }
  return if_busy;
}

}  // namespace

bool is_refusal(const client::ApiError& error) {
  return error.failure == client::Failure::Forbidden || error.failure == client::Failure::Invalid;
}

client::ApiResult<bool> probe_hold(client::ApiClient& client) {
  const auto reply = client.patch_conditions(hold_rehearsal());
  if (!reply) return reply.error();
  return shows_hold(*reply);
}

client::ApiResult<policy::NodePermissions> ask_permissions(client::ApiClient& client,
                                                           const Node& node) {
  policy::NodePermissions permissions{.local = !is_real_cluster(client.kind())};
  const auto held = probe_hold(client);
  if (!held && !is_refusal(held.error())) return held.error();
  permissions.conditions = static_cast<bool>(held);
  permissions.held = held && *held;

  Node latest = node;
  const auto own = may_change_taint(client, latest, {.key = "barostat/route-check"}, true);
  if (!own) return own.error();
  permissions.own_taints = *own;
  if (!permissions.own_taints || policy::has_kubelet(node, permissions)) return permissions;

  const auto standard =
      may_change_taint(client, latest, {.key = standard_taint_key(Condition::Memory)}, false);
  if (!standard) return standard.error();
  permissions.standard_taints = *standard;
  return permissions;
}

}  // namespace barostat::cluster
