#include "agent/policy/eviction/evictor.h"

#include <algorithm>

namespace barostat::policy {
namespace {

// A terminating pod counts as relief if it is due this soon.
constexpr Duration kDueSoon = 5s;
// From a victim's use being gone to the signal showing it. The runtime removes a writable layer
// some time after its container has ended.
constexpr Duration kCgroupSettling = 1s;
constexpr Duration kDiskSettling = 15s;
// Time for a deletion to show in the list of pods.
constexpr Duration kListLag = 2s;
// A pod that has grown this lately is taken to be growing still.
constexpr Duration kStillGrowing = 10s;

const RankedPod* find_ranked(const Ranking& ranking, const PodRef& pod) {
  const auto found = std::find_if(ranking.begin(), ranking.end(),
                                  [&](const RankedPod& one) { return one.pod->ref == pod; });
  return found != ranking.end() && found->standing == Standing::Candidate ? &*found : nullptr;
}

// Zero would delete the pod without waiting for its containers.
std::chrono::seconds grace_for(const Pod& pod, const Shortage& shortage, Duration longest) {
  if (shortage.hard) return 1s;
  const auto cap = std::chrono::floor<std::chrono::seconds>(longest);
  return std::max<std::chrono::seconds>(std::min(pod.grace, cap), 1s);
}

}  // namespace

// One threshold's shortage, with pods just measured.
struct Evictor::Round {
  const Watch& watch;
  const Shortage& shortage;
  const std::vector<Pod>& pods;
  const Ranking& ranking;
  Instant now;

