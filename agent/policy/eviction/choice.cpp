#include "agent/policy/eviction/choice.h"

#include <algorithm>

namespace barostat::policy {
namespace {

// Time for a leak that was under way before the first look to show itself.
constexpr Duration kFirstWatch = 2s;
constexpr Duration kFirstWatchWhenPressing = 300ms;
constexpr Duration kImageCleanUp = 1min;

Choice held_by(Hold hold, const std::optional<Grower>& grower = std::nullopt) {
  return {.grower = grower, .hold = hold};
}

// Nobody else pays for a pod that caused the shortage, whatever stands in the way of evicting it.
Choice choose_grower(const Grower& grower, const Departures& departures) {
  const std::string& uid = grower.ranked->pod->ref.uid;
  if (departures.leaving.contains(uid)) return held_by(Hold::ReliefDue, grower);
  if (departures.stuck.contains(uid)) return held_by(Hold::Stuck, grower);
  if (departures.refused.contains(uid)) return held_by(Hold::Budget, grower);
  return {.victims = {grower.ranked}, .grower = grower};
}

std::vector<const RankedPod*> plan_within(const std::vector<const RankedPod*>& order,
                                          const Shortage& shortage, Amount relief) {
  auto victims = cover_shortfall(order, shortfall_of(shortage) - relief);
  if (!victims.empty() || shortage.thrashing) return victims;
  return cover_shortfall(order, shortage.threshold - shortage.available - relief);
}

Choice choose_by_order(const Ranking& ranking, const Shortage& shortage,
                       const Departures& departures) {
  Amount relief;
  Amount overdue;
  std::vector<const RankedPod*> order;
  for (const RankedPod& ranked : ranking) {
    const std::string& uid = ranked.pod->ref.uid;
    if (departures.leaving.contains(uid)) {
      relief += ranked.use.held;
    } else if (departures.stuck.contains(uid)) {
      overdue += ranked.use.held;
    } else if (ranked.standing == Standing::Candidate) {
      order.push_back(&ranked);
    }
  }
  if (relief >= shortfall_of(shortage)) return held_by(Hold::ReliefDue);
  // A kubelet that has not ended those would not end the next one either.
  relief += overdue;
  if (relief >= shortfall_of(shortage)) return held_by(Hold::Stuck);

  const auto is_refused = [&](const RankedPod* one) {
    return departures.refused.contains(one->pod->ref.uid);
  };
  for (Hold hold = Hold::TooLittleHeld;; hold = Hold::Budget) {
    auto victims = plan_within(order, shortage, relief);
    if (victims.empty()) return held_by(hold);
    const auto refused = std::find_if(victims.begin(), victims.end(), is_refused);
    if (refused == victims.end()) return {.victims = std::move(victims)};
    // A refusal never costs a pod of a better class its life.
    const Qos ceiling = (*refused)->pod->qos;
    std::erase_if(order,
                  [&](const RankedPod* one) { return is_refused(one) || one->pod->qos > ceiling; });
  }
}

bool pods_are_falling(const Shortage& shortage, FallSource source) {
  return source == FallSource::PodGrowth || (source == FallSource::PodSwing && shortage.pressing);
}

}  // namespace

Shortage shortage_of(Signal signal, const SignalVerdict& verdict, bool hard) {
  const ThresholdVerdict& threshold = (hard ? verdict.hard : verdict.soft).value();
  return {.signal = signal,
          .available = verdict.level.value().available,
          .unusable = verdict.level.value().unusable,
          .threshold = threshold.value,
          .minimum_reclaim = verdict.minimum_reclaim,
          .hard = hard,
          .given = threshold.origin == Origin::Flag || threshold.origin == Origin::ConfigFile};
}

Amount shortfall_of(const Shortage& shortage) {
  if (shortage.thrashing) return shortage.threshold;
  return shortage.threshold + shortage.minimum_reclaim - shortage.available;
}

std::vector<const RankedPod*> cover_shortfall(const std::vector<const RankedPod*>& order,
                                              Amount shortfall) {
  std::vector<const RankedPod*> victims;
  Amount freed;
  for (auto next = order.begin(); next != order.end() && freed < shortfall; ++next) {
    victims.push_back(*next);
    freed += (*next)->use.held;
  }
  if (freed < shortfall) return {};
  for (auto victim = victims.end(); victim != victims.begin();) {
    --victim;
    if (freed - (*victim)->use.held < shortfall) continue;
    freed -= (*victim)->use.held;
    victim = victims.erase(victim);
  }
  return victims;
}

Choice choose_victims(const Ranking& ranking, const Shortage& shortage, const Evidence& evidence,
                      const Departures& departures) {
  if (!evidence.causes.empty()) {
    // A swing turns and a leak does not, so time tells them apart while there is some to spare.
    const bool has_time = !shortage.pressing && evidence.source != FallSource::None;
    if (evidence.causes.front().contested && has_time) return held_by(Hold::Watching);
    return choose_grower(evidence.causes.front(), departures);
  }
  if (evidence.source == FallSource::Outside) {
    return held_by(Hold::GrowthOutside, evidence.protected_grower);
  }

  const bool called_for =
      shortage.given || shortage.thrashing || pods_are_falling(shortage, evidence.source);
  if (const auto& suspect = evidence.suspect; suspect && called_for) {
    if (shortage.pressing && std::min(suspect->growth, suspect->fall) >= shortage.threshold / 16) {
      return choose_grower(*suspect, departures);
    }
    // It may yet prove to be the cause. Waiting is cheap, so the least sign of that will do.
    if (!shortage.pressing && suspect->fall > shortage.threshold / 256) {
      return held_by(Hold::Watching);
    }
  }
  if (evidence.watched_for < (shortage.pressing ? kFirstWatchWhenPressing : kFirstWatch)) {
    return held_by(Hold::Watching);
  }

  Choice choice = choose_by_order(ranking, shortage, departures);
  if (choice.hold == Hold::TooLittleHeld) return choice;
  if (!called_for) return held_by(Hold::Steady);
  const bool on_disk = condition_of(shortage.signal) == Condition::Disk;
  return on_disk && shortage.lasted < kImageCleanUp ? held_by(Hold::ImageCleanUp) : choice;
}

Choice choose_at_a_glance(const Ranking& ranking, Shortage shortage) {
  shortage.lasted = kImageCleanUp;
  return choose_victims(ranking, shortage, {.watched_for = kFirstWatch}, {});
}

}  // namespace barostat::policy
