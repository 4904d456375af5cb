// A workload leaks if its steady growth would reach the threshold in less time than it has lasted.
// Nothing here taints or evicts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/model/pod.h"
#include "agent/policy/forecast/trend.h"
#include "agent/policy/verdict.h"

namespace barostat::policy {

// How far a signal is from the first threshold that it would meet.
struct Headroom {
  Amount room;       // zero or less under it
  Amount threshold;  // the one that sets the scale of all growth
};

// None if the signal is unknown, or has no threshold.
std::optional<Headroom> headroom_of(const SignalVerdict& verdict);

// Whether another signal measures the same filesystem, and has a threshold that comes first.
bool is_forestalled(Signal signal, const Pressure& pressure);

struct Leak {
  std::string owner;
  std::string consumer;    // of the owner's, the one that grows fastest
  std::optional<Pod> pod;  // that consumer's, or the one that answers for the folder
  int consumers = 0;       // that grow
  Trend trend;             // of them all
  Duration time_left{};
  bool is_news = false;  // nobody has been warned of it
};

struct Forecast {
  std::optional<Duration> time_to_threshold;  // none unless something grows steadily
  std::vector<Leak> leaks;                    // the fastest first
};

// How often the daemon makes one.
constexpr Duration kForecastPeriod = 20s;

Forecast make_forecast(Signal signal, const History& history, const std::vector<Pod>& pods,
                       Headroom headroom, Instant now);
// So that each leak is news once.
void record_leaks(History& history, const Forecast& forecast, Instant now);

// A sentence with no full stop.
std::string describe_leak(Signal signal, const Leak& leak);
// "about 9 hours"
std::string describe_roughly(Duration time);

}  // namespace barostat::policy
