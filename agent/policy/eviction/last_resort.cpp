#include "agent/policy/eviction/last_resort.h"

#include <algorithm>

namespace barostat::policy {
namespace {

// MemAvailable moves in per-CPU batches, so a shorter span gives wild rates.
constexpr Duration kRateSpan = 100ms;
constexpr Amount kMostMemoryToKillAt = amount_of(mebibytes(200));

}  // namespace

void FallRate::add(Amount available, Instant taken_at) {
  if (!newer_ || taken_at - newer_->time >= kRateSpan) {
    older_ = newer_;
    newer_ = {taken_at, available};
  }
  if (!older_) return;
  const auto span = std::chrono::ceil<std::chrono::milliseconds>(taken_at - older_->time);
  per_second_ = (older_->available - available) * 1000 / std::max<std::int64_t>(span.count(), 1);
}

bool has_last_resort(Resource resource) {
  return resource == Resource::Memory || resource == Resource::Pids;
}

Emergency emergency_of(const Shortage& shortage, Amount fall_per_second) {
  const Resource resource = resource_of(shortage.signal);
  if (!has_last_resort(resource)) return Emergency::None;
  if (shortage.thrashing) {
    return shortage.lasted >= kThrashingEmergency ? Emergency::Thrashing : Emergency::None;
  }
  Amount floor = std::max(shortage.threshold / 2, std::min(shortage.threshold, shortage.unusable));
  if (resource == Resource::Memory) floor = std::min(floor, kMostMemoryToKillAt);
  if (shortage.available < floor) return Emergency::NearlyOut;
  const bool running_out =
      shortage.available < std::min(shortage.threshold, shortage.unusable + fall_per_second);
  return running_out ? Emergency::AboutToRunOut : Emergency::None;
}

Amount kill_called_off_at(const Shortage& shortage) {
  return shortage.threshold * (shortage.thrashing ? 4 : 1);
}

}  // namespace barostat::policy
