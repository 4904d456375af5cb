// A finding is something on the node that is short, and that never taints or evicts.
#pragma once

#include <string>
#include <vector>

#include "probes/host_layout.h"

namespace barostat::sampling {

struct Finding {
  std::string resource;
  std::string message;  // what is short, how short, and who has most of it
  std::string holder;   // empty if none is known
  std::string remedy;
};

// May walk a filesystem, so keep it off the loop.
std::vector<Finding> look_for_findings(const probes::HostLayout& host);

}  // namespace barostat::sampling
