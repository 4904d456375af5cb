#include "agent/policy/log_filesystem.h"

#include "agent/policy/pressure.h"

namespace barostat::policy {
namespace {

LogSignal judge_log_signal(std::string_view name, Signal like, const SignalReading& reading,
                           Instant now) {
  return {name, like, reading.source, judge_reading(default_thresholds()[like], reading, now)};
}

}  // namespace

std::vector<LogSignal> judge_log_filesystem(const Readings& readings, Instant now) {
  const std::string& device = readings.log_bytes.device;
  const std::string& nodefs = readings.signals[Signal::NodefsAvailable].device;
  const std::string& imagefs = readings.signals[Signal::ImagefsAvailable].device;
  if (nodefs.empty() || device == nodefs || (device == imagefs && !device.empty())) return {};
  return {judge_log_signal("logfs.available", Signal::NodefsAvailable, readings.log_bytes, now),
          judge_log_signal("logfs.inodesFree", Signal::NodefsInodesFree, readings.log_inodes, now)};
}

}  // namespace barostat::policy
