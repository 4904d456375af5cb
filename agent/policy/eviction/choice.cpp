#include "agent/policy/eviction/choice.h"

#include <algorithm>

#include "agent/policy/eviction/timing.h"

namespace barostat::policy {
namespace {

constexpr std::int64_t kAnyPriority = INT64_MAX;

using Pods = std::vector<const RankedPod*>;

// The shortest head of `order` that covers `shortfall`, less each pod that the rest can do without.
Pods shortest_cover(const Pods& order, Amount shortfall) {
  Pods victims;
  Amount freed;
  for (auto next = order.begin(); next != order.end() && freed < shortfall; ++next) {
    victims.push_back(*next);
    freed += (*next)->use.reclaimable;
  }
  if (freed < shortfall) return {};
  for (auto victim = victims.end(); victim != victims.begin();) {
    --victim;
    if (freed - (*victim)->use.reclaimable < shortfall) continue;
    freed -= (*victim)->use.reclaimable;
    victim = victims.erase(victim);
  }
  return victims;
}

// No pod goes while pods of lower priority that are over their requests would do.
Pods cover(const Pods& order, Amount shortfall, EvictionOrder by) {
  std::map<std::int64_t, Amount> reclaimable_by_priority;
  for (const RankedPod* one : order) {
    if (one->usage > one->request) reclaimable_by_priority[one->priority] += one->use.reclaimable;
  }
  Amount reclaimable;
  for (const auto& tier : reclaimable_by_priority) {
    reclaimable += tier.second;
    if (by == EvictionOrder::Kubelet || reclaimable < shortfall) continue;
    Pods lower = order;
    std::erase_if(lower, [&](const RankedPod* one) { return one->priority > tier.first; });
    return shortest_cover(lower, shortfall);
  }
  return shortest_cover(order, shortfall);
}

// Meets the first of `goals` that the candidates of a priority under `ceiling` can.
Choice by_order(const Situation& situation, const std::vector<Amount>& goals,
                std::int64_t ceiling = kAnyPriority) {
  const Departures& departures = situation.departures;
  Amount reclaim;
  Amount overdue;
  Pods order;
  for (const RankedPod& ranked : situation.ranking) {
    const std::string& uid = ranked.pod->ref.uid;
    if (departures.leaving.contains(uid)) {
      reclaim += ranked.use.reclaimable;
    } else if (departures.stuck.contains(uid)) {
      if (ranked.priority < ceiling) overdue += ranked.use.reclaimable;
    } else if (ranked.standing == Standing::Candidate && ranked.priority < ceiling) {
      order.push_back(&ranked);
    }
  }
  const Amount shortfall = shortfall_of(situation.shortage);
  if (reclaim >= shortfall) return {.skip = Skip::ReclaimDue};
  // A kubelet that has not ended those would not end the next one either.
  if (reclaim + overdue >= shortfall) return {.skip = Skip::Stuck};

  const auto is_refused = [&](const RankedPod* one) {
    return departures.refused.contains(one->pod->ref.uid);
  };
  for (Skip skip = Skip::TooLittleToReclaim;; skip = Skip::Refused) {
    Pods victims;
    for (const Amount goal : goals) {
      if (victims.empty()) victims = cover(order, goal - reclaim - overdue, situation.order);
    }
    if (victims.empty()) return {.skip = skip};
    const auto refused = std::find_if(victims.begin(), victims.end(), is_refused);
    if (refused == victims.end()) return {.victims = std::move(victims)};
    // A refusal never costs a pod of a better class its life.
    const Qos qos = (*refused)->pod->qos;
    std::erase_if(order,
                  [&](const RankedPod* one) { return is_refused(one) || one->pod->qos > qos; });
  }
}

// The minimum reclaim if it can be had, else the threshold.
std::vector<Amount> goals_of(const Shortage& shortage) {
  if (shortage.thrashing) return {shortfall_of(shortage)};
  return {shortfall_of(shortage), shortage.threshold - shortage.available};
}

// At the floor, anything that gets the node off it is worth having.
Choice to_save_the_node(const Situation& situation) {
  const Shortage& shortage = situation.shortage;
  std::vector<Amount> goals = goals_of(shortage);
  if (shortage.at_floor()) goals.push_back(shortage.floor - shortage.available);
  return by_order(situation, goals);
}

Choice the_cause_itself(const Situation& situation, const Cause& cause) {
  if (cause.ranked == nullptr) return {.cause_pays = true};
  const std::string& uid = cause.ranked->pod->ref.uid;
  const Departures& departures = situation.departures;
  if (departures.leaving.contains(uid)) return {.skip = Skip::ReclaimDue, .cause_pays = true};
  if (departures.stuck.contains(uid)) return {.skip = Skip::Stuck, .cause_pays = true};
  if (departures.refused.contains(uid)) return {.skip = Skip::Refused, .cause_pays = true};
  return {.victims = {cause.ranked}, .cause_pays = true};
}

// What a cause that ranks above others may still take, once they have paid for it: enough
// to finish a burst.
Amount room_to_stop(const Shortage& shortage) { return latest_growth_at(shortage.threshold); }

// Lower pods have paid for it, and it has grown on, or has brought the node under again.
bool has_used_its_reprieve(const Situation& situation, const Cause& cause) {
  const auto found = situation.history.reprieves.find(cause.owner);
  if (found == situation.history.reprieves.end()) return false;
  const Shortage& shortage = situation.shortage;
  const bool again = (found->second.recovered && cause.leads) || situation.others_were_killed;
  const Amount allowed = again ? noise_at(shortage.threshold) : room_to_stop(shortage);
  return cause.owner_use - found->second.use > allowed;
}

std::optional<Choice> lower_pods_once(const Situation& situation, const Cause& cause,
                                      std::int64_t ceiling) {
  if (has_used_its_reprieve(situation, cause)) return std::nullopt;
  std::vector<Amount> goals = goals_of(situation.shortage);
  if (cause.growing) goals.insert(goals.begin(), goals.front() + room_to_stop(situation.shortage));
  Choice choice = by_order(situation, goals, ceiling);
  if (choice.skip == Skip::TooLittleToReclaim) return std::nullopt;
  choice.grants_reprieve = true;
  return choice;
}

// The node is at the floor, and other pods cannot save it, or have not.
bool is_in_vain(const Choice& others, const Situation& situation) {
  return situation.shortage.at_floor() &&
         (others.skip == Skip::TooLittleToReclaim || situation.others_were_killed);
}

// No eviction frees a folder, and no request covers one. All that helps is to stop its writer.
Choice for_folder(const Situation& situation, const Cause& cause) {
  return cause.writer_may_go() ? the_cause_itself(situation, cause)
                               : Choice{.skip = Skip::CauseOutOfReach};
}

Choice for_pod_over_request(const Situation& situation, const Cause& cause) {
  return lower_pods_once(situation, cause, cause.ranked->priority)
      .value_or(the_cause_itself(situation, cause));
}

Choice for_pod_within_request(const Situation& situation, const Cause& cause) {
  const Choice others = by_order(situation, goals_of(situation.shortage));
  const bool must_go =
      is_in_vain(others, situation) && cause.growing && situation.scope > KillScope::Pods;
  return must_go ? the_cause_itself(situation, cause) : others;
}

// No pod pays for it until the node is at the floor, where the last resort may reach it.
Choice for_what_is_never_evicted(const Situation& situation, const Cause& cause,
                                 const Blame& blame) {
  if (!situation.shortage.at_floor()) return {.skip = Skip::CauseOutOfReach};
  const bool critical = cause.ranked != nullptr && is_critical(cause.ranked->protection);
  const bool service = is_service(cause.consumer) && cause.why_untouchable.empty();
  const bool in_reach = (critical && situation.scope >= KillScope::Critical) ||
                        (service && situation.scope == KillScope::Host);
  if (!in_reach || !situation.can_kill) return to_save_the_node(situation);
  if (const auto lower =
          critical ? lower_pods_once(situation, cause, kAnyPriority) : std::nullopt) {
    return *lower;
  }
  const bool grows_on = cause.growing || has_used_its_reprieve(situation, cause);
  if (grows_on) return the_cause_itself(situation, cause);
  return situation.shortage.thrashing || blame.pods_are_growing
             ? to_save_the_node(situation)
             : Choice{.skip = Skip::CauseOutOfReach};
}

Choice for_cause(const Situation& situation, const Blame& blame) {
  const Cause& cause = blame.cause.value();
  if (names_folder(cause.consumer)) return for_folder(situation, cause);
  if (cause.ranked != nullptr) {
    switch (cause.ranked->standing) {
      case Standing::Candidate: return for_pod_over_request(situation, cause);
      case Standing::WithinRequest: return for_pod_within_request(situation, cause);
      case Standing::Unmeasured:
      case Standing::Protected: break;
    }
  }
  return for_what_is_never_evicted(situation, cause, blame);
}

// The growth may be older than the history, as after a reboot. A pod's volume is then a likelier
// cause than a smaller pod, and any folder is likelier than a pod that is too small to be one.
bool a_folder_is_likelier(const RankedPod& victim, const Situation& situation) {
  const bool is_small = victim.use.reclaimable * kCauseOneIn < situation.shortage.threshold;
  return std::any_of(situation.usage.begin(), situation.usage.end(), [&](const auto& entry) {
    const auto& [consumer, use] = entry;
    return names_folder(consumer) && use && use->reclaimable > victim.use.reclaimable &&
           (is_small || !situation.history.tracks.at(consumer).pod.empty());
  });
}

Choice for_no_cause(const Situation& situation, const Blame& blame) {
  const Shortage& shortage = situation.shortage;
  Choice choice = to_save_the_node(situation);
  if (choice.skip == Skip::TooLittleToReclaim) return choice;
  if (!shortage.given && !shortage.thrashing && !blame.pods_are_growing && !blame.pods_swing_up) {
    return {.skip = Skip::Steady};
  }
  if (!blame.pods_are_growing && !choice.victims.empty() &&
      a_folder_is_likelier(*choice.victims.front(), situation)) {
    return {.skip = Skip::FolderIsLarger};
  }
  const bool on_disk = condition_of(shortage.signal) == Condition::Disk;
  return on_disk && shortage.lasted < kImageCleanUp ? Choice{.skip = Skip::ImageCleanUp} : choice;
}

Choice choose_with(const Situation& situation, const Blame& blame) {
  if (!blame.cause) return for_no_cause(situation, blame);
  if (situation.order == EvictionOrder::Kubelet) {
    Choice choice = by_order(situation, goals_of(situation.shortage));
    if (!is_in_vain(choice, situation)) return choice;
  }
  return for_cause(situation, blame);
}

}  // namespace

Choice choose_victims(const Situation& situation) {
  const Shortage& shortage = situation.shortage;
  const Blame blame = assign_blame(situation.history, situation.usage, situation.ranking, shortage);
  if (blame.too_early) return {.skip = Skip::TooEarly};
  Choice choice = choose_with(situation, blame);
  choice.cause = blame.cause;
  // There may be time for only one.
  if (shortage.at_floor()) {
    std::stable_sort(choice.victims.begin(), choice.victims.end(),
                     [](const RankedPod* a, const RankedPod* b) {
                       return a->use.reclaimable > b->use.reclaimable;
                     });
  }
  if (blame.cause && !choice.victims.empty() && choice.victims.front() == blame.cause->ranked) {
    choice.cause_pays = true;
  }
  return may_be_a_dip(shortage, choice.cause) ? Choice{.skip = Skip::TooEarly} : choice;
}

Choice choose_at_a_glance(const Situation& situation) {
  Shortage shortage = situation.shortage;
  shortage.lasted = kImageCleanUp;
  Departures departures;
  for (const RankedPod& ranked : situation.ranking) {
    if (ranked.pod->terminating) departures.leaving.insert(ranked.pod->ref.uid);
  }
  return choose_victims({situation.history, situation.usage, situation.ranking, shortage,
                         situation.order, situation.scope, situation.can_kill, departures});
}

}  // namespace barostat::policy
