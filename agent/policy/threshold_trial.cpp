#include "agent/policy/threshold_trial.h"

#include <algorithm>
#include <utility>

namespace barostat::policy {
namespace {

Amount value_on(const std::optional<Threshold>& threshold, const Level& level) {
  return threshold ? resolve(threshold->value, level.capacity) : Amount();
}

// A soft threshold that is under the old hard one changes nothing. With `only_if_under`, one that
// the node is above is no raise either.
bool is_raised(const SignalThresholds& wanted, const SignalThresholds& before, const Level& level,
               bool only_if_under) {
  const Amount hard =
      std::max(value_on(before.hard, level), only_if_under ? level.available : Amount());
  return value_on(wanted.hard, level) > hard ||
         value_on(wanted.soft, level) > std::max(value_on(before.soft, level), hard);
}

// One may be lowered or removed while the other is raised. Nothing evicts where nothing taints.
SignalThresholds lower_of(const SignalThresholds& wanted, SignalThresholds before,
                          const Level& level) {
  const Amount highest = std::max(value_on(wanted.hard, level), value_on(wanted.soft, level));
  for (const auto kind : {&SignalThresholds::hard, &SignalThresholds::soft}) {
    const Amount most = wanted.*kind ? value_on(wanted.*kind, level) : highest;
    if (value_on(before.*kind, level) > most) before.*kind = wanted.*kind;
  }
  return before;
}

SignalThresholds inherited_or_built_in(const PressureSettings& settings, Signal signal) {
  const SignalThresholds& inherited = settings.inherited[signal];
  return inherited.why_unknown.empty() ? inherited : default_thresholds()[signal];
}

void take_kubelets(SignalThresholds& thresholds, const SignalThresholds& proven) {
  const auto take = [&](auto kind, auto off_by) {
    const auto origin_in = [&](const SignalThresholds& some) {
      const std::optional<Threshold>& threshold = some.*kind;
      return threshold ? threshold->origin : some.*off_by;
    };
    if (origin_in(thresholds) != Origin::Default || origin_in(proven) != Origin::Kubelet) return;
    thresholds.*kind = proven.*kind;
    thresholds.*off_by = proven.*off_by;
  };
  take(&SignalThresholds::hard, &SignalThresholds::hard_off_by);
  take(&SignalThresholds::soft, &SignalThresholds::soft_off_by);
  if (proven.reclaim_inherited && thresholds.minimum_reclaim == ThresholdValue()) {
    thresholds.minimum_reclaim = proven.minimum_reclaim;
    thresholds.reclaim_inherited = true;
  }
}

}  // namespace

PressureSettings fill_unknown(PressureSettings settings, const ProvenThresholds& proven) {
  for (const Signal signal : kEvictionSignals) {
    SignalThresholds& thresholds = settings.thresholds[signal];
    const std::optional<SignalThresholds>& last = proven[signal];
    if (!last) continue;
    if (settings.kubelet_unknown) take_kubelets(thresholds, *last);
    if (std::exchange(thresholds.why_unknown, "").empty()) continue;
    thresholds.hard = last->hard;
    thresholds.hard_off_by = last->hard_off_by;
  }
  return settings;
}

TrialState judge_trials(const PressureSettings& settings, TrialState state,
                        const Readings& readings, Instant now) {
  for (const Signal signal : kEvictionSignals) {
    const SignalThresholds& wanted = settings.thresholds[signal];
    const Reading<Level>& level = readings.signals[signal].level;
    auto& proven = state.proven[signal];
    auto& trial = state.trials[signal];
    if (trial && trial->tried != wanted) trial.reset();
    if (!wanted.why_unknown.empty()) continue;
    if (!trial && proven != wanted) {
      const SignalThresholds before = proven.value_or(inherited_or_built_in(settings, signal));
      if (!level && before != wanted) continue;
      const bool only_if_under = !proven && state.is_first_start;
      for (const Reading<Level>* limit : {&level, &readings.signals[signal].pods_level}) {
        if (trial || !*limit || !is_raised(wanted, before, **limit, only_if_under)) continue;
        trial = Trial{wanted, now};
        proven = lower_of(wanted, before, **limit);
      }
    }
    if (trial && now - trial->began_at < settings.trial_period) continue;
    trial.reset();
    proven = wanted;
  }
  return state;
}

bool any_on_trial(const TrialState& state) {
  const auto& trials = state.trials.values;
  return std::any_of(trials.begin(), trials.end(), [](const auto& one) { return one.has_value(); });
}

Thresholds evicting_thresholds(Thresholds thresholds, const TrialState& state) {
  for (const Signal signal : kEvictionSignals) {
    if (state.trials[signal]) thresholds[signal] = state.proven[signal].value();
  }
  return thresholds;
}

}  // namespace barostat::policy
