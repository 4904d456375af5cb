#include "agent/policy/node/conditions.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/policy/node/condition_message.h"

namespace barostat::policy {
namespace {

bool has_our_reason(const NodeCondition* condition) {
  return condition != nullptr && condition->reason.starts_with(kOwnNamePrefix);
}

NodeCondition stamped(const NodeCondition* present, std::string_view type,
                      const ConditionVerdict& verdict, WallTime now) {
  const std::string time = format_timestamp(now);
  const bool same_status = present != nullptr && present->status == verdict.status &&
                           !present->last_transition_time.empty();
  return {std::string(type), verdict.status, verdict.reason,
          verdict.message,   time,           same_status ? present->last_transition_time : time};
}

// What a True of ours displaces, or has displaced.
std::optional<DisplacedCondition> displaced_at(const NodeCondition* present) {
  if (has_our_reason(present)) return decode_message(present->message).displaced;
  if (present == nullptr || present->status != ConditionStatus::False) return std::nullopt;
  return DisplacedCondition{present->reason, present->message};
}

// The False that follows our True: the one that it displaced, or else one of ours.
NodeCondition lowered(const NodeCondition& present, WallTime now) {
  const DisplacedCondition before = displaced_at(&present).value_or(
      DisplacedCondition{"BarostatCleared", "barostat has cleared it"});
  const ConditionVerdict verdict{ConditionStatus::False, before.reason, before.message};
  return stamped(&present, present.type, verdict, now);
}

// Beside a kubelet our reason proves little: the policy copies it, and a kubelet that agrees keeps
// it. A True from before the kubelet came is known by the heartbeat that it shares with our own.
bool may_lower(const Node& node, const NodePermissions& permissions, Condition condition) {
  if (!raised_by_barostat(node, condition)) return false;
  if (condition == Condition::Network || !has_kubelet(node, permissions)) return true;
  const NodeCondition* standard = find_condition(node, name_of(condition));
  const NodeCondition* own = find_condition(node, own_condition_type(condition));
  return own != nullptr && own->last_heartbeat_time == standard->last_heartbeat_time &&
         !decode_message(standard->message).held_at;
}

// Zero when it is due. A heartbeat far in the future means that the clock was set back.
Duration until_heartbeat(const NodeCondition& condition, WallTime now) {
  const auto last = parse_timestamp(condition.last_heartbeat_time);
  if (!last || *last > now + kHeartbeatInterval) return {};
  return std::clamp(*last + kHeartbeatInterval - now, Duration{}, kHeartbeatInterval);
}

// What our own condition should say.
ConditionVerdict published_verdict(const NodeSituation& situation, Condition condition) {
  ConditionVerdict verdict = situation.wanted.conditions[condition];
  if (verdict.status != situation.status(condition) && !verdict.disproved) {
    const NodeCondition* own = find_condition(situation.node, own_condition_type(condition));
    verdict = {own->status, own->reason, own->message};
  }
  if (!verdict.reason.starts_with(kOwnNamePrefix)) verdict.reason.insert(0, kOwnNamePrefix);
  ConditionMessage message = decode_message(verdict.message);
  message.own_keys = verdict.status == ConditionStatus::True && condition != Condition::Network &&
                     situation.wanted.taint_keys == TaintKeys::Own;
  verdict.message = encode_message(message);
  return verdict;
}

// A message holds live figures, so by itself it is no cause for a write.
bool own_needs_write(const NodeSituation& situation, Condition condition) {
  const NodeCondition* own = find_condition(situation.node, own_condition_type(condition));
  const ConditionVerdict verdict = published_verdict(situation, condition);
  if (own == nullptr) return true;
  if (verdict.status == ConditionStatus::Unknown && situation.just_started) return false;
  if (own->status != verdict.status || own->reason != verdict.reason) return true;
  if (verdict.status != ConditionStatus::True) return false;
  if (decode_message(own->message).own_keys != decode_message(verdict.message).own_keys)
    return true;
  if (until_heartbeat(*own, situation.now) == Duration{}) return true;
  return situation.may_renew_hold && situation.route() == TaintRoute::StandardHeld &&
         condition != Condition::Network && !is_true(situation.node, name_of(condition));
}

bool writes_standard_condition(const NodeSituation& situation, Condition condition) {
  return condition == Condition::Network || situation.route() == TaintRoute::StandardNoKubelet;
}

NodeCondition raised_standard(const NodeSituation& situation, Condition condition) {
  const NodeCondition* present = find_condition(situation.node, name_of(condition));
  ConditionVerdict verdict = published_verdict(situation, condition);
  ConditionMessage message = decode_message(verdict.message);
  message.displaced = displaced_at(present);
  verdict.message = encode_message(message);
  return stamped(present, name_of(condition), verdict, situation.now);
}

void plan_standard(const NodeSituation& situation, Condition condition, ConditionChanges& changes) {
  const Node& node = situation.node;
  const NodeCondition* present = find_condition(node, name_of(condition));
  const ConditionStatus status = situation.status(condition);
  const bool written = writes_standard_condition(situation, condition);
  if (written && status == ConditionStatus::True) {
    const bool yields = condition == Condition::Network && situation.yield_network;
    if (!yields && !is_true(node, name_of(condition))) {
      changes.set.push_back(raised_standard(situation, condition));
    }
    return;
  }
  if (written ? status == ConditionStatus::Unknown : !situation.permissions) return;
  if (situation.route() == TaintRoute::StandardHeld && status == ConditionStatus::True) return;

  if (may_lower(node, situation.permissions.value_or(NodePermissions{}), condition)) {
    changes.set.push_back(lowered(*present, situation.now));
  } else if (!written && has_our_reason(present) && present->status == ConditionStatus::False &&
             !has_taint(node.taints, {.key = standard_taint_key(condition)})) {
    changes.remove_types.push_back(present->type);  // left from the route with no kubelet
  }
}

}  // namespace

ConditionChanges plan_conditions(const NodeSituation& situation) {
  ConditionChanges changes;
  if (situation.permissions && !situation.permissions->conditions) return changes;
  for (const Condition condition : kConditions) plan_standard(situation, condition, changes);
  changes.shared = !changes.empty();
  const auto needs_write = [&](Condition each) { return own_needs_write(situation, each); };
  if (changes.empty() && std::none_of(kConditions.begin(), kConditions.end(), needs_write)) {
    return changes;
  }
  // Every write renews all that is raised, so that heartbeats come together.
  for (const Condition condition : kConditions) {
    const bool raised = situation.status(condition) == ConditionStatus::True;
    if (!raised && !needs_write(condition)) continue;
    const std::string type = own_condition_type(condition);
    changes.set.push_back(stamped(find_condition(situation.node, type), type,
                                  published_verdict(situation, condition), situation.now));
    if (raised && writes_standard_condition(situation, condition) &&
        raised_by_barostat(situation.node, condition)) {
      changes.set.push_back(raised_standard(situation, condition));
      changes.shared = true;
    }
  }
  return changes;
}

ConditionChanges lower_all_conditions(const Node& node, const NodePermissions& permissions,
                                      WallTime now) {
  ConditionChanges changes;
  for (const Condition condition : kConditions) {
    if (const std::string type = own_condition_type(condition); is_true(node, type)) {
      changes.set.push_back(lowered(*find_condition(node, type), now));
    }
    if (may_lower(node, permissions, condition)) {
      changes.set.push_back(lowered(*find_condition(node, name_of(condition)), now));
      changes.shared = true;
    }
  }
  return changes;
}

ConditionChanges remove_all_conditions(const Node& node) {
  ConditionChanges changes;
  for (const Condition condition : kConditions) {
    if (const NodeCondition* own = find_condition(node, own_condition_type(condition))) {
      changes.remove_types.push_back(own->type);
    }
    const NodeCondition* standard = find_condition(node, name_of(condition));
    if (has_our_reason(standard) && standard->status == ConditionStatus::False) {
      changes.remove_types.push_back(standard->type);
      changes.shared = true;
    }
  }
  return changes;
}

std::optional<Duration> next_heartbeat(const Node& node, WallTime now) {
  std::optional<Duration> soonest;
  for (const Condition condition : kConditions) {
    const NodeCondition* own = find_condition(node, own_condition_type(condition));
    if (own == nullptr || own->status != ConditionStatus::True) continue;
    soonest = std::min(soonest.value_or(kHeartbeatInterval), until_heartbeat(*own, now));
  }
  return soonest;
}

bool is_true(const Node& node, std::string_view condition_type) {
  const NodeCondition* condition = find_condition(node, condition_type);
  return condition != nullptr && condition->status == ConditionStatus::True;
}

bool raised_by_barostat(const Node& node, Condition condition) {
  return is_true(node, name_of(condition)) &&
         has_our_reason(find_condition(node, name_of(condition)));
}

bool raised_by_kubelet(const Node& node, Condition condition) {
  return is_true(node, name_of(condition)) && !raised_by_barostat(node, condition);
}

}  // namespace barostat::policy
