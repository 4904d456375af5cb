// What each consumer of one signal has used for 48 hours, ever more coarsely with age.
#pragma once

#include "agent/policy/eviction/ranking.h"

namespace barostat::policy {

// The lowest and highest use until the next span starts. Floats are exact for pages up to 64Gi.
struct Span {
  Instant start;
  float low = 0;
  float high = 0;
};
using Spans = std::vector<Span>;  // oldest first

inline float packed(Amount amount) { return static_cast<float>(amount.count()); }
inline Amount unpacked(float amount) { return scaled(Amount(1), amount); }

struct Track {
  Spans spans;  // empty until it has started
  Amount use;
  Instant seen_at;
  std::optional<Instant> born_at;    // if it started while it could be seen
  std::optional<Amount> inherited;   // the most that its workload's pods had used by then
  std::optional<Amount> ended_with;  // its use when it was ended as a cause, until it starts again
  Amount usual_when_ended;
  std::map<std::string, Spans> containers;       // only of a pod that needs that
  std::map<std::string, Instant> oom_killed_at;  // at a limit, by container; empty for any
  Spans inside;                 // its use under the pods' limit; only once it has had some outside
  bool by_old_measure = false;  // of format 1, which left out locked files and what lay outside
};

// Who writes a folder. Pods go by their UIDs, and the empty one is the host, or nobody.
struct Writers {
  std::map<std::string, Amount> shares;
  std::map<std::string, Amount> grown_by;  // who wrote the last half threshold of its growth
  std::string pod;                         // that answers for it
};

struct Peak {
  Amount use;
  Instant at;
};

struct Blame {
  Instant since;
  Instant latest;
  std::optional<Amount> room_from;  // the workload's use when others first made room for it
  bool writer_returns = false;      // a volume's was evicted, and has a controller
};

// A disk counts as short before it has reached its threshold.
struct Ahead {
  Instant since;
  Instant latest;
};

struct History {
  Instant began_at;
  std::optional<Instant> measured_at;
  Amount available;  // at that measurement
  std::map<ConsumerId, Track> tracks;
  std::map<ConsumerId, Writers> writers;
  std::map<std::string, Peak> peaks;         // by workload
  std::map<std::string, Blame> blamed;       // by owner, while its growth is enough for a cause
  std::map<std::string, Instant> leaked_at;  // by owner: when it was last warned of
  std::map<std::string, Instant> neared_limit_at;  // likewise, of a leak toward its own limit
  std::optional<Ahead> ahead;
};

using Histories = PerSignal<History>;

// A change that is worth a closer look. The kernel counts memory in batches for each CPU.
constexpr Amount noise_at(Amount threshold) {
  return std::min(threshold / 32, amount_of(mebibytes(12)));
}
// A smaller change in `use` is no rise, and needs no new span.
constexpr Amount least_rise_at(Amount use, Amount threshold) {
  return std::max(std::min(noise_at(threshold) / 8, use / 128), Amount());
}

struct Measurement {
  Resource resource;
  const Usage& usage;  // the rest is worked out from `level`, unless this has it
  const Ranking& ranking;
  Level level;
  Amount threshold;
  Instant now;
  std::optional<Level> node_level{};  // if `level` may be under the pods' limit
};

void record_usage(History& history, const Measurement& measured);
// What a cause has reached is no measure of what is usual: it is forgotten as its use falls.
void record_end(History& history, const ConsumerId& cause, Amount usual);
void record_oom_kill(History& history, const ConsumerId& victim, const std::string& container,
                     Instant at);

}  // namespace barostat::policy
