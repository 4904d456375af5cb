#pragma once

#include <string>

#include "agent/base/units.h"

namespace barostat::daemon {

// Tells systemd how the daemon is. Does nothing outside a unit.
class ServiceManager {
 public:
  ServiceManager();

  // Called after each round of decisions, so that the watchdog proves more than a turning loop.
  // The first call says that the daemon is ready.
  void report(const std::string& status_line, Instant now);
  static void reloading();
  static void reloaded();
  static void stopping();

 private:
  Duration watchdog_interval_{};
  Instant next_ping_;
  std::string status_line_;
};

}  // namespace barostat::daemon
