#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/model/mode.h"
#include "agent/policy/node/route.h"
#include "agent/policy/verdict.h"

// An update is the next step towards
// the Node's desired conditions and taints; write a part of it, and plan again from the reply until
// nothing is left.
namespace barostat::policy {

constexpr Duration kHeartbeatInterval = 60s;
constexpr std::string_view kOwnTaintPrefix = "barostat/";
// Starts the type of our own conditions, and the reason of any condition that we wrote.
constexpr std::string_view kOwnNamePrefix = "Barostat";

struct DesiredState {
  Mode configured_mode = Mode::Evict;
  Mode mode = Mode::Evict;  // as lowered by the Node's annotation
  TaintKeys taint_keys = TaintKeys::Auto;
  PerCondition<ConditionVerdict> conditions;  // Unknown neither raises nor clears
  PerCondition<std::vector<Taint>> further_taints;

  bool operator==(const DesiredState&) const = default;
};

// A NoExecute taint deletes pods. So it is left out while only a threshold on trial raises its
// condition.
PerCondition<std::vector<Taint>> without_untried_deletion(
    PerCondition<std::vector<Taint>> further_taints, const PerCondition<ConditionVerdict>& tainting,
    const PerCondition<ConditionVerdict>& evicting);

struct NodeSituation {
  const Node& node;
  const DesiredState& wanted;
  std::optional<NodePermissions> permissions;  // empty until the cluster has been asked
  WallTime now;
  bool just_started = false;    // Unknown may only mean that the first sample is under way
  bool yield_network = false;   // leave NetworkUnavailable to a writer that undoes ours
  bool may_renew_hold = false;  // a status write may be spent to set the policy going

  [[nodiscard]] TaintRoute route() const;
  // Where the verdict is Unknown, a condition that is raised on the Node stays so, unless it is
  // disproved.
  [[nodiscard]] ConditionStatus status(Condition condition) const;
  [[nodiscard]] bool writes_standard_taints() const;
};

struct ConditionChanges {
  std::vector<NodeCondition> set;
  std::vector<std::string> remove_types;
  bool shared = false;  // others write one of these too, so the write must carry the version
  std::optional<std::string> summary;  // its new text; empty to remove it

  [[nodiscard]] bool empty() const { return set.empty() && remove_types.empty() && !summary; }
};

struct NodeUpdate {
  ConditionChanges conditions;
  std::optional<std::vector<Taint>> taints;  // the whole list; empty when it is right
  bool adds_taint = false;

  [[nodiscard]] bool empty() const { return conditions.empty() && !taints; }
};

NodeUpdate plan_update(const NodeSituation& situation);
// Towards a Node that barostat has never touched.
NodeUpdate plan_clearing(const Node& node, const NodePermissions& permissions, WallTime now);
// Whether it neither raises nor clears anything.
bool only_restates(const NodeUpdate& plan, const Node& node);
bool has_own_conditions(const Node& node);

struct WantedTaint {
  Taint taint;
  Condition condition;
};

// What should be on the Node, whoever writes it and whether or not it is permitted.
std::vector<WantedTaint> wanted_taints(const NodeSituation& situation);
// How long until a raised condition needs its heartbeat.
std::optional<Duration> next_heartbeat(const Node& node, WallTime now);

bool is_own_taint(const Taint& taint);
bool has_taint(const std::vector<Taint>& taints, const Taint& taint);
bool is_true(const Node& node, std::string_view condition_type);
// Whether the standard condition is True for a reason of ours.
bool raised_by_barostat(const Node& node, Condition condition);
// Whether the kubelet has raised the standard condition, by its own reading.
bool raised_by_kubelet(const Node& node, Condition condition);
// NetworkUnavailable is the CNI's.
inline constexpr std::array kKubeletsConditions{Condition::Memory, Condition::Disk, Condition::Pid};

}  // namespace barostat::policy
