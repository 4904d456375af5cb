// Who uses a resource, and how that changes: for `top`, incidents and the metrics of workloads.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/policy/forecast/forecast.h"
#include "agent/policy/settings.h"

namespace barostat::policy {

constexpr std::size_t kPeaksShown = 16;

struct Consumer {
  bool is_pod = false;
  std::string name;            // NAMESPACE/NAME, a unit or a folder
  std::string namespace_name;  // empty unless it is a listed pod
  std::string workload;        // likewise
  Amount use;
  std::optional<Amount> usual;
  std::optional<Amount> growth_per_hour;
  bool leaking = false;
  std::vector<std::optional<Amount>> peaks;  // of equal parts of the time; none before it started
  std::map<std::string, Amount> volumes;     // the parts of a pod's use that outlast it, by path
};

struct Consumers {
  std::vector<Consumer> all;  // those that leak, then the likeliest cause
  Duration peaks_cover{};
};

// As of the history's latest measurement.
Consumers list_consumers(Signal signal, const History& history, const std::vector<Pod>& pods,
                         const Forecast& forecast, Amount threshold);

}  // namespace barostat::policy
