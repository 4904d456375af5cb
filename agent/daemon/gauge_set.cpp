#include "agent/daemon/gauge_set.h"

#include <prometheus/gauge.h>
#include <prometheus/registry.h>

namespace barostat::daemon {

GaugeSet::GaugeSet(prometheus::Registry& registry, const std::string& name, const char* help)
    : family_(prometheus::BuildGauge().Name(name).Help(help).Register(registry)) {}

void GaugeSet::replace(const Values& values) {
  std::erase_if(series_, [&](const auto& entry) {
    if (values.contains(entry.first)) return false;
    family_.Remove(entry.second);
    return true;
  });
  for (const auto& [labels, value] : values) {
    // Added with its value, so that no scrape sees a passing zero.
    prometheus::Gauge*& gauge = series_[labels];
    if (gauge == nullptr) gauge = &family_.Add(labels, value);
    gauge->Set(value);
  }
}

}  // namespace barostat::daemon
