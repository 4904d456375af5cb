#pragma once

#include <optional>
#include <string>

#include "agent/base/json.h"
#include "agent/base/reading.h"
#include "probes/host_layout.h"

namespace barostat::probes {

// What host-local is told when a pod starts.
struct HostLocalConfig {
  std::string network_name;
  Json ipam;
  std::string subnet_file;  // flannel's, which then gives the ranges

  bool operator==(const HostLocalConfig&) const = default;
};

struct CniSample {
  bool ready = false;
  std::string reason;   // when not ready: CNIConfigMissing, CNIConfigInvalid, CNIPluginMissing ...
  std::string message;  // names the file
  WallTime changed_at{};  // when not ready: the last change to a file or folder that was looked at
  std::optional<HostLocalConfig> host_local;  // when ready
};

// Reads the disk, so it may block.
Reading<CniSample> read_cni(const HostLayout& host);

}  // namespace barostat::probes
