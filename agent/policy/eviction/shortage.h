// A shortage is a threshold that is crossed, with a floor below it where no time is left.
#pragma once

#include "agent/policy/signal_trace.h"
#include "agent/policy/verdict.h"

namespace barostat::policy {

// Why the Eviction API is too slow.
enum class Emergency { None, AboutToRunOut, NearlyOut, Thrashing };

// Less time under a threshold is a dip, such as a collector's peak, and costs nobody.
constexpr Duration kLongestDip = 3s;
// Thrashing for this long counts as the floor.
constexpr Duration kThrashingEmergency = 10s;

struct Shortage {
  Signal signal = Signal::MemoryAvailable;
  Amount available;
  Amount threshold;
  Amount minimum_reclaim;
  Amount floor;  // under it an eviction comes too late
  bool hard = true;
  bool given = false;  // to barostat itself, by a flag, its config file or the cluster
  bool ahead = false;  // a disk that is still above the threshold
  FilesystemFault fault = FilesystemFault::None;
  bool thrashing = false;  // then `available` may be above the threshold
  Emergency emergency = Emergency::None;
  std::optional<Instant> first_measured_at;
  Duration lasted{};
  Duration until_floor = kPlentyOfTime;
  bool floor_is_near = false;  // and it is still falling
  bool runs_out = false;       // within a second
  Limits limits{};

  [[nodiscard]] bool may_be_a_dip() const { return lasted < kLongestDip && !at_floor(); }
  // A burst that is about to end also looks about to run out, so that alone is not the floor.
  [[nodiscard]] bool at_floor() const { return emergency > Emergency::AboutToRunOut; }
};

// As one reading shows it, with no rate.
Shortage shortage_of(Signal signal, const SignalVerdict& verdict, bool hard);

inline Amount shortfall_of(const Shortage& shortage) {
  if (shortage.ahead) return {};
  if (shortage.thrashing) return shortage.threshold;
  return shortage.threshold + shortage.minimum_reclaim - shortage.available;
}

}  // namespace barostat::policy
