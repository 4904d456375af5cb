#include "agent/policy/threshold_trial.h"

namespace barostat::policy {
namespace {

Amount value_on(const std::optional<Threshold>& threshold, const Level& level) {
  return threshold ? resolve(threshold->value, level.capacity) : Amount();
}

bool is_raised(const std::optional<Threshold>& before, const std::optional<Threshold>& after,
               const Level& level) {
  return value_on(after, level) > value_on(before, level);
}

bool calls_for_trial(const SignalThresholds& proven, const SignalThresholds& wanted,
                     const Level& level) {
  const auto raised_over_node = [&](const auto& before, const auto& after) {
    return is_raised(before, after, level) && level.available < value_on(after, level);
  };
  return raised_over_node(proven.hard, wanted.hard) || raised_over_node(proven.soft, wanted.soft);
}

}  // namespace

Thresholds fill_unknown(Thresholds thresholds, const ProvenThresholds& proven) {
  for (const Signal signal : kSignals) {
    if (thresholds[signal].why_unknown.empty() || !proven[signal]) continue;
    thresholds[signal].hard = proven[signal]->hard;
    thresholds[signal].why_unknown.clear();
  }
  return thresholds;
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
      if (calls_for_trial(*proven, wanted, *level)) trial = Trial{wanted, now};
    }
    if (trial && now - trial->began_at < settings.trial_period) continue;
    trial.reset();
    proven = wanted;
  }
  return state;
}

Thresholds evicting_thresholds(Thresholds thresholds, const TrialState& state,
                               const Readings& readings) {
  for (const Signal signal : kSignals) {
    const Reading<Level>& level = readings.signals[signal].level;
    if (!state.trials[signal] || !level) continue;
    const SignalThresholds& proven = state.proven[signal].value();
    SignalThresholds& evicting = thresholds[signal];
    if (is_raised(proven.hard, evicting.hard, *level)) evicting.hard = proven.hard;
    if (is_raised(proven.soft, evicting.soft, *level)) evicting.soft = proven.soft;
    evicting.minimum_reclaim = proven.minimum_reclaim;
  }
  return thresholds;
}

}  // namespace barostat::policy
