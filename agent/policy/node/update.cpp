#include "agent/policy/node/update.h"

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/policy/node/conditions.h"

namespace barostat::policy {
namespace {

Taint standard_taint_of(Condition condition) { return {.key = standard_taint_key(condition)}; }
Taint own_taint_of(Condition condition) { return {.key = own_taint_key(condition)}; }

Taint main_taint(const NodeSituation& situation, Condition condition) {
  const TaintRoute route = situation.route();
  const TaintKeys keys = situation.wanted.taint_keys;
  const bool own = route == TaintRoute::OwnKeys || keys == TaintKeys::Own ||
                   (route == TaintRoute::NonePermitted && keys == TaintKeys::Auto);
  return own && condition != Condition::Network ? own_taint_of(condition)
                                                : standard_taint_of(condition);
}

// A taint of ours that is not wanted stays while its condition is Unknown, and on the way to a
// standard route until the standard taint has come.
bool must_linger(const NodeSituation& situation, const Taint& taint) {
  return std::any_of(kConditions.begin(), kConditions.end(), [&](Condition condition) {
    const ConditionStatus status = situation.status(condition);
    const bool is_main = same_slot(taint, own_taint_of(condition));
    if (status == ConditionStatus::Unknown) {
      return is_main || has_taint(situation.wanted.further_taints[condition], taint);
    }
    return is_main && status == ConditionStatus::True && permits_taints(situation.route()) &&
           !has_taint(situation.node.taints, main_taint(situation, condition));
  });
}

// As the controller manager would, where there may be none.
void drop_lapsed_standard_taints(const Node& node, std::vector<Taint>& taints) {
  for (const Condition condition : kConditions) {
    const NodeCondition* standard = find_condition(node, name_of(condition));
    if (standard == nullptr || standard->status != ConditionStatus::False) continue;
    std::erase_if(
        taints, [&](const Taint& taint) { return same_slot(taint, standard_taint_of(condition)); });
  }
}

void put_taint(std::vector<Taint>& taints, Taint taint, WallTime now) {
  std::erase_if(taints, [&](const Taint& other) { return same_slot(other, taint); });
  if (taint.effect == Effect::NoExecute) taint.time_added = format_timestamp(now);
  taints.push_back(std::move(taint));
}

void plan_taints(const NodeSituation& situation, NodeUpdate& plan) {
  if (!situation.permissions || !situation.permissions->own_taints) return;
  const Node& node = situation.node;
  const std::vector<WantedTaint> wanted = wanted_taints(situation);
  std::vector<Taint> taints = node.taints;
  std::erase_if(taints, [&](const Taint& taint) {
    const auto is_it = [&](const WantedTaint& each) { return same_slot(each.taint, taint); };
    return is_own_taint(taint) && std::none_of(wanted.begin(), wanted.end(), is_it) &&
           !must_linger(situation, taint);
  });
  if (situation.writes_standard_taints()) drop_lapsed_standard_taints(node, taints);

  for (const auto& [taint, condition] : wanted) {
    // The controller manager strips a standard taint that comes before its condition.
    const bool may_add = is_own_taint(taint) ||
                         (situation.writes_standard_taints() && is_true(node, name_of(condition)));
    if (!may_add || has_taint(taints, taint)) continue;
    put_taint(taints, taint, situation.now);
    plan.adds_taint = true;
  }
  if (taints != node.taints) plan.taints = std::move(taints);
}

}  // namespace

TaintRoute NodeSituation::route() const {
  return permissions ? choose_route(wanted.taint_keys, node, *permissions) : TaintRoute::Unknown;
}

ConditionStatus NodeSituation::status(Condition condition) const {
  if (wanted.conditions[condition].disproved) return ConditionStatus::False;
  const ConditionStatus verdict = wanted.conditions[condition].status;
  const bool kept =
      verdict == ConditionStatus::Unknown && is_true(node, own_condition_type(condition));
  return kept ? ConditionStatus::True : verdict;
}

bool NodeSituation::writes_standard_taints() const {
  return permissions && permissions->standard_taints && !has_kubelet(node, *permissions);
}

NodeUpdate plan_update(const NodeSituation& situation) {
  NodeUpdate plan{.conditions = plan_conditions(situation)};
  plan_taints(situation, plan);
  return plan;
}

NodeUpdate plan_clearing(const Node& node, const NodePermissions& permissions, WallTime now) {
  if (permissions.conditions) {
    ConditionChanges lowering = lower_all_conditions(node, permissions, now);
    if (!lowering.empty()) return {.conditions = std::move(lowering)};
  }
  std::vector<Taint> taints = node.taints;
  if (permissions.own_taints) std::erase_if(taints, is_own_taint);
  if (permissions.standard_taints && !has_kubelet(node, permissions)) {
    drop_lapsed_standard_taints(node, taints);
  }
  if (taints != node.taints) return {.taints = std::move(taints)};
  return {.conditions = permissions.conditions ? remove_all_conditions(node) : ConditionChanges{}};
}

bool only_restates(const NodeUpdate& plan, const Node& node) {
  return !plan.taints && std::ranges::all_of(plan.conditions.set, [&](const NodeCondition& one) {
    return is_true(node, one.type) == (one.status == ConditionStatus::True);
  });
}

bool has_own_conditions(const Node& node) {
  return std::ranges::any_of(kConditions, [&](Condition condition) {
    return find_condition(node, own_condition_type(condition)) != nullptr;
  });
}

PerCondition<std::vector<Taint>> without_untried_deletion(
    PerCondition<std::vector<Taint>> further_taints, const PerCondition<ConditionVerdict>& tainting,
    const PerCondition<ConditionVerdict>& evicting) {
  for (const Condition condition : kConditions) {
    if (tainting[condition].status != ConditionStatus::True ||
        evicting[condition].status == ConditionStatus::True)
      continue;
    std::erase_if(further_taints[condition],
                  [](const Taint& taint) { return taint.effect == Effect::NoExecute; });
  }
  return further_taints;
}

std::vector<WantedTaint> wanted_taints(const NodeSituation& situation) {
  std::vector<WantedTaint> wanted;
  for (const Condition condition : kConditions) {
    if (situation.status(condition) != ConditionStatus::True) continue;
    std::vector<Taint> taints = situation.wanted.further_taints[condition];
    taints.push_back(main_taint(situation, condition));
    for (const Taint& taint : taints) {
      const auto is_it = [&](const WantedTaint& each) { return same_slot(each.taint, taint); };
      if (std::none_of(wanted.begin(), wanted.end(), is_it)) wanted.push_back({taint, condition});
    }
  }
  return wanted;
}

bool is_own_taint(const Taint& taint) { return taint.key.starts_with(kOwnTaintPrefix); }

// The value of a standard taint means nothing to the controller manager, nor to us.
bool has_taint(const std::vector<Taint>& taints, const Taint& taint) {
  return std::any_of(taints.begin(), taints.end(), [&](const Taint& other) {
    return same_slot(other, taint) && (other.value == taint.value || !is_own_taint(taint));
  });
}

}  // namespace barostat::policy
