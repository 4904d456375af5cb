#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/base/reading.h"

namespace barostat::policy {

// How much of one resource a pod or a host service has.
struct Use {
  Amount held;           // what ending it would free
  Amount by_kubelet;     // the kubelet's measure: working set, or processes
  Amount outlives_kill;  // the part of `held` that stays when only its processes end
  Amount swapped;        // in zram, beside `held`; how much RAM that takes is not known
  bool partial = false;  // not all of it could be measured
  std::map<std::string, Amount> containers;  // their sizes, by cgroup name, without the sandbox
  std::string why_untouchable;               // a service's; empty if it may be killed

  // What it answers for: a leak cannot hide in zram, and a return from there is no growth.
  [[nodiscard]] Amount size() const { return held + swapped; }
  // Shared memory stays, so there a kill is worth it only to stop the writer.
  [[nodiscard]] bool kill_frees_most() const { return outlives_kill * 2 <= held; }
};

// By consumer: a pod's UID on the host, whether or not the API lists it, or a service's cgroup.
using Usage = std::map<std::string, Reading<Use>>;

inline bool is_service(const std::string& consumer) { return consumer.starts_with('/'); }

// The consumer that has what no other accounts for.
inline const std::string kRemainder;

}  // namespace barostat::policy
