// Follows one signal: whether it is short, and how much time is left.
#pragma once

#include "agent/policy/eviction/shortage.h"

namespace barostat::policy {

struct SignalMonitor {
  // `thrashing_for` leaves out any stall from before the last victim freed its memory.
  void update(Signal signal, const SignalVerdict& verdict, Duration thrashing_for, Instant now);
  void measured(Instant now);

  // Of the latest sample.
  bool on_disk = false;
  std::optional<Level> level;  // only while it is fresh and has a threshold
  Amount threshold;            // the hard one, else the soft one
  Amount roomy_from;
  std::optional<Shortage> shortage;
  Instant changed_at;                        // the shortage, or what is done about it
  std::optional<Amount> lowest_measured_at;  // in this emergency

  // All that a verdict needs of earlier samples.
  TracePoint latest;
  TracePoint previous;
  FallRate quick;
  FallRate steady;
  std::optional<Instant> under_hard_since;
  std::optional<Instant> under_soft_since;
  std::optional<Instant> first_measured_at;  // in this shortage, on this side of the threshold
  std::optional<Instant> others_spared_at;   // see Choice::spares_others
};

// Each limit has its own times and rates, so a dip under one is no part of a shortage under the
// other.
struct LimitMonitors {
  void update(Signal signal, const Pressure& pressure, Duration thrashing_for, Instant now);
  SignalMonitor& binding() { return pods_bind ? pods : node; }
  [[nodiscard]] const SignalMonitor& binding() const { return pods_bind ? pods : node; }

  SignalMonitor node;
  SignalMonitor pods;
  bool pods_bind = false;
};

}  // namespace barostat::policy
