#pragma once

#include <array>
#include <optional>

#include "agent/policy/verdict.h"

namespace barostat::policy {

constexpr Duration kStallWindow = 5s;

struct StallSample {
  Instant taken_at;
  StallCounters counters;
};

struct StallState {
  // Oldest first, and spaced so that they span the window at any sampling rate.
  std::array<StallSample, 24> history{};
  std::size_t history_size = 0;
  std::optional<Instant> thrashing_since;
};

struct StallStep {
  StallState state;
  StallVerdict verdict;
};

// Whether so little is available that a stall would count.
bool memory_is_short(const SignalVerdict& memory);

// Thrashing is a stall above the threshold while the kernel reclaims and memory is short. A pod
// that stalls at its own limit on a roomy node is none.
StallStep judge_stall(std::optional<double> threshold_share, StallState state,
                      const Reading<StallCounters>& reading, const SignalVerdict& memory);

}  // namespace barostat::policy
