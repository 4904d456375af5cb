// Who uses a resource, and how that changes: for `top`, incidents and the metrics of workloads.
#pragma once

#include "agent/policy/forecast/forecast.h"

namespace barostat::policy {

constexpr std::size_t kPeaksShown = 16;

struct Consumer {
  ConsumerId id;
  bool is_pod = false;
  bool is_candidate = false;   // the order may take it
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
  std::vector<Consumer> all;  // the likeliest cause first
  Duration peaks_cover{};
};

// `suspects` are those of the history's latest measurement.
Consumers list_consumers(const History& history, const std::vector<Suspect>& suspects,
                         const Forecast& forecast);

}  // namespace barostat::policy
