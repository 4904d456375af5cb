// The cause of a shortage is the owner with a large share of all growth beyond usual use.
#pragma once

#include <optional>
#include <string>

#include "agent/policy/eviction/history.h"
#include "agent/policy/eviction/ranking.h"
#include "agent/policy/eviction/shortage.h"

namespace barostat::policy {

// An owner, by the one of its consumers that has grown most.
struct Cause {
  std::string consumer;
  const RankedPod* ranked = nullptr;  // the listed pod that it is, or that answers for the folder
  std::string why_untouchable;        // a service's
  Amount growth;
  Amount usual;
  std::optional<Instant> rose_at;
  bool growing = false;
  bool killed = false;
  bool leads = false;          // it has made most of the latest new highs
  bool starting = false;       // it has not had a usual use yet
  bool sustained = false;      // its growth has gone on for too long to be a burst
  bool still_written = false;  // a folder that its pod goes on filling under the threshold

  std::string owner;
  Amount owner_use;

  [[nodiscard]] bool writer_may_go() const {
    return still_written && ranked->standing != Standing::Protected;
  }
};

struct Blame {
  std::optional<Cause> cause;
  bool pods_are_growing = false;  // together they make most of a fall that is going on
  bool pods_swing_up = false;     // at the floor, if only to what they have used before
  bool too_early = false;         // someone is growing, and may yet prove to be the cause
};

// One consumer as blame sees it.
struct Suspect {
  std::string consumer;
  const Pod* pod = nullptr;
  std::string owner;
  Amount use;
  std::optional<Amount> usual;  // none while it is starting
};

// All of the latest measurement, the likeliest cause first.
std::vector<Suspect> line_up(const History& history, const Ranking& ranking, Resource resource);

// `history` has just recorded `usage`.
Blame assign_blame(const History& history, const Usage& usage, const Ranking& ranking,
                   const Shortage& shortage);

}  // namespace barostat::policy
