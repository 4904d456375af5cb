#pragma once

#include <optional>
#include <string>

#include "agent/base/units.h"
#include "agent/model/signal.h"

namespace barostat {

// An amount, or a share of the capacity held between two bounds.
struct ThresholdValue {
  std::optional<float> share;  // 0.1 for 10%; float, so that it rounds as the kubelet's does
  Amount at_least;             // the whole value when there is no share
  Amount at_most{INT64_MAX};

  bool operator==(const ThresholdValue&) const = default;
};

// Where a threshold comes from, the strongest first.
enum class Origin { Flag, ConfigFile, Cluster, Kubelet, Default };

struct Threshold {
  ThresholdValue value;
  Origin origin = Origin::Default;
  Duration grace{};

  bool operator==(const Threshold&) const = default;
};

struct SignalThresholds {
  std::optional<Threshold> hard;
  std::optional<Threshold> soft;
  ThresholdValue minimum_reclaim;
  bool reclaim_inherited = false;  // from the kubelet
  std::string why_unknown;         // of the hard one, whose source cannot be read
  // Who switched it off. The default, if nobody did.
  Origin hard_off_by = Origin::Default;
  Origin soft_off_by = Origin::Default;

  bool operator==(const SignalThresholds&) const = default;
};

using Thresholds = PerSignal<SignalThresholds>;

Amount resolve(const ThresholdValue& value, Amount capacity);
// The higher of the hard and the soft one; zero with neither.
Amount resolve_first(const SignalThresholds& thresholds, Amount capacity);
std::string_view name_of(Origin origin);
Thresholds default_thresholds();

}  // namespace barostat
