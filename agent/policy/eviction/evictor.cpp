#include "agent/policy/eviction/evictor.h"

#include <algorithm>

#include "agent/policy/eviction/explanation.h"
#include "agent/policy/eviction/timing.h"

namespace barostat::policy {
namespace {

// Time for a deletion to show in the list of pods.
constexpr Duration kListLag = 2s;
// A pod that has run this long since its kill is no longer evicted for it.
constexpr Duration kFollowUpLifetime = 10min;

const RankedPod* find_ranked(const Ranking& ranking, const PodRef& pod) {
  const auto found = std::find_if(ranking.begin(), ranking.end(),
                                  [&](const RankedPod& one) { return one.pod->ref == pod; });
  return found != ranking.end() && found->standing != Standing::Protected ? &*found : nullptr;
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
                       {*history.measured_at, reprieved ? Amount() : choice.cause->owner_use,
                        situation.shortage.threshold}};
  }
  return action;
}

Decision inaction_for(const Choice& choice, const Situation& situation) {
  if (choice.skip == Skip::TooEarly) return {};
  const bool unaccounted =
      choice.skip == Skip::CauseOutOfReach && choice.cause->consumer == kRemainder;
  return {.inaction = Inaction{situation.shortage, choice.skip, describe_choice(choice, situation),
                               unaccounted, name_of_cause(choice)}};
}

}  // namespace

Evictor::Evictor(EvictionSettings settings, Histories histories)
    : settings_(std::move(settings)), histories_(std::move(histories)) {
  for (const Signal signal : kSignals) monitors_.emplace_back(signal);
}

void Evictor::update(const Pressure& pressure, AllowedMethods allowed, Instant now) {
  allowed_ = {.evict = allowed.evict, .kill = allowed.kill && settings_.emergency_kill};
  for (const Signal signal : kEvictionSignals) {
    ConditionEvictions& evictions = evictions_for(signal);
    auto& reclaim = evictions.reclaim;
    const auto& level = pressure.signals[signal].level;
    if (reclaim && reclaim->action.shortage.signal == signal && level) {
      reclaim->most_available = std::max(reclaim->most_available, level->available);
    }
    if (reclaim && !reclaim->came_at && now > reclaim->acted_at + reclaim->action.grace + kOverdue)
      reclaim->came_at = now;
    monitor_of(signal).update(
        pressure, reclaim ? reclaim->came_at.value_or(reclaim->acted_at) : Instant(), now);
    if (pressure.conditions[condition_of(signal)].status == ConditionStatus::False) {
      evictions.blamed.reset();
    }
  }
}

bool Evictor::wants_usage(Signal signal, Instant now, Duration rest) const {
  const ConditionEvictions& evictions = evictions_for(signal);
  const bool expectant =
      (evictions.reclaim && evictions.reclaim->action.shortage.signal == signal &&
       !evictions.reclaim->came_at) ||
      (evictions.blamed && evictions.blamed->signal == signal && !evictions.blamed->has_left);
  return monitor_of(signal).wants_usage(histories_[signal], expectant, rest, now);
}

Decision Evictor::decide(Signal signal, const std::vector<Pod>& pods, const Usage& usage,
                         Instant now) {
  SignalMonitor& monitor = monitor_of(signal);
  if (!monitor.record(histories_[signal], usage, now)) return {};
  follow_reclaim(signal, pods, usage, now);
  if (!monitor.shortage()) return {};

  const Ranking ranking = rank_pods(pods, usage, resource_of(signal), settings_);
  const Situation situation{.history = histories_[signal],
                            .usage = usage,
                            .ranking = ranking,
                            .shortage = *monitor.shortage(),
                            .order = settings_.order,
                            .scope = settings_.kill_scope,
                            .can_kill = allowed_.kill};
  if (monitor.read_only()) return inaction_for({.skip = Skip::ReadOnly}, situation);
  if (auto kill = last_resort(situation)) return {.action = std::move(kill)};
  return evict(situation, pods);
}

