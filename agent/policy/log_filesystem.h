// A filesystem that has the pods' logs to itself is reported, and raises nothing: the kubelet has
// no signal for it, and pods run on without logs.
#pragma once

#include <string>
#include <vector>

#include "agent/policy/verdict.h"

namespace barostat::policy {

struct LogSignal {
  std::string_view name;  // logfs.available
  // It has this one's default threshold: a given one may be more than the whole filesystem.
  Signal like = Signal::NodefsAvailable;
  std::string source;
  SignalVerdict verdict;
};

// Its bytes and its inodes. None where it is nodefs or imagefs.
std::vector<LogSignal> judge_log_filesystem(const Readings& readings, Instant now);

}  // namespace barostat::policy
