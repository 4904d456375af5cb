#include "agent/policy/threshold_trial.h"

#include <algorithm>
#include <utility>

namespace barostat::policy {
namespace {

Amount value_on(const std::optional<Threshold>& threshold, const Level& level) {
  return threshold ? resolve(threshold->value, level.capacity) : Amount();
}

bool calls_for_trial(const SignalThresholds& proven, const SignalThresholds& wanted,
                     const Level& level, bool level_counts) {
  const auto raised_over_node = [&](const auto& before, const auto& after) {
    const Amount value = value_on(after, level);
    return value > value_on(before, level) && (!level_counts || level.available < value);
  };
  return raised_over_node(proven.hard, wanted.hard) || raised_over_node(proven.soft, wanted.soft);
}

void take_kubelets(std::optional<Threshold>& threshold, const std::optional<Threshold>& proven) {
  if (proven && proven->origin == Origin::Kubelet) threshold = proven;
}

void take_kubelets(SignalThresholds& thresholds, const SignalThresholds& proven) {
  if (thresholds.hard && thresholds.hard->origin == Origin::Default) {
    take_kubelets(thresholds.hard, proven.hard);
  }
  if (!thresholds.soft) take_kubelets(thresholds.soft, proven.soft);
  if (proven.reclaim_inherited && thresholds.minimum_reclaim == ThresholdValue()) {
    thresholds.minimum_reclaim = proven.minimum_reclaim;
    thresholds.reclaim_inherited = true;
  }
}

}  // namespace

PressureSettings fill_unknown(PressureSettings settings, const ProvenThresholds& proven) {
  for (const Signal signal : kSignals) {
    SignalThresholds& thresholds = settings.thresholds[signal];
    const std::optional<SignalThresholds>& last = proven[signal];
    if (!last) continue;
    if (settings.kubelet_unknown) take_kubelets(thresholds, *last);
    if (!std::exchange(thresholds.why_unknown, "").empty()) thresholds.hard = last->hard;
  }
  return settings;
}

TrialState judge_trials(const PressureSettings& settings, TrialState state,
                        const Readings& readings, Instant now) {
  for (const Signal signal : kSignals) {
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
  state.from_earlier_boot &= any_on_trial(state);
  return state;
}

bool any_on_trial(const TrialState& state) {
  const auto& trials = state.trials.values;
  return std::any_of(trials.begin(), trials.end(), [](const auto& one) { return one.has_value(); });
}

Thresholds evicting_thresholds(Thresholds thresholds, const TrialState& state) {
  for (const Signal signal : kSignals) {
    if (state.trials[signal]) thresholds[signal] = state.proven[signal].value();
  }
  return thresholds;
}

}  // namespace barostat::policy
