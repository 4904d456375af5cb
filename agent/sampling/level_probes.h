// Which probe reads which signal.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/model/readings.h"
#include "probes/host_layout.h"

namespace barostat::sampling {

struct LevelProbe {
  std::vector<Signal> signals;
  // A probe that may wait on a disk has a thread, of this name. One that reads only /proc and /sys
  // has none, and is read at every sample.
  const char* thread = nullptr;
  // To name until it has answered.
  std::function<std::string(const probes::HostLayout&)> source;
  // Fills in its own signals, but for the time.
  std::function<void(const probes::HostLayout&, PerSignal<SignalReading>&)> read;
};

// For all signals of the level rule but memory.available, whose reading depends on its thresholds.
std::vector<LevelProbe> make_level_probes(const std::string& host_root);

}  // namespace barostat::sampling
