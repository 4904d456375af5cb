#include "agent/policy/round.h"

#include <algorithm>

#include "agent/policy/eviction/disk.h"
#include "agent/policy/eviction/explanation.h"
#include "agent/policy/pacing.h"

namespace barostat::policy {
namespace {

// Outside a shortage, growth is looked into no more often than this.
constexpr Duration kForecastPeriod = 1min;

Choice choose(const Situation& situation) {
  return has_last_resort(situation.measured.resource) ? choose_victims(situation)
                                                      : choose_for_disk(situation);
}

// What lies outside the pods' cgroup takes nothing from under its limit, and frees nothing there.
// `ranking` is that of `measured`.
std::vector<Suspect> under_pods_limit(const History& history, const Measurement& measured,
                                      Ranking& ranking, WallTime wall) {
  for (RankedPod& ranked : ranking) {
    if (!ranked.usage) continue;
    const Amount outside = measured.usage.at({Kind::Pod, ranked.pod->host_uid})->outside;
    ranked.reclaimable = std::max(ranked.reclaimable - outside, Amount());
  }
  return line_up(history, measured, wall, Look::UnderPodsLimit);
}

// A blame lasts while its workload's growth does, or for half an hour if others made room, so that
// a restart earns no more. A burst that has caused no shortage for a minute gets its minute anew.
void renew_blames(History& history, const std::vector<Suspect>& suspects, Instant now) {
  for (auto& [owner, blame] : history.blamed) {
    if (now - blame.latest > kLongestBurst) blame.since = now;
  }
  std::erase_if(history.blamed, [&](const auto& blame) {
    if (blame.second.room_from && now - blame.second.latest < kProofOfLeak) return false;
    return std::ranges::none_of(suspects, [&](const Suspect& one) {
      const bool has_grown =
          blame.second.writer_returns ? one.growth.size > Amount() : one.is_cause;
      return has_grown && one.owner == blame.first;
    });
  });
}

void record_blame(History& history, const Choice& choice, Instant now) {
  const Suspect& cause = *choice.cause;
  Blame& blame = history.blamed.try_emplace(cause.owner, Blame{now}).first->second;
  blame.latest = now;
  if (cause.pod() && !cause.pod()->is_job) history.peaks.erase(cause.workload_key);
  if (choice.makes_room && choice.skip == Skip::None && !blame.room_from) {
    blame.room_from = cause.workload.use;
  }
  // Nothing ends files, but somebody may clean them up.
  if (cause.id.is_files()) record_end(history, cause.id, cause.growth.usual);
}

}  // namespace

Duration Round::read(const Sample& sample) {
  now_ = sample.now;
  wall_ = sample.wall;
  allowed_ = sample.allowed;
  proven_ = sample.proven;
  for (const Condition condition : kConditions) {
    const Evictor& evictor = evictors_[condition];
    tainting_.state.facts.cause_has_left[condition] = evictor.watched && evictor.watched_has_left;
  }
  for (const Signal signal : kEvictionSignals) {
    const auto& ahead = histories_[signal].ahead;
    tainting_.state.facts.ahead_since[signal] = ahead ? std::optional(ahead->since) : std::nullopt;
  }
  tainting_ = judge_pressure(pressure_settings, std::move(tainting_.state), sample.readings, now_);
  if (sample.proven) {
    PressureSettings proven = pressure_settings;
    proven.thresholds = *sample.proven;
    evicting_.state.facts = tainting_.state.facts;
    evicting_ = judge_pressure(proven, std::move(evicting_.state), sample.readings, now_);
  } else {
    evicting_ = tainting_;
  }

  const Pressure& pressure = evicting_.pressure;
  const bool thrashes = pressure.signals[Signal::MemoryStall].status == SignalStatus::Low;
  thrashing_for_ = sample.thrashing_for.value_or(thrashes ? pressure.stall.thrashing_for : 0s);
  for (const Signal signal : kEvictionSignals) {
    Evictor& evictor = evictors_[condition_of(signal)];
    const SignalVerdict& verdict = pressure.signals[signal];
    evictor.after_sample(signal, verdict.level, now_);
    // A stall from before the last victim freed its memory is no evidence.
    Duration thrashing = thrashing_for_;
    if (const auto& reclaim = evictor.reclaim) {
      thrashing = std::min(thrashing, now_ - reclaim->came_at.value_or(reclaim->acted_at));
    }
    monitors_[signal].update(signal, pressure, thrashing, now_);
    if (pressure.conditions[condition_of(signal)].status == ConditionStatus::False) {
      evictor.watched.reset();
    }
  }
  return std::min(next_sample_delay(tainting_.pressure), next_sample_delay(pressure));
}

bool Round::wants_usage(Signal signal, Duration rest) const {
  if (measurement_asked_[signal] && monitors_[signal].binding().level) return true;
  const bool expectant = evictors_[condition_of(signal)].expects_change(signal);
  return measurement_is_due(monitors_[signal].binding(), histories_[signal], expectant, rest, now_);
}

bool Round::is_pressed(Signal signal) const {
  return is_short(signal) || nears_threshold(monitors_[signal].binding(), histories_[signal], now_);
}

Decision Round::decide(Signal signal, const std::vector<Pod>& pods, const Usage& usage) {
  SignalMonitor& monitor = monitors_[signal].binding();
  if (!monitor.level) return {};
  History& history = histories_[signal];
  Evictor& evictor = evictors_[condition_of(signal)];
  const Resource resource = resource_of(signal);
  Ranking ranking = rank_pods(pods, usage, resource, eviction_settings);
  const Limits& limits = evicting().signals[signal].limits;
  const Measurement measured{resource,          usage, ranking,    *monitor.level,
                             monitor.threshold, now_,  limits.node};
  record_usage(history, measured);
  monitor.measured(now_);
  measurement_asked_[signal] = false;
  evictor.after_measurement(signal, pods, usage, now_);
  const bool looks_ahead =
      monitor.on_disk &&
      (history.ahead || monitor.level->available < ahead_level_of(monitor.threshold));
  if (!monitor.shortage && !looks_ahead && forecast_at_[signal] > now_ - kForecastPeriod) return {};

  std::vector<Suspect> suspects = line_up(history, measured, wall_);
  renew_blames(history, suspects, now_);
  if (monitor.on_disk) look_ahead(history, measured, suspects);
  forecasts_[signal] = make_forecast(history, suspects, limits, evicting_thresholds(signal), now_);
  forecast_at_[signal] = now_;
  if (!monitor.shortage) return {};

  if (monitor.shortage->limits.pods_bind)
    suspects = under_pods_limit(history, measured, ranking, wall_);
  const Situation situation{
      .history = history,
      .measured = measured,
      .suspects = suspects,
      .shortage = *monitor.shortage,
      .settings = eviction_settings,
      .limiter = evictor.limiter,
      .can_kill = allowed_.kill && eviction_settings.emergency_kill,
      .just_killed = evictor.just_killed(now_),
      .has_killed = evictor.killed_at >= now_ - monitor.shortage->lasted,
      .others_spared_at = std::max(monitor.others_spared_at, evictor.cause_ended_at())};
  const Choice choice = choose(situation);
  if (choice.spares_others()) monitor.others_spared_at = now_;
  Decision decision = evictor.act(choice, situation, allowed_.evict);
  if (choice.cause == nullptr || choice.skip == Skip::Dip) return decision;
  decision.cause = choice.cause->id;
  record_blame(history, choice, now_);
  if (decision.inaction) {
    evictor.watched = {signal, choice.cause->id};
    evictor.watched_has_left = false;
  }
  return decision;
}

std::optional<Action> Round::follow_up(const std::vector<Pod>& pods) {
  for (Evictor& evictor : evictors_.values) {
    auto action = evictor.follow_up(pods, eviction_settings, now_);
    if (action && allowed_.evict) return action;
  }
  return std::nullopt;
}

void Round::acted(const Action& action) {
  const Signal signal = action.shortage.signal;
  Evictor& evictor = evictors_[condition_of(signal)];
  evictor.watched = {signal, action.consumer};
  evictor.watched_has_left = false;
  monitors_[signal].binding().changed_at = now_ + 1us;
  monitors_[signal].binding().lowest_measured_at.reset();
  if (!action.usual) return;
  History& history = histories_[signal];
  if (const auto blame = history.blamed.find(action.volume); blame != history.blamed.end()) {
    blame->second.writer_returns = !action.pod.owner.empty();
  }
  record_end(history, action.consumer, *action.usual);
  history.peaks.erase(workload_of(action.pod));
}

void Round::killed(const Action& action, bool succeeded) {
  evictors_[condition_of(action.shortage.signal)].killed(action, succeeded, now_);
  if (succeeded) acted(action);
}

void Round::eviction_sent(const Action& action) {
  evictors_[condition_of(action.shortage.signal)].limiter.sent_at = now_;
}

void Round::eviction_answered(const Action& action, Answer answer) {
  evictors_[condition_of(action.shortage.signal)].answered(action, answer, now_);
  if (!action.follows_kill && (answer == Answer::Accepted || answer == Answer::Gone)) acted(action);
}

std::string Round::why_outdated(const Action& action, std::optional<Pod> pod) const {
  if (pod) pod->is_static = action.pod.is_static;  // as the ranking found it
  if (pod && protection_of(*pod, eviction_settings) != Protection::None) {
    return "it is protected now";
  }
  if (action.follows_kill) return "";
  if (pod && !ranks_alike(*pod, action.pod)) return "it has changed, so the choice is made anew";
  return is_short(action.shortage.signal) ? "" : "the shortage is over";
}

Preview Round::preview(Signal signal, const std::vector<Pod>& pods, const Usage& usage) const {
  const Resource resource = resource_of(signal);
  const SignalVerdict& verdict = evicting().signals[signal];
  Preview preview{.ranking = rank_pods(pods, usage, resource, eviction_settings)};
  if (!verdict.level) return preview;
  History history = histories_[signal];
  const Instant now = std::max(now_, history.measured_at.value_or(now_));
  const Amount threshold = guard_threshold(verdict);
  const Measurement measured{resource,  usage, preview.ranking,    *verdict.level,
                             threshold, now,   verdict.limits.node};
  record_usage(history, measured);
  std::vector<Suspect> suspects = line_up(history, measured, wall_);
  if (threshold > Amount())
    preview.forecast =
        make_forecast(history, suspects, verdict.limits, evicting_thresholds(signal), now);
  preview.consumers =
      list_consumers(history, line_up(history, measured, wall_, Look::Closely), preview.forecast);
  preview.own_limits = look_at_limits(history, pods, usage, eviction_settings, true);
  const ThresholdVerdict* met = met_threshold(verdict);
  if (met == nullptr && !verdict.ahead_since) return preview;

  Shortage& shortage = preview.shortage.emplace(
      shortage_of(signal, verdict, !met || (verdict.hard && verdict.hard->met)));
  if (shortage.limits.pods_bind)
    suspects = under_pods_limit(history, measured, preview.ranking, wall_);
  RateLimiter limiter;
  limiter.follow(pods, now);
  const Situation situation{.history = history,
                            .measured = measured,
                            .suspects = suspects,
                            .shortage = shortage,
                            .settings = eviction_settings,
                            .limiter = limiter,
                            .can_kill = allowed_.kill && eviction_settings.emergency_kill,
                            .waits = false};
  Choice choice = choose(situation);
  if (!choice.victims.empty() && choice.victims.front()->pod->terminating && !shortage.at_floor()) {
    choice = {.cause = choice.cause, .skip = Skip::ReclaimDue};
  }
  preview.victims = choice.victims;
  preview.skip = choice.skip;
  if (choice.cause) preview.cause = consumer_name(choice.cause->id, choice.cause->pod());
  preview.why = describe_choice(choice, situation);
  return preview;
}

Consumers Round::consumers(Signal signal, const std::vector<Pod>& pods) const {
  const History& history = histories_[signal];
  if (!history.measured_at) return {};
  Usage usage;
  for (const auto& [id, track] : history.tracks) {
    if (track.seen_at == history.measured_at) usage[id] = Use{track.use, track.use};
  }
  const Resource resource = resource_of(signal);
  const Ranking ranking = rank_pods(pods, usage, resource, eviction_settings);
  const Measurement measured{
      resource, usage, ranking, {}, monitors_[signal].binding().threshold, *history.measured_at};
  return list_consumers(history, line_up(history, measured, wall_, Look::Closely),
                        forecasts_[signal]);
}

void Round::look_again() {
  forecast_at_ = {};
  for (LimitMonitors& monitors : monitors_.values) monitors.binding().changed_at = now_ + 1us;
}

Forecast Round::take_forecast(Signal signal) {
  if (!monitors_[signal].binding().level) forecasts_[signal] = {};
  Forecast forecast = forecasts_[signal];
  for (Leak& leak : forecasts_[signal].leaks) leak.is_news = false;
  // Where two signals measure one filesystem, the warning is for the threshold that comes first.
  const Pressure& pressure = evicting();
  for (const Signal other : kEvictionSignals) {
    if (measure_the_same(signal, other, pressure) &&
        std::pair(first_threshold_of(pressure.signals[other]), signal) >
            std::pair(first_threshold_of(pressure.signals[signal]), other)) {
      forecast.leaks.clear();
    }
  }
  return forecast;
}

const SignalThresholds& Round::evicting_thresholds(Signal signal) const {
  return (proven_ ? *proven_ : pressure_settings.thresholds)[signal];
}

SignalMemory Round::memory(Signal signal) const {
  return {evicting_.state.signals[signal], monitors_[signal],
          evictors_[condition_of(signal)].limiter, forecast_at_[signal]};
}

void Round::restore(Signal signal, SignalMemory memory) {
  tainting_.state.signals[signal] = memory.thresholds;
  monitors_[signal] = std::move(memory.monitors);
  evictors_[condition_of(signal)].limiter = std::move(memory.limiter);
  forecast_at_[signal] = memory.forecast_at;
}

}  // namespace barostat::policy
