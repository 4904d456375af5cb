#pragma once

#include <optional>

#include "agent/policy/settings.h"
#include "agent/policy/stall.h"
#include "agent/policy/verdict.h"

namespace barostat::policy {

// A reading older than this is unknown.
constexpr Duration kReadingLifetime = 5s;

struct ThresholdState {
  std::optional<Instant> met_since;
  bool firing = false;
  bool adopted = false;  // it fired in an earlier run
};

struct SignalState {
  ThresholdState hard;
  ThresholdState soft;
  bool holds_condition = false;  // it was low when it was last known
};

struct ConditionState {
  ConditionVerdict verdict;
  Instant last_met;
  bool adopted = false;         // for no one signal, and they have not all been measured since
  bool cause_has_left = false;  // as the eviction policy has it; the caller keeps it current
  std::optional<Instant> cleared_at;  // the last time
  Duration brief_hold{};              // in place of the transition period, once the cause has left
};

struct PressureState {
  PerSignal<SignalState> signals;
  StallState stall;
  bool stall_holds_condition = false;
  std::optional<Instant> network_down_since;
  Instant network_known_at;
  PerCondition<ConditionState> conditions;
};

struct PressureStep {
  PressureState state;
  Pressure pressure;
};

PressureStep judge_pressure(const PressureSettings& settings, PressureState state,
                            const Readings& readings, Instant now);

// Takes over a condition that an earlier run left raised, as if this run had raised it now.
PressureState adopt_raised(PressureState state, Condition condition, ConditionVerdict verdict,
                           Instant now);

}  // namespace barostat::policy
