#pragma once

#include <memory>
#include <string>

#include "agent/base/result.h"
#include "agent/daemon/metrics.h"
#include "agent/daemon/scrape_gate.h"

namespace barostat::daemon {

class MetricsServer;
// Serves /metrics while it lives, on a thread of its own.
using MetricsPort = std::shared_ptr<MetricsServer>;

// As bound, so that port 0 shows the one that was chosen.
std::string bound_address(const std::string& address, const MetricsPort& port);

// May block, to look the host up.
Result<MetricsPort> open_metrics_port(const std::string& address, Metrics& metrics,
                                      ScrapeGate& gate);

}  // namespace barostat::daemon
