#include "agent/model/threshold.h"

#include <algorithm>

namespace barostat {

Amount resolve(const ThresholdValue& value, Amount capacity) {
  if (!value.share) return value.at_least;
  const double part = static_cast<double>(capacity.count()) * static_cast<double>(*value.share);
  const Amount truncated(part >= 0x1p63 ? INT64_MAX : static_cast<std::int64_t>(part));
  return std::max(value.at_least, std::min(truncated, value.at_most));
}

Amount resolve_first(const SignalThresholds& thresholds, Amount capacity) {
  Amount first;
  for (const auto& threshold : {thresholds.hard, thresholds.soft}) {
    if (threshold) first = std::max(first, resolve(threshold->value, capacity));
  }
  return first;
}

std::string_view name_of(Origin origin) {
  switch (origin) {
    case Origin::Flag: return "flag";
    case Origin::ConfigFile: return "config";
    case Origin::Cluster: return "cluster";
    case Origin::Kubelet: return "kubelet";
    case Origin::Default: break;
  }
  return "default";
}

Thresholds default_thresholds() {
  Thresholds thresholds;
  for (const SignalRow& row : kSignalTable) {
    if (row.rule != Rule::Level) continue;
    thresholds[row.signal].hard =
        Threshold{.value = {row.hard.percent / 100, row.hard.at_least, row.hard.at_most}};
  }
  return thresholds;
}

}  // namespace barostat
