#pragma once

#include <map>
#include <string>

#include "agent/daemon/services.h"

namespace prometheus {
class Gauge;
template <class T>
class Family;
}  // namespace prometheus

namespace barostat::daemon {

using MetricLabels = std::map<std::string, std::string>;

// A family of gauges whose series come and go.
class GaugeSet {
 public:
  using Values = std::map<MetricLabels, double>;

  GaugeSet(prometheus::Registry& registry, const std::string& name, const char* help);
  void replace(const Values& values);

 private:
  prometheus::Family<prometheus::Gauge>& family_;
  std::map<MetricLabels, prometheus::Gauge*> series_;
};

}  // namespace barostat::daemon
