#include "agent/policy/eviction/evictor.h"

#include <algorithm>

namespace barostat::policy {
namespace {

// What the kubelet needs to end a pod, beyond its grace.
constexpr Duration kKubeletLag = 5s;
// From a victim's use being gone to the signal showing it. The runtime removes a writable layer
// some time after its container has ended.
constexpr Duration kCgroupSettling = 1s;
constexpr Duration kDiskSettling = 15s;
// Time for a deletion to show in the list of pods.
constexpr Duration kListLag = 2s;
// A pod that has run this long since its kill is no longer evicted for it.
constexpr Duration kFollowUpLifetime = 10min;
// A victim is gone when an eighth of it is left: the sandbox stays, and logs.
constexpr int kLeftOverOneIn = 8;

const RankedPod* find_ranked(const Ranking& ranking, const PodRef& pod) {
  const auto found = std::find_if(ranking.begin(), ranking.end(),
                                  [&](const RankedPod& one) { return one.pod->ref == pod; });
  return found != ranking.end() && found->standing != Standing::Protected ? &*found : nullptr;
}

// Never zero, which would delete the pod without waiting for its containers.
std::chrono::seconds grace_for(const Pod& pod, const Shortage& shortage,
                               const EvictionSettings& settings) {
  const auto cap =
      settings.max_pod_grace || shortage.hard ? settings.max_pod_grace : settings.max_soft_grace;
  const Duration time = std::min(shortage.until_floor, cap.value_or(kPlentyOfTime));
  const auto grace = std::min(pod.grace, std::chrono::floor<std::chrono::seconds>(time));
  return shortage.emergency == Emergency::None ? std::max<std::chrono::seconds>(grace, 1s) : 1s;
}

std::string name_of_cause(const Choice& choice) {
  const auto& cause = choice.cause;
  return cause ? consumer_name(cause->consumer, cause->ranked ? cause->ranked->pod : nullptr) : "";
}

Action action_for(Method method, const Choice& choice, const Situation& situation) {
  const RankedPod* victim = choice.victims.empty() ? nullptr : choice.victims.front();
  const std::string& consumer = victim ? victim->pod->host_uid : choice.cause.value().consumer;
  Action action{
      .method = method,
      .consumer = consumer,
      .pod = victim ? *victim->pod : Pod(),
      .use = victim ? victim->use : *situation.usage.at(consumer),
      .shortage = situation.shortage,
      .ends_cause = choice.cause_pays,
      .cause = name_of_cause(choice),
      .why_this_pod = describe_choice(choice, situation),
      .top_of_ranking = describe_top(situation.ranking, resource_of(situation.shortage.signal))};
  const History& history = situation.history;
  if (const auto track = history.tracks.find(consumer); track != history.tracks.end()) {
    action.container = container_that_grew(choice.cause_pays ? track->second : Track(), action.use);
  }
  // An owner that has paid after others did is known to leak: any use of it is too much.
  const bool reprieved = choice.cause && history.reprieves.contains(choice.cause->owner);
  if (reprieved ? choice.cause_pays : choice.grants_reprieve) {
    action.reprieve = {choice.cause->owner,
                       {*history.looked_at, reprieved ? Amount() : choice.cause->owner_use,
                        situation.shortage.threshold}};
  }
  return action;
}

Decision inaction_for(const Choice& choice, const Situation& situation) {
  if (choice.hold == Hold::Watching) return {};
  const bool unaccounted =
      choice.hold == Hold::CauseOutOfReach && choice.cause->consumer == kRemainder;
  return {.inaction = Inaction{situation.shortage, choice.hold, describe_choice(choice, situation),
                               unaccounted, name_of_cause(choice)}};
}

// A quarter of what was left has gone since.
bool is_much_worse(Amount available, Amount before) { return available * 4 < before * 3; }

// How much less the victim must hold for its relief to have come.
Amount due_from(const Action& action) {
  Amount due = action.use.size();
  if (action.method == Method::Kill) {
    // Of a service only one process goes, of a size that is not known here.
    due = is_service(action.consumer) ? Amount() : due - action.use.outlives_kill;
    if (!action.container.empty()) due = std::min(due, action.use.containers.at(action.container));
  }
  return due - due / kLeftOverOneIn;
}

}  // namespace

Evictor::Evictor(EvictionSettings settings, Histories histories)
    : settings_(std::move(settings)), histories_(std::move(histories)) {
  for (const Signal signal : kSignals) watches_.emplace_back(signal);
}

void Evictor::update(const Pressure& pressure, Powers powers, Instant now) {
  powers_ = {.evict = powers.evict, .kill = powers.kill && settings_.emergency_kill};
  for (const Signal signal : kSignals) {
    Lane& lane = lane_of(signal);
    auto& relief = lane.relief;
    const auto& level = pressure.signals[signal].level;
    if (relief && relief->action.shortage.signal == signal && level) {
      relief->most_available = std::max(relief->most_available, level->available);
    }
    if (relief && !relief->came_at && now > relief->acted_at + relief->action.grace + kOverdue)
      relief->came_at = now;
    watch_of(signal).update(pressure,
                            relief ? relief->came_at.value_or(relief->acted_at) : Instant(), now);
    if (pressure.conditions[condition_of(signal)].status == ConditionStatus::False) {
      lane.blamed.reset();
    }
  }
}

bool Evictor::wants_usage(Signal signal, Instant now, Duration rest) const {
  const Lane& lane = lane_of(signal);
  const bool expectant =
      (lane.relief && lane.relief->action.shortage.signal == signal && !lane.relief->came_at) ||
      (lane.blamed && lane.blamed->signal == signal && !lane.blamed->has_left);
  return watch_of(signal).wants_look(histories_[signal], expectant, rest, now);
}

Decision Evictor::decide(Signal signal, const std::vector<Pod>& pods, const Usage& usage,
                         Instant now) {
  Watch& watch = watch_of(signal);
  if (!watch.record(histories_[signal], usage, now)) return {};
  follow_relief(signal, pods, usage, now);
  if (!watch.shortage()) return {};

  const Ranking ranking = rank_pods(pods, usage, resource_of(signal), settings_);
  const Situation situation{.history = histories_[signal],
                            .usage = usage,
                            .ranking = ranking,
                            .shortage = *watch.shortage(),
                            .order = settings_.order,
                            .scope = settings_.kill_scope,
                            .can_kill = powers_.kill};
  if (watch.read_only()) return inaction_for({.hold = Hold::ReadOnly}, situation);
  if (auto kill = last_resort(situation)) return {.action = std::move(kill)};
  return evict(situation, pods);
}

std::optional<Action> Evictor::last_resort(Situation situation) const {
  const Shortage& shortage = situation.shortage;
  if (!powers_.kill || shortage.emergency == Emergency::None) return std::nullopt;
  situation.others_were_killed = lane_of(shortage.signal).killed_at >= shortage.began_at;
  Choice choice = choose_victims(situation);

  // Until relief shows, a kill is only for a victim that is too slow, or for growth since then.
  if (const Relief* relief = awaited_relief(shortage.signal)) {
    const RankedPod* slow = relief->action.method == Method::Evict && !relief->came_at
                                ? find_ranked(situation.ranking, relief->action.pod.ref)
                                : nullptr;
    if (slow != nullptr && slow->use.kill_frees_most()) {
      choice = {.victims = {slow},
                .cause = choice.cause,
                .cause_pays = choice.cause && choice.cause->ranked == slow};
    } else if (!choice.cause || choice.cause->rose_at <= relief->acted_at || !shortage.at_floor() ||
               !is_much_worse(shortage.available, relief->most_available)) {
      return std::nullopt;
    }
  }
  if (choice.hold != Hold::None || !(shortage.at_floor() || choice.cause_pays)) return std::nullopt;

  Action kill = action_for(Method::Kill, choice, situation);
  if (!kill.use.kill_frees_most() && !(choice.cause_pays && choice.cause->growing))
    return std::nullopt;
  return kill;
}

Decision Evictor::evict(Situation situation, const std::vector<Pod>& pods) {
  const Shortage& shortage = situation.shortage;
  const Instant now = situation.history.looked_at.value();
  Lane& lane = lane_of(shortage.signal);
  // Twice the time, so that a rate that wavers does not cut a grace short.
  const Duration patience = 2 * shortage.until_floor + kKubeletLag;
  situation.departures = lane.restraint.departures(pods, patience, now);
  Choice choice = choose_victims(situation);
  if (choice.hold != Hold::Watching && choice.cause) {
    lane.blamed = Blamed{shortage.signal, choice.cause->consumer};
  }
  if (const Relief* relief = awaited_relief(shortage.signal)) {
    // All that may be done is to cut short a grace for which there is no longer time.
    const Action& last = relief->action;
    const RankedPod* victim = find_ranked(situation.ranking, last.pod.ref);
    if (victim == nullptr || relief->acted_at + last.grace <= now + patience) return {};
    if (choice.victims != std::vector{victim}) choice = {.victims = {victim}};
  }
  if (choice.hold != Hold::None) return inaction_for(choice, situation);
  // The rest is the last resort's.
  if (choice.victims.empty() || choice.victims.front()->standing == Standing::Protected) return {};

  choice.hold = delay_for(choice, shortage, now);
  if (choice.hold != Hold::None) return inaction_for(choice, situation);
  Action action = action_for(Method::Evict, choice, situation);
  action.grace = grace_for(action.pod, shortage, settings_);
  action.hastens = lane.restraint.is_going(action.pod);
  return {.action = std::move(action)};
}

Hold Evictor::delay_for(const Choice& choice, const Shortage& shortage, Instant now) const {
  const Restraint& restraint = lane_of(shortage.signal).restraint;
  const Pod& pod = *choice.victims.front()->pod;
  if (!powers_.evict) return Hold::TaintsNotPermitted;
  if (!restraint.may_send(pod, now)) return Hold::Watching;
  // To wait with a leak would end in a kill. A pod that only came back, and has stopped, can wait.
  const bool leaks = choice.cause_pays && (!choice.cause->starting ||
                                           choice.cause->rose_at > shortage.began_at + kLongestDip);
  if (leaks || restraint.is_going(pod)) return Hold::None;
  if (restraint.backs_off(pod, now)) return Hold::BackOff;
  return restraint.brakes(now) ? Hold::Brake : Hold::None;
}

std::optional<Action> Evictor::follow_up(const std::vector<Pod>& pods, Instant now) {
  for (Lane& lane : lanes_.values) {
    std::erase_if(lane.to_evict, [&](const Relief& kill) {
      return now - kill.acted_at > kFollowUpLifetime ||
             std::none_of(pods.begin(), pods.end(), [&](const Pod& pod) {
               return pod.ref == kill.action.pod.ref && !lane.restraint.is_going(pod) &&
                      protection_of(pod, settings_) == Protection::None;
             });
    });
    for (const Relief& kill : lane.to_evict) {
      if (!powers_.evict || !lane.restraint.may_send(kill.action.pod, now)) continue;
      Action action = kill.action;
      action.method = Method::Evict;
      action.follows_kill = true;
      return action;
    }
  }
  return std::nullopt;
}

std::string Evictor::why_outdated(const Action& action, const std::optional<Pod>& pod) const {
  if (pod && protection_of(*pod, settings_) != Protection::None) return "it is protected now";
  if (action.follows_kill) return "";
  if (pod && !ranks_alike(*pod, action.pod)) return "it has changed, so the choice is made anew";
  return watch_of(action.shortage.signal).shortage() ? "" : "the shortage is over";
}

void Evictor::killed(const Action& action, Instant now) {
  Lane& lane = lane_of(action.shortage.signal);
  expect_relief(action, now);
  record_kill(histories_[action.shortage.signal], action.consumer);
  lane.killed_at = now;
  std::erase_if(lane.to_evict,
                [&](const Relief& kill) { return kill.action.consumer == action.consumer; });
  if (!is_service(action.consumer)) lane.to_evict.push_back({action, now});
}

// Others may now be blamed, and need not wait for it.
void Evictor::kill_failed(const Action& action, Instant now) {
  record_kill(histories_[action.shortage.signal], action.consumer);
  auto& relief = lane_of(action.shortage.signal).relief;
  if (relief && relief->action.consumer == action.consumer && !relief->came_at)
    relief->came_at = now;
}

void Evictor::eviction_answered(const Action& action, Answer answer, Instant now) {
  Lane& lane = lane_of(action.shortage.signal);
  if (answer == Answer::Failed) return lane.restraint.failed(action.pod, now);
  if (answer == Answer::Refused) return lane.restraint.refused(action.pod, now);
  // A kill may have overtaken the request. Its relief has come, or is nearer.
  const auto is_this = [&](const Relief& kill) { return kill.action.pod.ref == action.pod.ref; };
  if (!action.follows_kill && std::none_of(lane.to_evict.begin(), lane.to_evict.end(), is_this)) {
    expect_relief(action, now);
    lane.relief->in_doubt = answer == Answer::Gone;
  }
  if (answer == Answer::Gone) return lane.restraint.failed(action.pod, now);
  lane.restraint.accepted(action.pod, action.grace, !action.hastens, now);
}

Forecast Evictor::look_ahead(Signal signal, const SignalVerdict& verdict,
                             const std::vector<Pod>& pods, Instant now) {
  const auto headroom = headroom_of(verdict);
  if (!headroom) return {};
  Forecast forecast = make_forecast(signal, histories_[signal], pods, *headroom, now);
  record_leaks(histories_[signal], forecast, now);
  return forecast;
}

bool Evictor::cause_has_left(Condition condition) const {
  return lanes_[condition].blamed && lanes_[condition].blamed->has_left;
}

void Evictor::expect_relief(const Action& action, Instant now) {
  const Signal signal = action.shortage.signal;
  Lane& lane = lane_of(signal);
  lane.relief =
      Relief{.action = action, .acted_at = now, .most_available = action.shortage.available};
  if (action.ends_cause) lane.blamed = Blamed{signal, action.consumer};
  if (const auto& reprieve = action.reprieve) {
    histories_[signal].reprieves[reprieve->first] = reprieve->second;
  }
  watch_of(signal).acted(now);
}

void Evictor::follow_relief(Signal signal, const std::vector<Pod>& pods, const Usage& usage,
                            Instant now) {
  Lane& lane = lane_of(signal);
  const auto stays = [&](const std::string& consumer) {
    return std::any_of(pods.begin(), pods.end(), [&](const Pod& pod) {
      return pod.host_uid == consumer && !pod.terminating && !pod.finished;
    });
  };
  auto& relief = lane.relief;
  // The server also answers 409 when other writers outlast its retries. The pod list tells which.
  if (relief && relief->in_doubt && now >= relief->acted_at + kListLag) {
    relief->in_doubt = false;
    if (stays(relief->action.consumer)) relief.reset();
  }
  bool has_let_go = false;
  if (relief && relief->action.shortage.signal == signal) {
    const Action& action = relief->action;
    const auto left = usage.find(action.consumer);
    has_let_go = left == usage.end() ||
                 (left->second && left->second->size() <= action.use.size() - due_from(action));
    if (has_let_go && !relief->came_at) relief->came_at = now;
  }
  if (auto& blamed = lane.blamed; blamed && blamed->signal == signal && !blamed->has_left) {
    const bool was_ended = has_let_go && relief->action.consumer == blamed->consumer;
    blamed->has_left = blamed->consumer != kRemainder && !stays(blamed->consumer) &&
                       (was_ended || !usage.contains(blamed->consumer));
  }
}

const Evictor::Relief* Evictor::awaited_relief(Signal signal) const {
  const auto& relief = lane_of(signal).relief;
  const Duration settling =
      condition_of(signal) == Condition::Disk ? kDiskSettling : kCgroupSettling;
  const bool shown =
      relief && relief->came_at && watch_of(signal).read_at() >= *relief->came_at + settling;
  return relief && !shown ? &*relief : nullptr;
}

}  // namespace barostat::policy