std::optional<Action> Evictor::last_resort(Situation situation) const {
  const Shortage& shortage = situation.shortage;
  if (!allowed_.kill || shortage.emergency == Emergency::None) return std::nullopt;
  situation.others_were_killed = evictions_for(shortage.signal).killed_at >= shortage.began_at;
  Choice choice = choose_victims(situation);

  // Until the reclaim shows, a kill is only for a victim that is too slow, or for growth since
  // then.
  if (const PendingReclaim* reclaim = awaited_reclaim(shortage.signal)) {
    const RankedPod* slow = reclaim->action.method == Method::Evict && !reclaim->came_at
                                ? find_ranked(situation.ranking, reclaim->action.pod.ref)
                                : nullptr;
    if (slow != nullptr && slow->use.kill_frees_most()) {
      choice = {.victims = {slow},
                .cause = choice.cause,
                .cause_pays = choice.cause && choice.cause->ranked == slow};
    } else if (!choice.cause || choice.cause->rose_at <= reclaim->acted_at ||
               !shortage.at_floor() ||
               !is_much_worse(shortage.available, reclaim->most_available)) {
      return std::nullopt;
    }
  }
  if (choice.skip != Skip::None || !(shortage.at_floor() || choice.cause_pays)) return std::nullopt;

  Action kill = action_for(Method::Kill, choice, situation);
  if (!kill.use.kill_frees_most() && !(choice.cause_pays && choice.cause->growing))
    return std::nullopt;
  return kill;
}

Decision Evictor::evict(Situation situation, const std::vector<Pod>& pods) {
  const Shortage& shortage = situation.shortage;
  const Instant now = situation.history.measured_at.value();
  ConditionEvictions& evictions = evictions_for(shortage.signal);
  const Duration patience = patience_in(shortage);
  situation.departures = evictions.limiter.departures(pods, patience, now);
  Choice choice = choose_victims(situation);
  if (choice.skip != Skip::TooEarly && choice.cause) {
    evictions.blamed = Blamed{shortage.signal, choice.cause->consumer};
  }
  if (const PendingReclaim* reclaim = awaited_reclaim(shortage.signal)) {
    // All that may be done is to cut short a grace for which there is no longer time.
    const Action& last = reclaim->action;
    const RankedPod* victim = find_ranked(situation.ranking, last.pod.ref);
    if (victim == nullptr || reclaim->acted_at + last.grace <= now + patience) return {};
    if (choice.victims != std::vector{victim}) choice = {.victims = {victim}};
  }
  if (choice.skip != Skip::None) return inaction_for(choice, situation);
  // The rest is the last resort's.
  if (choice.victims.empty() || choice.victims.front()->standing == Standing::Protected) return {};

  choice.skip = delay_for(choice, shortage, now);
  if (choice.skip != Skip::None) return inaction_for(choice, situation);
  Action action = action_for(Method::Evict, choice, situation);
  action.grace = grace_for(action.pod, shortage, settings_);
  action.hastens = evictions.limiter.is_going(action.pod);
  return {.action = std::move(action)};
}

Skip Evictor::delay_for(const Choice& choice, const Shortage& shortage, Instant now) const {
  const RateLimiter& limiter = evictions_for(shortage.signal).limiter;
  const Pod& pod = *choice.victims.front()->pod;
  if (!allowed_.evict) return Skip::TaintsNotPermitted;
  if (!limiter.may_send(pod, now)) return Skip::TooEarly;
  if (choice.cause_pays && !can_be_kept_waiting(*choice.cause, shortage)) return Skip::None;
  if (limiter.is_going(pod)) return Skip::None;
  if (limiter.backs_off(pod, now)) return Skip::BackOff;
  return limiter.is_at_limit(now) ? Skip::RateLimited : Skip::None;
}