  [[nodiscard]] Action action(Method method, const Choice& choice) const {
    return {.method = method,
            .pod = *choice.victims.front()->pod,
            .use = choice.victims.front()->use,
            .shortage = shortage,
            .emergency = watch.emergency(),
            .why_this_pod = describe_choice(choice, ranking, shortage),
            .top_of_ranking = describe_top(ranking, resource_of(shortage.signal))};
  }
  [[nodiscard]] Decision inaction(const Choice& choice) const {
    if (choice.hold == Hold::Watching) return {};
    return {.inaction = Inaction{shortage, choice.hold, describe_choice(choice, ranking, shortage),
                                 choice.hold == Hold::GrowthOutside && !choice.grower}};
  }
};

Evictor::Evictor(const EvictionSettings& settings) : settings_(settings) {
  for (const Signal signal : kSignals) {
    watches_.emplace_back(signal, true);
    watches_.emplace_back(signal, false);
  }
}

void Evictor::update(const Pressure& pressure, Powers powers, Instant now) {
  powers_ = {.evict = powers.evict, .kill = powers.kill && settings_.emergency_kill};
  for (Watch& watch : watches_) {
    const Signal signal = watch.signal();
    read_only_[signal] = pressure.signals[signal].read_only;
    auto& relief = reliefs_[condition_of(signal)];
    watch.update(pressure, relief ? relief->came_at.value_or(relief->acted_at) : Instant(), now);

    // Pods are not measured from here on, so the victim's drop in use would go unseen.
    const Shortage* cured = relief && !relief->came_at ? &relief->action.shortage : nullptr;
    if (cured != nullptr && watch.clear() && watch.is_for(*cured)) {
      relief->came_at = now;
      for (Watch& any : watches_) any.forget(relief->action.pod.host_uid);
    }
  }
  std::erase_if(killed_, [&](const Action& kill) {
    return pressure.conditions[condition_of(kill.shortage.signal)].status == ConditionStatus::False;
  });
}

bool Evictor::wants_usage(Signal signal, Instant now) const {
  return std::any_of(watches_.begin(), watches_.end(), [&](const Watch& watch) {
    return watch.signal() == signal && watch.wants_usage(now);
  });
}

Decision Evictor::decide(Signal signal, const std::vector<Pod>& pods, const Usage& usage,
                         Instant now) {
  settle_doubt(signal, pods, now);
  note_relief(signal, usage, now);
  Decision decision;
  std::optional<Ranking> ranking;
  for (Watch& watch : watches_) {
    if (watch.signal() != signal) continue;
    watch.record(usage, now);
    if (!watch.shortage() || decision.action) continue;
    if (!ranking) ranking = rank_pods(pods, usage, resource_of(signal), settings_);
    Decision next = decide_for({watch, *watch.shortage(), pods, *ranking, now});
    if (next.action || !decision.inaction) decision = std::move(next);
  }
  return decision;
}

Decision Evictor::decide_for(const Round& round) {
  if (read_only_[round.shortage.signal]) return round.inaction({.hold = Hold::ReadOnly});
  if (auto kill = last_resort(round)) return {.action = std::move(kill)};
  return evict(round);
}

std::optional<Action> Evictor::last_resort(const Round& round) const {
  if (!powers_.kill || round.watch.emergency() == Emergency::None) return std::nullopt;
  const Choice choice =
      awaits_relief(round.watch)
          ? choose_while_waiting(round)
          : choose_victims(round.ranking, round.shortage, round.watch.weigh(round.ranking), {});
  if (choice.victims.empty()) return std::nullopt;

  // Shared memory stays, so there a kill is worth it only to stop the writer.
  const RankedPod& victim = *choice.victims.front();
  const auto& relief = reliefs_[condition_of(round.shortage.signal)];
  const Instant lately = std::max(round.now - kStillGrowing, relief ? relief->acted_at : Instant());
  const bool frees_most = victim.use.outlives_kill * 2 <= victim.use.held;
  const bool writing = choice.grower && round.watch.log().rose_after(victim.pod->host_uid, lately);
  if (!frees_most && !writing) return std::nullopt;
  return round.action(Method::Kill, choice);
}

// Until relief shows, only what has happened since the last victim can justify a kill: a pod has
// grown anew, or the victim itself is too slow to go.
Choice Evictor::choose_while_waiting(const Round& round) const {
  const Relief& relief = reliefs_[condition_of(round.shortage.signal)].value();
  const Evidence since = round.watch.weigh(round.ranking, relief.acted_at);
  if (!since.causes.empty()) return choose_victims(round.ranking, round.shortage, since, {});
  const RankedPod* victim = find_ranked(round.ranking, relief.action.pod.ref);
  if (victim == nullptr || relief.came_at || relief.action.method == Method::Kill) return {};
  Choice choice{.victims = {victim}};
  for (const Grower& cause : round.watch.weigh(round.ranking).causes) {
    if (cause.ranked == victim) choice.grower = cause;
  }
  return choice;
}

Decision Evictor::evict(const Round& round) {
  const Shortage& shortage = round.shortage;
  const Duration patience = shortage.hard ? kDueSoon : std::max(kDueSoon, settings_.max_pod_grace);
  const Departures departures = restraint_.departures(round.pods, patience, round.now);
  Choice choice =
      choose_victims(round.ranking, shortage, round.watch.weigh(round.ranking), departures);
  if (awaits_relief(round.watch)) {
    // All that may be done is to cut short the grace that a soft threshold gave.
    const Action& last = reliefs_[condition_of(shortage.signal)].value().action;
    const RankedPod* victim = find_ranked(round.ranking, last.pod.ref);
    const bool slow = last.grace > patience && !departures.leaving.contains(last.pod.ref.uid);
    if (victim == nullptr || !slow) return {};
    if (choice.victims != std::vector{victim}) choice = {.victims = {victim}};
  }
  if (choice.victims.empty()) return round.inaction(choice);

  const Pod& pod = *choice.victims.front()->pod;
  choice.hold = delay_for(pod, round.now);
  if (choice.hold != Hold::None) return round.inaction(choice);
  Action action = round.action(Method::Evict, choice);
  action.grace = grace_for(pod, shortage, settings_.max_pod_grace);
  action.hastens = restraint_.is_going(pod);
  return {.action = std::move(action)};
}

Hold Evictor::delay_for(const Pod& pod, Instant now) const {
  if (!powers_.evict) return Hold::TaintsNotPermitted;
  if (!restraint_.may_send(now)) return Hold::Watching;
  if (restraint_.is_going(pod)) return Hold::None;
  if (restraint_.backs_off(pod, now)) return Hold::BackOff;
  return restraint_.brakes(now) ? Hold::Brake : Hold::None;
}

std::optional<Action> Evictor::follow_up(const std::vector<Pod>& pods, Instant now) {
  if (killed_.empty() || !powers_.evict || !restraint_.may_send(now)) return std::nullopt;
  std::erase_if(killed_, [&](const Action& kill) {
    return std::none_of(pods.begin(), pods.end(), [&](const Pod& pod) {
      return pod.ref == kill.pod.ref && pod.protection == Protection::None &&
             !restraint_.is_going(pod);
    });
  });
  for (const Action& kill : killed_) {
    if (restraint_.is_refused(kill.pod, now) || restraint_.backs_off(kill.pod, now)) continue;
    Action action = kill;
    action.method = Method::Evict;
    action.follows_kill = true;
    return action;
  }
  return std::nullopt;
}

void Evictor::killed(const Action& action, Instant now) {
  expect_relief(action, now);
  std::erase_if(killed_, [&](const Action& kill) { return kill.pod.ref == action.pod.ref; });
  killed_.push_back(action);
}

void Evictor::eviction_answered(const Action& action, Answer answer, Instant now) {
  if (answer == Answer::Failed) return restraint_.failed(now);
  if (answer == Answer::Refused) return restraint_.refused(action.pod, now);
  // A kill may have overtaken the request. Its relief has come, or is nearer.
  const auto is_this = [&](const Action& kill) { return kill.pod.ref == action.pod.ref; };
  if (std::none_of(killed_.begin(), killed_.end(), is_this)) {
    expect_relief(action, now);
    reliefs_[condition_of(action.shortage.signal)]->in_doubt = answer == Answer::Gone;
  }
  if (answer == Answer::Gone) return restraint_.failed(now);
  restraint_.accepted(action.pod, action.grace, !action.hastens, now);
  std::erase_if(killed_, is_this);
}

// The server also answers 409 when other writers outlast its retries. The pod list tells which.
void Evictor::settle_doubt(Signal signal, const std::vector<Pod>& pods, Instant now) {
  auto& relief = reliefs_[condition_of(signal)];
  if (!relief || !relief->in_doubt || now < relief->acted_at + kListLag) return;
  relief->in_doubt = false;
  const auto stays = [&](const Pod& pod) {
    return pod.ref == relief->action.pod.ref && !pod.terminating;
  };
  if (std::any_of(pods.begin(), pods.end(), stays)) relief.reset();
}

void Evictor::expect_relief(const Action& action, Instant now) {
  reliefs_[condition_of(action.shortage.signal)] = Relief{.action = action, .acted_at = now};
}

void Evictor::note_relief(Signal signal, const Usage& usage, Instant now) {
  auto& relief = reliefs_[condition_of(signal)];
  if (!relief || relief->came_at) return;
  const Action& action = relief->action;
  if (now > relief->acted_at + action.grace + kOverdue) relief->came_at = now;
  if (action.shortage.signal != signal) return;
  const Amount stays = action.method == Method::Kill ? action.use.outlives_kill : Amount();
  const auto left = usage.find(action.pod.host_uid);
  if (left == usage.end() ||
      (left->second && left->second->held - stays <= (action.use.held - stays) / 8)) {
    relief->came_at = now;
  }
}

bool Evictor::awaits_relief(const Watch& watch) const {
  const Condition condition = condition_of(watch.signal());
  const auto& relief = reliefs_[condition];
  if (!relief) return false;
  const Duration settling = condition == Condition::Disk ? kDiskSettling : kCgroupSettling;
  return !relief->came_at || watch.read_at() < *relief->came_at + settling;
}

}  // namespace barostat::policy
