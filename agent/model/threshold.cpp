#include "agent/model/threshold.h"

#include <algorithm>

namespace barostat {

Amount resolve(const ThresholdValue& value, Amount capacity) {
  if (!value.share) return value.at_least;
  const double part = static_cast<double>(capacity.count()) * static_cast<double>(*value.share);
  const Amount truncated(part >= 0x1p63 ? INT64_MAX : static_cast<std::int64_t>(part));
  return std::max(value.at_least, std::min(truncated, value.at_most));
}

std::string_view name_of(Origin origin) {
  switch (origin) {
    case Origin::Flag: return "flag";
    case Origin::ConfigFile: return "config";
    case Origin::Kubelet: return "kubelet";
    case Origin::Default: break;
  }
  return "default";
}

Thresholds default_thresholds() {
  const auto percent = [](float number) { return Threshold{.value = {.share = number / 100}}; };
  Threshold memory = percent(5);
  memory.value.at_least = amount_of(mebibytes(100));
  memory.value.at_most = amount_of(gibibytes(1));

  Thresholds thresholds;
  thresholds[Signal::MemoryAvailable].hard = memory;
  thresholds[Signal::NodefsAvailable].hard = percent(10);
  thresholds[Signal::NodefsInodesFree].hard = percent(5);
  thresholds[Signal::ImagefsAvailable].hard = percent(15);
  thresholds[Signal::ImagefsInodesFree].hard = percent(5);
  thresholds[Signal::PidAvailable].hard = percent(10);
  return thresholds;
}

}  // namespace barostat
