#include "agent/policy/eviction/choice.h"

#include <algorithm>

namespace barostat::policy {
namespace {

// The thresholds that others give up for growth that is not proven to be a leak.
constexpr double kRoom = 1.5;
// Time for a leak that was under way at the first measurement to show itself, even at the floor.
constexpr Duration kShortestLook = 300ms;

using Pods = std::vector<const RankedPod*>;

// The shortest head of `order` that covers `shortfall`, less each pod that the rest can do without.
Pods shortest_cover(const Pods& order, Amount shortfall) {
  Pods victims;
  Amount freed;
  for (auto next = order.begin(); next != order.end() && freed < shortfall; ++next) {
    victims.push_back(*next);
    freed += (*next)->reclaimable;
  }
  if (freed < shortfall) return {};
  for (auto victim = victims.end(); victim != victims.begin();) {
    if (freed - (*--victim)->reclaimable < shortfall) continue;
    freed -= (*victim)->reclaimable;
    victim = victims.erase(victim);
  }
  return victims;
}

// No pod goes while pods of lower priority that are over their requests would do.
Pods cover(Pods order, Amount shortfall, EvictionOrder by) {
  std::map<std::int64_t, Amount> by_priority;
  for (const RankedPod* one : order) {
    if (one->usage > one->request) by_priority[one->priority] += one->reclaimable;
  }
  Amount reclaimable;
  for (const auto& tier : by_priority) {
    if (by == EvictionOrder::Kubelet || (reclaimable += tier.second) < shortfall) continue;
    std::erase_if(order, [&](const RankedPod* one) { return one->priority > tier.first; });
    break;
  }
  return shortest_cover(order, shortfall);
}

bool outranks(const RankedPod& cause, const RankedPod& other) {
  if (cause.standing != Standing::Candidate || cause.priority > other.priority) return true;
  return cause.priority == other.priority && cause.pod->keeps_data && cause.request > Amount() &&
         other.request == Amount();
}

bool is_in_kill_scope(const RankedPod& ranked, const Situation& situation) {
  if (ranked.standing == Standing::Candidate) return situation.can_kill;
  return situation.can_kill && situation.settings.kill_scope > KillScope::Pods &&
         (ranked.standing == Standing::WithinRequest || ranked.protection == Protection::Static ||
          ranked.protection == Protection::Critical);
}

// Where a kill is due, a refusal or a grace that is too long rules an eviction out.
bool can_be_evicted(const Suspect& cause, const Situation& situation) {
  if (cause.ranked == nullptr || cause.ranked->standing == Standing::Protected) return false;
  const Fate fate = situation.fate_of(*cause.ranked);
  return !situation.kills() || fate == Fate::Stays || fate == Fate::Leaving;
}

// At the floor, one that still grows takes the place of a cause that has stopped or cannot be
// ended. For the latter, an ordinary pod needs only most of the growth of the last few seconds.
const Suspect* find_cause(const Situation& situation) {
  const auto& suspects = situation.suspects;
  const bool at_floor = situation.shortage.at_floor();
  const auto top = std::ranges::max_element(suspects, {}, [&](const Suspect& one) {
    return std::pair(one.is_cause, at_floor && (one.leaks() || one.growth.goes_on));
  });
  const Suspect* cause = top == suspects.end() || !top->is_cause ? nullptr : &*top;
  if (!at_floor) return cause;
  Amount lately;
  for (const Suspect& one : suspects) lately += one.growth.lately;
  for (const Suspect& one : suspects) {
    const bool evictable = can_be_evicted(one, situation);
    const bool leads = evictable && std::min(one.growth.size, one.growth.lately) * 2 > lately;
    const bool takes_over = one.growth.goes_on && (one.is_cause || leads);
    if (one.id == situation.just_killed || (&one != cause && !takes_over)) continue;
    if (evictable || can_be_killed(one, situation)) return &one;
  }
  return cause;
}

Choice for_cause(const Suspect& cause, const Situation& situation) {
  const bool at_floor = situation.shortage.at_floor();
  const bool killable = at_floor && can_be_killed(cause, situation);
  if (!killable && !can_be_evicted(cause, situation)) {
    return at_floor ? by_order(situation) : Choice{.skip = Skip::CauseOutOfReach};
  }
  const auto blame = situation.history.blamed.find(cause.owner);
  const bool has_had_its_room =
      blame != situation.history.blamed.end() && blame->second.room_from &&
      cause.workload.use - *blame->second.room_from >= scaled(situation.shortage.threshold, kRoom);
  if (!cause.ranked || cause.leaks() || has_had_its_room) return the_cause_itself(cause);
  Choice room =
      by_order(situation, [&](const RankedPod& other) { return outranks(*cause.ranked, other); });
  room.makes_room = true;
  if (!room.found_nobody()) return room;
  // A request is a promise. Only a leak, or the last resort, breaks it.
  if (cause.is_within_request() &&
      (!at_floor || situation.settings.kill_scope == KillScope::Pods)) {
    return at_floor ? by_order(situation) : Choice{.skip = Skip::WithinRequest};
  }
  return the_cause_itself(cause);
}

Choice for_no_cause(const Situation& situation) {
  if (!situation.shortage.at_floor() && !situation.shortage.given) return {.skip = Skip::NoCause};
  const bool knows_nothing = situation.measured.now - situation.history.began_at < kShortestLook;
  return situation.waits && knows_nothing ? Choice{.skip = Skip::Dip} : by_order(situation);
}

// If nobody else can save the node, a new pod's allowance no longer excuses it.
Choice or_whoever_grew_most(Choice choice, const Situation& situation) {
  if (!choice.found_nobody() || !situation.kills()) return choice;
  Amount most = least_cause_at(situation.measured.resource, situation.shortage.threshold);
  for (const Suspect& one : situation.suspects) {
    if (one.growth.rise <= most || !one.growth.goes_on || !can_be_killed(one, situation)) continue;
    most = one.growth.rise;
    choice = the_cause_itself(one);
  }
  return choice;
}

}  // namespace

bool kill_would_help(const RankedPod& ranked, const Situation& situation) {
  const ConsumerId id{Kind::Pod, ranked.pod->host_uid};
  return ranked.usage && is_in_kill_scope(ranked, situation) && id != situation.just_killed &&
         situation.use_of(id).kill_frees_most();
}

bool can_be_killed(const Suspect& cause, const Situation& situation) {
  if (cause.id.kind != Kind::Service && cause.ranked == nullptr) return false;
  const Use& use = situation.use_of(cause.id);
  if (cause.id == situation.just_killed) return false;
  if (!use.kill_frees_most() && !cause.growth.goes_on) return false;
  if (cause.ranked != nullptr) return is_in_kill_scope(*cause.ranked, situation);
  return situation.can_kill && situation.settings.kill_scope == KillScope::Host &&
         use.why_untouchable.empty();
}

Choice the_cause_itself(const Suspect& cause) {
  return {cause.ranked ? Pods{cause.ranked} : Pods(), &cause, Skip::None, true};
}

Choice by_order(const Situation& situation, const std::function<bool(const RankedPod&)>& eligible) {
  const Shortage& shortage = situation.shortage;
  Amount coming;
  Amount overdue;
  Pods order;
  Skip none = Skip::TooLittleToReclaim;
  for (const RankedPod& ranked : situation.measured.ranking) {
    const Fate fate = situation.fate_of(ranked);
    const bool may_go = ranked.is_in_the_order() && (!eligible || eligible(ranked));
    if (situation.kills() && fate >= Fate::Leaving && !ranked.shielded &&
        kill_would_help(ranked, situation)) {
      order.insert(order.begin(), &ranked);  // a kill costs least where the pod is ending anyway
    } else if (fate == Fate::Leaving) {
      coming += ranked.reclaimable;
    } else if (may_go) {
      if (fate == Fate::Stuck) overdue += ranked.reclaimable;
      if (fate == Fate::Refused) none = Skip::Refused;
      if (fate == Fate::Stays) order.push_back(&ranked);
    }
  }
  if (coming >= shortfall_of(shortage)) return {.skip = Skip::ReclaimDue};
  // A kubelet that has not ended those would not end the next one either.
  if (coming + overdue >= shortfall_of(shortage)) return {.skip = Skip::Stuck};

  // The minimum reclaim if it can be had, else the threshold. With nobody else to end, the floor.
  std::vector<Amount> goals{shortfall_of(shortage)};
  if (!shortage.thrashing) goals.push_back(shortage.threshold - shortage.available);
  if (shortage.at_floor() && !eligible) goals.push_back(shortage.floor - shortage.available);
  for (const Amount goal : goals) {
    Pods victims = cover(order, goal - coming - overdue, situation.settings.order);
    // At the floor there may be time for only one.
    if (shortage.at_floor())
      std::ranges::stable_sort(victims, std::greater(), &RankedPod::reclaimable);
    if (!victims.empty()) return {.victims = std::move(victims)};
  }
  return {.skip = none};
}

Choice after_waiting(Choice choice, bool is_urgent, const Situation& situation) {
  const Shortage& shortage = situation.shortage;
  if (!situation.waits || shortage.at_floor()) return choice;
  Duration waited = choice.cause ? 0s : shortage.lasted;
  if (choice.cause && situation.history.blamed.contains(choice.cause->owner)) {
    waited = situation.measured.now - situation.history.blamed.at(choice.cause->owner).since;
  }
  // Other pods have a minute of their own. What a cause has left behind takes a while to show, and
  // a node that recovers is for a moment so little short that any pod would be enough.
  if (situation.others_spared_at && !choice.cause_pays) {
    waited = std::min(waited, situation.measured.now - *situation.others_spared_at);
  }
  if (choice.skip == Skip::None && !is_urgent && waited < kLongestBurst) choice.skip = Skip::Burst;
  if (shortage.may_be_a_dip() && !(is_urgent && shortage.floor_is_near)) choice.skip = Skip::Dip;
  return choice;
}

Choice choose_victims(const Situation& situation) {
  const Suspect* cause = find_cause(situation);
  Choice choice = cause ? for_cause(*cause, situation) : for_no_cause(situation);
  // The kubelet's order comes first, until it fails at the floor. It would skip a shielded cause.
  if (cause && !(cause->ranked && cause->ranked->shielded) &&
      situation.settings.order == EvictionOrder::Kubelet) {
    const Choice theirs = by_order(situation);
    const bool in_vain = theirs.victims.empty() || situation.has_killed;
    if (!situation.shortage.at_floor() || !in_vain) choice = theirs;
  }
  if (cause) choice.cause = cause;
  choice.cause_pays |= cause && !choice.victims.empty() && choice.victims.front() == cause->ranked;
  choice = or_whoever_grew_most(std::move(choice), situation);
  return after_waiting(std::move(choice), cause && cause->is_urgent(), situation);
}

}  // namespace barostat::policy