std::optional<Action> Evictor::follow_up(const std::vector<Pod>& pods, Instant now) {
  for (ConditionEvictions& evictions : evictions_.values) {
    std::erase_if(evictions.killed_pods, [&](const PendingReclaim& kill) {
      return now - kill.acted_at > kFollowUpLifetime ||
             std::none_of(pods.begin(), pods.end(), [&](const Pod& pod) {
               return pod.ref == kill.action.pod.ref && !evictions.limiter.is_going(pod) &&
                      protection_of(pod, settings_) == Protection::None;
             });
    });
    for (const PendingReclaim& kill : evictions.killed_pods) {
      if (!allowed_.evict || !evictions.limiter.may_send(kill.action.pod, now)) continue;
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
  return monitor_of(action.shortage.signal).shortage() ? "" : "the shortage is over";
}

void Evictor::killed(const Action& action, Instant now) {
  ConditionEvictions& evictions = evictions_for(action.shortage.signal);
  expect_reclaim(action, now);
  record_kill(histories_[action.shortage.signal], action.consumer);
  evictions.killed_at = now;
  std::erase_if(evictions.killed_pods, [&](const PendingReclaim& kill) {
    return kill.action.consumer == action.consumer;
  });
  if (!is_service(action.consumer)) evictions.killed_pods.push_back({action, now});
}

// Others may now be blamed, and need not wait for it.
void Evictor::kill_failed(const Action& action, Instant now) {
  record_kill(histories_[action.shortage.signal], action.consumer);
  auto& reclaim = evictions_for(action.shortage.signal).reclaim;
  if (reclaim && reclaim->action.consumer == action.consumer && !reclaim->came_at)
    reclaim->came_at = now;
}

void Evictor::eviction_answered(const Action& action, Answer answer, Instant now) {
  ConditionEvictions& evictions = evictions_for(action.shortage.signal);
  if (answer == Answer::Failed) return evictions.limiter.failed(action.pod, now);
  if (answer == Answer::Refused) return evictions.limiter.refused(action.pod, now);
  // A kill may have overtaken the request. Its reclaim has come, or is nearer.
  const auto is_this = [&](const PendingReclaim& kill) {
    return kill.action.pod.ref == action.pod.ref;
  };
  if (!action.follows_kill &&
      std::none_of(evictions.killed_pods.begin(), evictions.killed_pods.end(), is_this)) {
    expect_reclaim(action, now);
    evictions.reclaim->in_doubt = answer == Answer::Gone;
  }
  if (answer == Answer::Gone) return evictions.limiter.failed(action.pod, now);
  evictions.limiter.accepted(action.pod, action.grace, !action.hastens, now);
}

Forecast Evictor::forecast_leaks(Signal signal, const SignalVerdict& verdict,
                                 const std::vector<Pod>& pods, Instant now) {
  const auto headroom = headroom_of(verdict);
  if (!headroom) return {};
  Forecast forecast = make_forecast(signal, histories_[signal], pods, *headroom, now);
  record_leaks(histories_[signal], forecast, now);
  return forecast;
}

bool Evictor::cause_has_left(Condition condition) const {
  return evictions_[condition].blamed && evictions_[condition].blamed->has_left;
}

void Evictor::expect_reclaim(const Action& action, Instant now) {
  const Signal signal = action.shortage.signal;
  ConditionEvictions& evictions = evictions_for(signal);
  evictions.reclaim = PendingReclaim{
      .action = action, .acted_at = now, .most_available = action.shortage.available};
  if (action.ends_cause) evictions.blamed = Blamed{signal, action.consumer};
  if (const auto& reprieve = action.reprieve) {
    histories_[signal].reprieves[reprieve->first] = reprieve->second;
  }
  monitor_of(signal).acted(now);
}

void Evictor::follow_reclaim(Signal signal, const std::vector<Pod>& pods, const Usage& usage,
                             Instant now) {
  ConditionEvictions& evictions = evictions_for(signal);
  const auto stays = [&](const std::string& consumer) {
    return std::any_of(pods.begin(), pods.end(), [&](const Pod& pod) {
      return pod.host_uid == consumer && !pod.terminating && !pod.finished;
    });
  };
  auto& reclaim = evictions.reclaim;
  // The server also answers 409 when other writers outlast its retries. The pod list tells which.
  if (reclaim && reclaim->in_doubt && now >= reclaim->acted_at + kListLag) {
    reclaim->in_doubt = false;
    if (stays(reclaim->action.consumer)) reclaim.reset();
  }
  bool has_let_go = false;
  if (reclaim && reclaim->action.shortage.signal == signal) {
    const Action& action = reclaim->action;
    const auto left = usage.find(action.consumer);
    has_let_go =
        left == usage.end() ||
        (left->second && left->second->size() <= action.use.size() - reclaim_due_from(action));
    if (has_let_go && !reclaim->came_at) reclaim->came_at = now;
  }
  if (auto& blamed = evictions.blamed; blamed && blamed->signal == signal && !blamed->has_left) {
    const bool was_ended = has_let_go && reclaim->action.consumer == blamed->consumer;
    blamed->has_left = blamed->consumer != kRemainder && !stays(blamed->consumer) &&
                       (was_ended || !usage.contains(blamed->consumer));
  }
}

const Evictor::PendingReclaim* Evictor::awaited_reclaim(Signal signal) const {
  const auto& reclaim = evictions_for(signal).reclaim;
  const Duration settling = settling_time_of(signal);
  const bool shown =
      reclaim && reclaim->came_at && monitor_of(signal).read_at() >= *reclaim->came_at + settling;
  return reclaim && !shown ? &*reclaim : nullptr;
}

}  // namespace barostat::policy
