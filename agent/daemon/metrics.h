#pragma once

#include <memory>
#include <string>

#include "agent/client/connect.h"
#include "agent/daemon/services.h"
#include "agent/daemon/signal_metrics.h"

namespace barostat::daemon {

// The registry, and the counters that belong to no one part.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  prometheus::Registry& registry();
  SignalMetrics& signals();
  // These four are for any thread.
  [[nodiscard]] std::string scrape() const;
  void count_request(const client::RequestRecord& request);
  void count_reload(bool succeeded);
  void set_settings_refused(bool refused);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace barostat::daemon
