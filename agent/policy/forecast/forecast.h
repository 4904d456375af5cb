// The warning names the cause, if it is a leak and as much again would reach the threshold; and the
// next causes, while that holds of them too. A warning keeps a leak a leak for a while.
#pragma once

#include "agent/policy/eviction/cause.h"
#include "agent/policy/verdict.h"

namespace barostat::policy {

// A leak that comes back after so long is news again.
constexpr Duration kWarningLifetime = 6h;

struct Leak {
  ConsumerId consumer;              // of its workload's, the one that has grown most
  std::optional<Pod> pod;           // that consumer's, or the one that answers for the folder
  std::vector<ConsumerId> members;  // all of the workload that have grown
  WorkloadGrowth growth;
  Duration time_left{};
  bool is_news = false;  // nobody has been warned of it
  Limits limits{};       // the one that binds is the one that it grows toward
};

struct Forecast {
  std::optional<Duration> time_to_threshold;  // none unless something leaks
  std::vector<Leak> leaks;                    // the likeliest cause first
};

// A year at most.
Duration time_to_grow(Amount amount, Amount per_hour);

// Pods may grow toward the pods' limit while it binds, and any consumer toward the node's. Notes
// each leak in `history`.
Forecast make_forecast(History& history, const std::vector<Suspect>& suspects, const Limits& limits,
                       const SignalThresholds& thresholds, Instant now);

// A sentence with no full stop. `who` replaces the consumer's own name.
std::string describe_leak(Signal signal, const Leak& leak, std::string who = "");

}  // namespace barostat::policy
