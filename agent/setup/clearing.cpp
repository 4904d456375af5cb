#include "agent/setup/clearing.h"

#include <algorithm>
#include <thread>

#include "agent/base/clock.h"
#include "agent/cluster/permissions.h"
#include "agent/cluster/writes.h"
#include "agent/model/summary.h"

namespace barostat::setup {
namespace {

// Clearing takes three writes. The rest are for conflicts.
constexpr int kClearingWrites = 50;
constexpr int kControllerPolls = 20;
constexpr Duration kControllerPollInterval = 50ms;

bool has_summary(const Node& node) {
  return node.annotations.contains(std::string(kSummaryAnnotation));
}

bool awaits_controller(const Node& node) {
  return std::any_of(kConditions.begin(), kConditions.end(), [&](Condition condition) {
    return policy::has_taint(node.taints, {.key = standard_taint_key(condition)}) &&
           !policy::is_true(node, name_of(condition));
  });
}

// A running daemon puts its conditions back at once, so the write that removes them is the last.
client::ApiResult<Node> write_until_clear(client::ApiClient& client, Node node,
                                          const policy::NodePermissions& permissions) {
  for (int writes = 0; writes < kClearingWrites; ++writes) {
    policy::NodeUpdate plan = policy::plan_clearing(node, permissions, wall_now());
    const bool is_last = plan.empty() || !plan.conditions.remove_types.empty();
    if (is_last && permissions.conditions && has_summary(node)) plan.conditions.summary = "";
    if (plan.empty()) break;
    auto reply = plan.taints
                     ? cluster::write_taints(client, *plan.taints, node.resource_version)
                     : cluster::write_conditions(client, plan.conditions, node.resource_version);
    if (reply && is_last) return reply;
    if (!reply && reply.error().failure == client::Failure::Conflict) reply = client.get_node();
    if (!reply) return reply;
    node = std::move(*reply);
  }
  return node;
}

// So that the standard taints are gone too when the command returns.
void let_controller_catch_up(client::ApiClient& client, Node node) {
  for (int poll = 0; poll < kControllerPolls && awaits_controller(node); ++poll) {
    std::this_thread::sleep_for(kControllerPollInterval);
    auto fresh = client.get_node();
    if (!fresh) return;
    node = std::move(*fresh);
  }
}

}  // namespace

std::vector<std::string> own_entries_on(const Node& node) {
  std::vector<std::string> entries;
  for (const Taint& taint : node.taints) {
    if (policy::is_own_taint(taint)) entries.push_back(format_taint(taint));
  }
  for (const Condition condition : kConditions) {
    const Taint standard_taint{.key = standard_taint_key(condition)};
    if (policy::raised_by_barostat(node, condition) &&
        policy::has_taint(node.taints, standard_taint)) {
      entries.push_back(format_taint(standard_taint));
    }
    const NodeCondition* standard = find_condition(node, name_of(condition));
    if (standard != nullptr && standard->reason.starts_with(policy::kOwnNamePrefix)) {
      entries.push_back(standard->type);
    }
    if (const NodeCondition* own = find_condition(node, own_condition_type(condition))) {
      entries.push_back(own->type);
    }
  }
  if (has_summary(node)) entries.emplace_back(kSummaryAnnotation);
  return entries;
}

client::ApiResult<ClearedNode> clear_node(client::ApiClient& client) {
  const auto before = client.get_node();
  if (!before) return before.error();
  ClearedNode outcome{.name = before->name, .removed = own_entries_on(*before)};
  if (outcome.removed.empty()) return outcome;

  const auto permissions = cluster::ask_permissions(client, *before);
  if (!permissions) return permissions.error();
  const auto after = write_until_clear(client, *before, *permissions);
  if (!after) return after.error();
  if (is_real_cluster(client.kind())) let_controller_catch_up(client, *after);

  // What the mutating policy still holds is the kubelet's to end, at its next status update.
  const bool kubelet_follows = permissions->conditions && policy::has_kubelet(*after, *permissions);
  for (const std::string& entry : own_entries_on(*after)) {
    const bool own =
        entry.starts_with(policy::kOwnTaintPrefix) || entry.starts_with(policy::kOwnNamePrefix);
    if (!own && kubelet_follows) continue;
    std::erase(outcome.removed, entry);
    outcome.left.push_back(entry);
  }
  return outcome;
}

}  // namespace barostat::setup
