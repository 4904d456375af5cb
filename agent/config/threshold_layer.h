#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"
#include "agent/model/threshold.h"

namespace barostat::config {

// The kubelet's four maps from signal to value.
enum class SignalMap { Hard, Soft, SoftGrace, MinimumReclaim };

struct NamedThreshold {
  std::optional<ThresholdValue> value;  // empty: switched off, or unknown
  std::string place;
  std::string why_unknown;
  std::string slip;
};

struct NamedSignal {
  std::optional<NamedThreshold> hard;
  std::optional<NamedThreshold> soft;
  std::optional<Duration> soft_grace;
  std::optional<ThresholdValue> minimum_reclaim;
};

// What one origin says about thresholds. What it leaves empty falls to the next.
struct ThresholdLayer {
  Origin origin = Origin::Default;
  PerSignal<NamedSignal> signals;
  // Only the kubelet's layer has these, and neither is zero.
  std::optional<Duration> transition_period;
  std::optional<Duration> max_pod_grace;
  std::vector<std::string> notes;
};

struct SignalEntry {
  std::string signal;
  std::string value;
};

// Empty for exactly "0%" and "100%", which switch a threshold off.
Result<std::optional<ThresholdValue>> parse_threshold_value(std::string_view text);
Result<ThresholdValue> parse_minimum_reclaim(std::string_view text);
// A flag's value: SIGNAL<VALUE,... for thresholds, SIGNAL=VALUE,... for the other maps.
Result<std::vector<SignalEntry>> split_signal_entries(SignalMap map, std::string_view text);

// `place` is kept for later messages. An error does not repeat it.
Result<Done> set_entry(ThresholdLayer& layer, SignalMap map, const SignalEntry& entry,
                       const std::string& place);

// Makes a hard threshold unknown, or all of them, so that no default takes its place.
void doubt_threshold(ThresholdLayer& layer, std::string_view signal, const std::string& why);
void doubt_thresholds(ThresholdLayer& layer, const std::string& why);

// Of the thresholds that no later layer overrides.
std::vector<std::string> slips_in(const std::vector<ThresholdLayer>& layers);

// Lays each of `layers` over `thresholds`, in order. A soft threshold with no grace is an error,
// or, given `warnings`, is left out and named there.
Result<Thresholds> merge_thresholds(const std::vector<ThresholdLayer>& layers,
                                    std::vector<std::string>* warnings = nullptr,
                                    Thresholds thresholds = default_thresholds());

}  // namespace barostat::config
