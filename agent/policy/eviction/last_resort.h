#pragma once

#include <optional>

#include "agent/policy/eviction/choice.h"

namespace barostat::policy {

// Why the Eviction API is too slow.
enum class Emergency { None, AboutToRunOut, NearlyOut, Thrashing };

constexpr Duration kThrashingEmergency = 10s;

// How fast a signal has fallen over the last tenth of a second or more.
class FallRate {
 public:
  void add(Amount available, Instant taken_at);
  [[nodiscard]] Amount per_second() const { return per_second_; }

 private:
  std::optional<GrowthLog::Look> older_;
  std::optional<GrowthLog::Look> newer_;
  Amount per_second_;
};

// A kill frees memory and PIDs, but no disk.
bool has_last_resort(Resource resource);
Emergency emergency_of(const Shortage& shortage, Amount fall_per_second);

// A kill is called off if a last reading finds this much available.
Amount kill_called_off_at(const Shortage& shortage);

}  // namespace barostat::policy
