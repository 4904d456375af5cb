#pragma once

#include <string>
#include <vector>

#include "agent/base/units.h"

namespace barostat::probes {

struct HostProcess {
  std::string name;
  std::int64_t pid = 0;
  Bytes memory;  // anonymous and shared
  Amount threads;
};

// The processes that are in no pod, less any that end meanwhile. Reads all of /proc, so keep it off
// the loop.
std::vector<HostProcess> list_host_processes(const std::string& root);

}  // namespace barostat::probes
