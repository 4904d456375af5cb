#pragma once

#include "agent/daemon/services.h"
#include "agent/daemon/worker.h"
#include "agent/sampling/findings.h"

namespace barostat::daemon {

// Looks for findings now and then, and tells of each when it begins and when it ends.
class FindingWatcher {
 public:
  FindingWatcher(const Services& services, Worker& worker) : services_(services), worker_(worker) {}

  void step(const probes::HostLayout& host, Instant now);
  [[nodiscard]] Json report() const;

 private:
  void take(std::vector<sampling::Finding> found);

  Services services_;
  Worker& worker_;
  Instant due_at_;
  std::vector<sampling::Finding> findings_;
};

}  // namespace barostat::daemon
