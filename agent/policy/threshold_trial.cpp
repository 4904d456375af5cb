#include "agent/policy/threshold_trial.h"

#include <algorithm>
#include <utility>

namespace barostat::policy {
namespace {

Amount value_on(const std::optional<Threshold>& threshold, const Level& level) {
  return threshold ? resolve(threshold->value, level.capacity) : Amount();
}

Amount highest_on(const SignalThresholds& thresholds, const Level& level) {
  return std::max(value_on(thresholds.hard, level), value_on(thresholds.soft, level));
}

bool calls_for_trial(const SignalThresholds& proven, const SignalThresholds& wanted,
                     const Level& level, bool level_counts) {
  const Amount value = highest_on(wanted, level);
  return value > highest_on(proven, level) && (!level_counts || level.available < value);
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
    if (!trial && proven && proven != wanted) {
      if (!level) continue;
      if (calls_for_trial(*proven, wanted, *level, !state.from_earlier_boot)) {
        trial = Trial{wanted, now};
      }
    }
    if (trial && now - trial->began_at < settings.trial_period) continue;
    trial.reset();
    proven = wanted;
  }
  state.from_earlier_boot &= any_on_trial(state) || settings.kubelet_unknown;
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
