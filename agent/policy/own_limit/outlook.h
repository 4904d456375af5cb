// How near each consumer is to a memory limit of its own, or of one of its containers. It goes by
// the node's history and the node's measure of growth, and changes no verdict on the node.
#pragma once

#include "agent/policy/eviction/growth.h"

namespace barostat::policy {

struct OwnLimit {
  std::string container;  // its cgroup's name; empty for the limit of the whole
  Amount limit;
  Amount use;
  Amount room;  // above its recent peak
  Amount per_hour;
  std::optional<Duration> time_left;   // only while it rises evenly
  bool leaks = false;                  // and it has little room left for that
  bool is_news = false;                // nobody has been warned of that
  std::optional<double> due_at_share;  // it has asked to be evicted at this, and grows past it
};

// One cheap reading, which calls for a measurement if it is above `level` or under `floor`.
struct Peek {
  ConsumerId consumer;
  std::string container;  // empty for the whole
  Amount level;
  Amount floor;  // under it, a pod that waits for its eviction is no longer due
  Duration period{};
};

struct LimitOutlook {
  std::map<ConsumerId, OwnLimit> nearest;
  std::vector<Peek> peeks;  // at those that are new, rise fast, or have asked to be evicted
};

// `history` has just recorded `usage`, and gains a note of each warning. Without `closely`, growth
// that is too small for a warning is not looked into.
LimitOutlook look_at_limits(History& history, const std::vector<Pod>& pods, const Usage& usage,
                            const EvictionSettings& settings, bool closely = false);

// A move of this much is worth a new measurement.
inline Amount step_toward(Amount limit, Amount use) {
  return std::max((limit - use) / 16, limit / 256);
}

// The use that counts toward that container's limit, or the whole's, since its last OOM kill.
Spans spans_toward_limit(const Track& track, const std::string& container);

// The share of its limit at which the pod may be evicted, if it may.
std::optional<double> eviction_share_of(const Pod& pod, const EvictionSettings& settings);
// Those that are due to be evicted, the fullest first.
std::vector<const Pod*> pods_due(const LimitOutlook& outlook, const std::vector<Pod>& pods);

}  // namespace barostat::policy
