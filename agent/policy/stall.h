#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/policy/verdict.h"

namespace barostat::policy {

constexpr Duration kStallWindow = 5s;
// Above this many thresholds, a stall is not for want of memory that an eviction would free.
constexpr int kThresholdsOfThrashing = 4;

struct StallSample {
  Instant taken_at;
  Duration full_total{};
  std::int64_t pages_reclaimed = 0;
};

// The cgroups that stall for most of the time through no limit of theirs.
struct StarvedCgroups {
  std::shared_ptr<const CgroupStalls> last_reading;
  std::map<std::string, Instant> since;
  std::optional<Instant> limit_stalled_at;  // when one last stalled at a limit in or above it
};

struct StallState {
  // Oldest first, and spaced so that they span the window at any sampling rate.
  std::array<StallSample, 24> history{};
  std::size_t history_size = 0;
  std::optional<Instant> suspect_since;
  StarvedCgroups starved;
};

struct StallStep {
  StallState state;
  SignalVerdict verdict;
  StallFigures figures;
};

// Whether so little is available that an eviction could end a stall.
bool memory_is_short(const SignalVerdict& memory);

// Thrashing is a stall above the threshold while the kernel reclaims, and either memory is short or
// several cgroups starve. A pod that stalls at its own limit is none.
StallStep judge_stall(std::optional<double> threshold_share, StallState state,
                      const Reading<StallCounters>& reading, const SignalVerdict& memory);

}  // namespace barostat::policy
