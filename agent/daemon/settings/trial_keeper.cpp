#include "agent/daemon/settings/trial_keeper.h"

#include <fmt/core.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/daemon/journal.h"
#include "agent/store/thresholds_file.h"

namespace barostat::daemon {

TrialKeeper::TrialKeeper(const Services& services, const policy::Round& round)
    : services_(services), round_(round) {
  auto& family = prometheus::BuildGauge()
                     .Name("barostat_threshold_on_trial")
                     .Help("1 while a raised threshold taints, and only the one before it evicts.")
                     .Register(services.registry);
  for (const Signal signal : kEvictionSignals) {
    gauges_[signal] = &family.Add({{"signal", std::string(name_of(signal))}});
  }
  std::string trouble;
  state_ = store::load_proven_thresholds(services.state.folder(), trouble);
  if (!trouble.empty()) log(Severity::Warning, "ignoring the last run's thresholds: " + trouble);
}

std::optional<Thresholds> TrialKeeper::evicting_thresholds(const Readings& readings, Instant now) {
  const policy::PressureSettings& settings = round_.pressure_settings;
  before_ = std::exchange(state_, policy::judge_trials(settings, state_, readings, now));
  period_ = settings.trial_period;
  if (!policy::any_on_trial(state_)) return std::nullopt;
  return policy::evicting_thresholds(settings.thresholds, state_);
}

void TrialKeeper::announce_changes() {
  for (const Signal signal : kEvictionSignals) announce(signal);
  if (state_.proven != before_.proven) services_.state.put(store::thresholds_file(state_.proven));
}

void TrialKeeper::announce(Signal signal) {
  const auto began_at = [&](const policy::TrialState& state) {
    return state.trials[signal] ? std::optional(state.trials[signal]->began_at) : std::nullopt;
  };
  if (began_at(state_) == began_at(before_)) return;
  const bool on_trial = state_.trials[signal].has_value();
  gauges_[signal]->Set(on_trial ? 1 : 0);
  const std::string threshold = format_amount(
      resource_of(signal), policy::first_threshold_of(round_.pressure().signals[signal]));
  const std::string message =
      on_trial
          ? fmt::format("the threshold of {} was raised to {}, and is on trial for {}: {}",
                        name_of(signal), threshold, format_duration(period_),
                        describe_guard(signal))
          : fmt::format("the trial is over: the threshold of {} is {}", name_of(signal), threshold);
  log(on_trial ? Severity::Warning : Severity::Info, message,
      {{"SIGNAL", std::string(name_of(signal))}});
  services_.record_event({.warning = on_trial,
                          .reason = on_trial ? "ThresholdOnTrial" : "ThresholdTrialOver",
                          .message = message});
}

std::string TrialKeeper::describe_guard(Signal signal) const {
  const Amount guard = policy::first_threshold_of(round_.evicting().signals[signal]);
  if (guard == Amount()) return "it taints, and evicts nothing";
  return "it taints, and pods go only under " + format_amount(resource_of(signal), guard);
}

Json TrialKeeper::report(Instant now) const {
  Json list = Json::array();
  for (const Signal signal : kEvictionSignals) {
    const auto& trial = state_.trials[signal];
    if (!trial) continue;
    const auto left = std::chrono::ceil<std::chrono::seconds>(
        std::max(period_ - (now - trial->began_at), Duration()));
    list.push_back(Json::object(
        {{"signal", name_of(signal)},
         {"secondsLeft", left.count()},
         {"evictsUnder", policy::first_threshold_of(round_.evicting().signals[signal])},
         {"message",
          fmt::format("the raised threshold of {} is on trial for {} more: {}", name_of(signal),
                      format_duration(left), describe_guard(signal))}}));
  }
  return list;
}

}  // namespace barostat::daemon
