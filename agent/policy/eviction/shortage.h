// A shortage is a threshold that is crossed, with a floor below it where no time is left.
#pragma once

#include "agent/policy/verdict.h"

namespace barostat::policy {

// Why the Eviction API is too slow.
enum class Emergency { None, AboutToRunOut, NearlyOut, Thrashing };

// Less time under a threshold is a dip: a job's burst, or a collector's peak.
constexpr Duration kLongestDip = 3s;
// An eviction that began when the node started to thrash would have helped by now.
constexpr Duration kThrashingEmergency = 10s;
// The time until the floor of a signal that is not falling.
constexpr Duration kPlentyOfTime = 24h;

// A threshold that calls for something to be reclaimed.
struct Shortage {
  Signal signal = Signal::MemoryAvailable;
  Amount available;
  Amount threshold;
  Amount minimum_reclaim;
  Amount floor;  // under it an eviction comes too late
  bool hard = true;
  bool given = false;      // to barostat itself, by a flag or its config file
  bool thrashing = false;  // then `available` may be above the threshold
  Emergency emergency = Emergency::None;
  Instant began_at;
  Duration lasted{};
  Duration until_floor = kPlentyOfTime;

  // Under the floor, a moment from exhaustion, or thrashing for long.
  // A burst that is about to end also looks about to run out, so that alone is not the floor.
  [[nodiscard]] bool at_floor() const {
    return emergency == Emergency::NearlyOut || emergency == Emergency::Thrashing;
  }
};

// As one reading shows it, with no rate.
Shortage shortage_of(Signal signal, const SignalVerdict& verdict, bool hard);
Amount shortfall_of(const Shortage& shortage);

// A kill frees memory and PIDs, but no disk.
bool has_last_resort(Resource resource);
// A kill is called off if a last reading finds this much available.
Amount kill_called_off_at(const Shortage& shortage);

}  // namespace barostat::policy
