#pragma once

#include <optional>

#include "agent/policy/network_proof.h"
#include "agent/policy/settings.h"
#include "agent/policy/stall.h"
#include "agent/policy/verdict.h"

namespace barostat::policy {

// A reading older than this is unknown.
constexpr Duration kReadingLifetime = 5s;
// The kubelet samples this often. Its minimum reclaim, 10% of a disk in k3s, is for what it has
// seen.
constexpr Duration kSeenByKubelet = 10s;

struct ThresholdState {
  std::optional<Instant> met_since;
  bool firing = false;
  bool adopted = false;  // it fired in an earlier run
  bool lasted = false;   // long enough that the kubelet has seen it too
  Amount value;          // when it was last met
};

struct LimitState {
  ThresholdState hard;
  ThresholdState soft;
};

struct SignalState {
  LimitState node;
  LimitState pods;
  bool was_low = false;  // it was low when it was last known
};

struct ConditionState {
  ConditionVerdict verdict;
  Instant last_met;
  bool adopted = false;  // for no one signal, and they have not all been measured since
  std::optional<Instant> cleared_at;  // the last time
  int relapses = 0;                   // in a row, each soon after it cleared
};

// What the probes cannot tell. The caller keeps it current.
struct OtherFacts {
  PerCondition<bool> cause_has_left;              // as the eviction policy has it
  PerSignal<std::optional<Instant>> ahead_since;  // likewise
  PerCondition<bool> kubelet_agrees;              // it has raised the condition itself
  Instant discovered_at = Instant::max();         // when the last discovery began
  std::optional<AddressedPod> last_addressed;
};

struct PressureState {
  OtherFacts facts;
  PerSignal<SignalState> signals;
  StallState stall;
  std::optional<Instant> network_down_since;
  Instant network_known_at;
  std::string why_misread;  // stands while the CNI probe repeats the finding that was disproved
  PerCondition<ConditionState> conditions;
};

struct PressureStep {
  PressureState state;
  Pressure pressure;
};

PressureStep judge_pressure(const PressureSettings& settings, PressureState state,
                            const Readings& readings, Instant now);

// Takes over a condition that an earlier run left raised, as if this run had raised it now.
// `lasted` says that it has stood for longer than a dip would keep it.
PressureState adopt_raised(PressureState state, Condition condition, ConditionVerdict verdict,
                           Instant now, bool lasted = false);

}  // namespace barostat::policy
