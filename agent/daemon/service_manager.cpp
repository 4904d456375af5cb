#include "agent/daemon/service_manager.h"

#include <systemd/sd-daemon.h>

#include "agent/base/text.h"

namespace barostat::daemon {

ServiceManager::ServiceManager() {
  std::uint64_t timeout_microseconds = 0;
  if (sd_watchdog_enabled(0, &timeout_microseconds) > 0) {
    watchdog_interval_ = Duration(timeout_microseconds / 3);
  }
}

void ServiceManager::report(const std::string& status_line, Instant now) {
  if (status_line != status_line_) {
    const std::string ready = status_line_.empty() ? "READY=1\n" : "";
    sd_notify(0, (ready + "STATUS=" + printable(status_line)).c_str());
    status_line_ = status_line;
  }
  if (watchdog_interval_ > 0s && now >= next_ping_) {
    sd_notify(0, "WATCHDOG=1");
    next_ping_ = now + watchdog_interval_;
  }
}

void ServiceManager::reloading() { sd_notify(0, "RELOADING=1"); }
void ServiceManager::reloaded() { sd_notify(0, "READY=1"); }
void ServiceManager::stopping() { sd_notify(0, "STOPPING=1"); }

}  // namespace barostat::daemon
