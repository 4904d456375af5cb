#pragma once

#include "agent/base/files.h"
#include "agent/base/units.h"

namespace barostat::client {

// Ends every wait of a client at once, on all threads. It stays raised.
class StopSignal {
 public:
  StopSignal();

  void raise();
  [[nodiscard]] bool raised() const;
  // Returns early when raised, or when `other_fd` can be read. A negative `other_fd` is ignored.
  void wait(Duration time, int other_fd = -1) const;
  // Readable once raised.
  [[nodiscard]] int fd() const { return event_.get(); }

 private:
  Fd event_;
};

// For poll(): rounded up, and never negative.
int poll_timeout_ms(Duration time);

}  // namespace barostat::client
