#pragma once

#include "agent/config/settings.h"
#include "agent/policy/eviction/evictor.h"
#include "agent/sampling/usage_meter.h"
#include "probes/memory.h"
#include "probes/pids.h"

namespace barostat::daemon {

struct KillOutcome {
  std::string target;  // as a decision names it
  std::string why_called_off;
};

// The last resort. It runs on the loop, and needs no API server, no fork and no thread.
class Killer {
 public:
  explicit Killer(const config::Settings& settings);

  // False with the local client, and under a root that is not the live host's.
  [[nodiscard]] bool able() const { return able_; }
  // Reads the signal once more, and calls the kill off if it has recovered or cannot be read.
  Result<KillOutcome> kill(const policy::Action& action, const sampling::Cgroups& cgroups);

  // Goes through an imagined emergency, up to a kill that has no cgroup to hit. Memory is locked
  // as it is first touched, and in a real one there is none to page this code in.
  policy::Action rehearse();

 private:
  std::string why_call_off(const policy::Shortage& shortage);

  probes::HostLayout host_;
  bool able_;
  probes::MemoryProbe memory_;
  probes::PidProbe pids_;
};

}  // namespace barostat::daemon
