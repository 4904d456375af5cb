#pragma once

#include <string>

#include "agent/base/reading.h"
#include "probes/host_layout.h"

namespace barostat::probes {

struct CniSample {
  bool ready = false;
  std::string reason;   // when not ready: CNIConfigMissing, CNIConfigInvalid, CNIPluginMissing ...
  std::string message;  // names the file
  WallTime changed_at{};  // when not ready: the last change to a file or folder that was looked at
};

// Reads the disk, so it may block.
Reading<CniSample> read_cni(const HostLayout& host);

}  // namespace barostat::probes
