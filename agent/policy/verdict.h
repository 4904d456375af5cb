#pragma once

#include <optional>
#include <string>

#include "agent/model/node.h"
#include "agent/model/readings.h"
#include "agent/model/threshold.h"
#include "agent/policy/limits.h"

namespace barostat::policy {

// With this many thresholds available a signal is roomy: it is measured at leisure, and a cause
// that has left has surely taken the shortage with it.
constexpr int kRoomyThresholds = 2;

// A disk is short under this level already, if a pod's pace would reach the threshold in this time.
constexpr Amount ahead_level_of(Amount threshold) { return threshold + threshold / 2; }
constexpr Duration kDiskLookAhead = 10min;

enum class SignalStatus { Ok, Low, Unknown, Unsupported };

struct ThresholdVerdict {
  Amount value;
  Origin origin = Origin::Default;
  bool met = false;     // crossed, or fired before and still short of the minimum reclaim
  bool firing = false;  // met for its whole grace period
};

struct SignalVerdict {
  SignalStatus status = SignalStatus::Unknown;
  // These are all empty unless the reading is known and fresh.
  std::optional<Level> level;  // under the limit that binds
  std::optional<ThresholdVerdict> hard;
  std::optional<ThresholdVerdict> soft;
  Amount minimum_reclaim;
  Instant taken_at;
  FilesystemFault fault = FilesystemFault::None;  // it is then low, even with no level
  std::optional<Instant>
      ahead_since;     // a disk's; it is then low, whether or not a threshold is met
  std::string device;  // a filesystem's
  std::string why_absent;
  bool redundant = false;  // it only reports, and another signal has its filesystem: not shown
  Limits limits;           // with a level
};

// Beside the verdict on memory.stall, where Low means thrashing.
struct StallFigures {
  std::optional<double> share;  // of the last 5 s
  Duration thrashing_for{};
  bool needs_cgroups = false;  // the node stalls: only they can tell why
};

struct ConditionVerdict {
  ConditionStatus status = ConditionStatus::Unknown;
  std::string reason;       // CamelCase, and always starts with "Barostat"
  std::string message;      // the signal, its value and its threshold; steady while the reason is
  bool disproved = false;   // Unknown, and yet what was raised must go
  bool past_grace = false;  // a soft threshold has been met for its whole grace period

  bool operator==(const ConditionVerdict&) const = default;
};

// What one sample comes to.
struct Pressure {
  PerSignal<SignalVerdict> signals;
  // Where the pods have a limit of their own: the verdict under the one that does not bind.
  PerSignal<std::optional<SignalVerdict>> under_other_limit;
  StallFigures stall;
  bool wants_discovery = false;  // NetworkUnavailable is due, but for a fresh discovery
  PerCondition<ConditionVerdict> conditions;
  // For a condition that only its transition period keeps raised.
  PerCondition<std::optional<Duration>> clears_in;
};

std::string_view name_of(SignalStatus status);
// Under one limit, whether or not it binds. The pods' has no level where nothing is reserved.
const SignalVerdict& verdict_on_node(const Pressure& pressure, Signal signal);
const SignalVerdict& verdict_on_pods(const Pressure& pressure, Signal signal);
// The hard threshold if it is met, else the soft one if it is, else null.
const ThresholdVerdict* met_threshold(const SignalVerdict& signal);
// The higher of the two; zero with neither.
Amount first_threshold_of(const SignalVerdict& signal);
// The hard threshold, else the soft one; zero with neither.
Amount guard_threshold(const SignalVerdict& signal);
// Of a resource's signals, the one that is low, or else the first.
Signal telling_signal_of(Resource resource, const Pressure& pressure);
// Whether the two are the same resource of one filesystem.
bool measure_the_same(Signal one, Signal other, const Pressure& pressure);
// How much must be freed until no threshold is met.
Amount missing_to_clear(const SignalVerdict& signal);

}  // namespace barostat::policy
