#pragma once

#include <cstdint>

#include "agent/base/units.h"

namespace barostat::daemon {

// When something that keeps going wrong may be tried again: after doubling, jittered delays, so
// that the nodes of a cluster do not all come back at once.
class RetryPace {
 public:
  RetryPace(Duration first, Duration longest) : first_(first), longest_(longest) {}

  void delay(Instant now, Duration at_least = {});
  void reset();
  [[nodiscard]] Instant not_before() const { return not_before_; }

 private:
  Duration first_;
  Duration longest_;
  Duration last_{};
  Instant not_before_;
};

// Between three quarters of `duration` and all of it.
Duration with_jitter(Duration duration);

}  // namespace barostat::daemon
