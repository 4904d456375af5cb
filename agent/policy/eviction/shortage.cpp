#include "agent/policy/eviction/shortage.h"

#include <algorithm>

#include "agent/policy/stall.h"

namespace barostat::policy {
namespace {

// Four samples' worth of the fastest leak. Half of a large threshold would waste memory.
constexpr Amount kHighestMemoryFloor = amount_of(mebibytes(200));

// The upper half of a threshold is the Eviction API's time, and the lower the last resort's.
constexpr int kFloorOneIn = 2;
// This far under its threshold, a disk is just above the kubelet's, given the margin that `doctor`
// advises.
constexpr int kDiskFloorBelowOneIn = 4;

Amount floor_of(Signal signal, Amount threshold, Amount unusable) {
  if (condition_of(signal) == Condition::Disk) return threshold - threshold / kDiskFloorBelowOneIn;
  const Amount floor = std::max(threshold / kFloorOneIn, std::min(threshold, unusable));
  return signal == Signal::MemoryAvailable ? std::min(floor, kHighestMemoryFloor) : floor;
}

}  // namespace

Shortage shortage_of(Signal signal, const SignalVerdict& verdict, bool hard) {
  const ThresholdVerdict& threshold = (hard ? verdict.hard : verdict.soft).value();
  const Level& level = verdict.level.value();
  const Amount floor = floor_of(signal, verdict.hard.value_or(threshold).value, level.unusable);
  const bool nearly_out = has_last_resort(resource_of(signal)) && level.available < floor;
  return {.signal = signal,
          .available = level.available,
          .threshold = threshold.value,
          .minimum_reclaim = verdict.minimum_reclaim,
          .floor = floor,
          .hard = hard,
          .given = threshold.origin == Origin::Flag || threshold.origin == Origin::ConfigFile,
          .emergency = nearly_out ? Emergency::NearlyOut : Emergency::None};
}

Amount shortfall_of(const Shortage& shortage) {
  if (shortage.thrashing) return shortage.threshold;
  return shortage.threshold + shortage.minimum_reclaim - shortage.available;
}

bool has_last_resort(Resource resource) {
  return resource == Resource::Memory || resource == Resource::Pids;
}

Amount kill_called_off_at(const Shortage& shortage) {
  return shortage.threshold * (shortage.thrashing ? kThresholdsOfThrashing : 1);
}

}  // namespace barostat::policy
