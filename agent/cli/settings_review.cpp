#include "agent/cli/settings_review.h"

#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/cli/this_node.h"
#include "agent/config/state_folder.h"
#include "agent/policy/pressure.h"
#include "agent/sampling/sampler.h"
#include "agent/store/thresholds_file.h"

namespace barostat::cli {
namespace {

void add_impossible_thresholds(Signal signal, const policy::SignalVerdict& verdict,
                               std::vector<std::string>& slips) {
  for (const auto& threshold : {verdict.hard, verdict.soft}) {
    if (!threshold || !verdict.level || threshold->value < verdict.level->capacity) continue;
    slips.push_back(
        fmt::format("{}<{} is always met: {} only {} in all. A threshold is what must stay free",
                    name_of(signal), format_amount(resource_of(signal), threshold->value),
                    verdict.limits.pods_bind ? "the pods have" : "this node has",
                    format_amount(resource_of(signal), verdict.level->capacity)));
  }
}

std::string describe_eviction(const config::Settings& settings, Signal signal,
                              const Readings& readings, bool on_trial) {
  const auto pods = known_pods(settings, true);
  const std::string outcome =
      pods ? rank_on_this_node(settings, *pods, readings, signal).verdict
           : fmt::format(
                 "{} is under its threshold, and the pods cannot be listed to tell which "
                 "would go",
                 name_of(signal));
  if (!on_trial) return "would evict: " + outcome;
  return fmt::format("would evict after a trial of {}: {}",
                     format_duration(settings.pressure.trial_period), outcome);
}

}  // namespace

SettingsReview review_settings(const config::Settings& settings) {
  std::string left_to_the_daemon;
  policy::TrialState trials =
      store::load_proven_thresholds(config::find_state_folder(settings), left_to_the_daemon);
  policy::PressureSettings judged_by = policy::fill_unknown(settings.pressure, trials.proven);
  judged_by.network_grace = 0s;

  sampling::Sampler sampler(settings.host, nullptr);
  sampler.wait_for_first_readings(policy::kReadingLifetime);
  const Readings readings = sampler.sample(judged_by).readings;
  const Instant now = monotonic_now();
  policy::PressureState state;
  if (readings.network && !readings.network->ready) {
    state.facts.last_addressed = last_addressed_pod(settings, false);
  }
  const policy::Pressure pressure =
      policy::judge_pressure(judged_by, state, readings, now).pressure;
  trials = policy::judge_trials(judged_by, trials, readings, now);

  SettingsReview review{.slips = settings.slips};
  for (const Condition condition : kConditions) {
    const policy::ConditionVerdict& verdict = pressure.conditions[condition];
    if (verdict.status != ConditionStatus::True || settings.mode == Mode::Observe) continue;
    review.effects.push_back(
        fmt::format("would taint this node for {}: {}", name_of(condition), verdict.message));
  }
  PerCondition<bool> ranked;  // two signals are most often one disk, and a walk is slow
  for (const Signal signal : kThresholdSignals) {
    const policy::SignalVerdict& verdict = pressure.signals[signal];
    add_impossible_thresholds(signal, verdict, review.slips);
    if (settings.mode == Mode::Evict && evicts(row_of(signal)) &&
        policy::met_threshold(verdict) != nullptr &&
        !std::exchange(ranked[condition_of(signal)], true)) {
      config::Settings filled_in = settings;
      filled_in.pressure = judged_by;
      review.effects.push_back(
          describe_eviction(filled_in, signal, readings, trials.trials[signal].has_value()));
    }
  }
  return review;
}

}  // namespace barostat::cli
