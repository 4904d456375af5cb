// Growth is how far a consumer's latest trough is above the most that it held as long, four or more
// steps earlier. So a sawtooth, a known fork, yesterday's peak and a return to an old size are no
// growth. Steps of every length are tried, and the one that scores most counts.
#pragma once

#include "agent/policy/eviction/history.h"

namespace barostat::policy {

// Longer than a start, a fork or a burst takes.
constexpr Duration kProofOfLeak = 30min;
// In a score: for a leak, and for recent growth in a consumer that is not new.
constexpr int kWeight = 3;

struct Growth {
  Amount size;  // above `usual`
  Amount score;
  Amount usual;
  Amount rise;             // as `size`, but with no allowance for a new pod
  Amount lately;           // of that, within the last 8 s
  Amount per_hour;         // of its longest even rise, or else on average
  bool is_even = false;    // over some length of time
  bool leaks = false;      // it has been even for half an hour or more
  bool goes_on = false;    // it has risen within the last 2 s
  bool runs_away = false;  // it has doubled, and is rising still
};

struct Grower {
  const Spans& spans;
  Amount use;
  Amount allowance;  // for a new pod: what its workload has used, and at first its request
  std::optional<Instant> born_at;
  bool is_new = false;   // in its first hour
  bool is_job = false;   // it ends by itself, so it neither leaks nor runs away
  bool is_rest = false;  // a difference of readings that lag each other: one alone proves nothing
};

// A rise under `least` is not looked into.
Growth growth_of(const Grower& grower, Amount threshold, Amount least, Instant now);
// The span that `time` is in, or else the first.
const Span& span_at(const Spans& spans, Instant time);

}  // namespace barostat::policy
