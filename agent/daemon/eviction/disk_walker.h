#pragma once

#include <memory>
#include <optional>

#include "agent/daemon/eviction/usage_meter.h"
#include "agent/daemon/services.h"
#include "agent/daemon/worker.h"

namespace barostat::daemon {

// Measures pods' disk use off the loop, one walk at a time and with a rest after each.
class DiskWalker {
 public:
  explicit DiskWalker(const Services& services);
  // Does not wait for a walk, which may never end.
  ~DiskWalker();

  // Does nothing during a walk or a rest. The daemon is woken when the result is ready.
  void request(const probes::HostLayout& host, Instant now);
  void end_rest() { rests_until_ = {}; }
  // Each result is given once, and none that is too old to act on.
  std::optional<PodDisks> take(Instant now);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::unique_ptr<Worker> worker_;
  bool walking_ = false;
  Instant began_at_;
  Instant rests_until_;
};

}  // namespace barostat::daemon
