#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/back_off.h"
#include "agent/base/units.h"

namespace barostat::daemon {

enum class Severity { Error = 3, Warning = 4, Info = 6 };

// {"SIGNAL", "memory.available"} becomes the journal field BAROSTAT_SIGNAL.
using LogFields = std::vector<std::pair<std::string, std::string>>;

// To the journal under systemd, else to standard error. Text is made printable. Any thread may
// call it.
void log(Severity severity, std::string_view message, const LogFields& fields = {});

// From then on log() never waits: on a starving node the journal is among the first to stall.
void start_log_thread();
// Waits for the entries that are queued, but not for long.
void flush_log();

// Logs a lasting trouble when it starts, then at doubling intervals of up to an hour.
class TroubleLog {
 public:
  void failed(std::string_view message, Instant now);
  // Says nothing unless a failure was logged.
  void recovered(std::string_view message);

 private:
  BackOff quiet_{10s, 1h};
  Instant last_failure_;
  int unsaid_ = 0;
  bool announced_ = false;
};

}  // namespace barostat::daemon
