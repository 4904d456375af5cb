// What each consumer of one signal has used, in a bounded record that is coarser with age.
// An owner is a workload, with all its pods here, or else a lone consumer.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/model/signal.h"
#include "agent/policy/eviction/usage.h"

namespace barostat::policy {

// A change of no more than this is not taken for growth.
Amount noise_at(Amount threshold);

// A stretch of time that ends where the next begins.
struct Span {
  Instant start;
  Amount peak;
  Amount lowest_peak;  // of those parts of it that were long enough to hold a whole swing

  bool operator==(const Span&) const = default;
};

// Who has made the latest new highs. It fades as others make theirs, and not with time, so it is
// the same for a leak of any speed, and a swing adds nothing to it.
struct Lead {
  Amount high;
  Amount share;  // all of them together come to half a threshold at most

  bool operator==(const Lead&) const = default;
};

struct Track {
  std::vector<Span> spans;  // oldest first; empty until it has been measured
  Amount use;
  Instant seen_at;

  bool born = false;     // it started while it could be seen
  bool settled = false;  // it has gone a minute with no new high
  Amount first_use;      // for one that was born, only what it took over from others
  Amount first_peak;     // in its first minute

  Lead lead;
  Instant high_at;
  Instant climbs_since;  // it has made new highs since then, with no drop
  Amount trough;         // the least since rose_at
  std::optional<Instant> rose_at;
  std::optional<Instant> rose_earlier_at;  // the time before that; for a folder, by the same writer
  std::optional<Amount> killed_with;       // its use at a kill, until it rises again
  std::map<std::string, Lead> containers;

  // A folder's. Pods go by their UIDs, and the empty one is the host, or nobody.
  std::map<std::string, Amount> shares;
  std::map<std::string, Amount> grown_by;  // who wrote the last half threshold of its growth
  std::string writer;                      // of its latest rise
  std::string pod;                         // that answers for it

  bool operator==(const Track&) const = default;
};

// Others were made to pay for an owner's growth.
struct Reprieve {
  Instant at;
  Amount use;
  Amount threshold;
  bool recovered = false;  // the signal has been over that threshold since

  bool operator==(const Reprieve&) const = default;
};

struct History {
  Instant began_at;
  std::optional<Instant> measured_at;
  Amount available;  // at that measurement
  std::optional<Instant> signal_lags_since;
  std::map<std::string, Track> tracks;
  std::map<std::string, Reprieve> reprieves;  // by owner
  std::map<std::string, Instant> leaked_at;   // by owner: when it was last found to leak

  bool operator==(const History&) const = default;
};

using Histories = PerSignal<History>;

// A lower pod that paid for an owner is not followed by another within this time.
constexpr Duration kReprieveLifetime = 1h;

// No collector frees two thirds of its heap: that is a restart, or the end of a job.
constexpr int kRestartLeavesOneIn = 3;

// A cause has a quarter of all growth, so that each of three leaks is one, and has grown by a
// quarter of the threshold.
constexpr int kCauseOneIn = 4;
// The growth that leads, and the writers of a folder, are shares of: twice what a cause needs, so
// that whoever has most of it has enough.
constexpr Amount latest_growth_at(Amount threshold) { return threshold / 2; }

// The remainder is worked out from `level`, unless `usage` has it.
void record_usage(History& history, const Usage& usage, const Level& level, Amount threshold,
                  Instant now);
void record_kill(History& history, const std::string& consumer);

// The container that has made most of its pod's latest new highs, or else the largest.
std::string container_that_grew(const Track& track, const Use& use);

}  // namespace barostat::policy
