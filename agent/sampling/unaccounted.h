// Looks for what holds the memory or the PIDs that no pod and no service accounts for.
#pragma once

#include <string>
#include <vector>

#include "agent/sampling/usage_meter.h"

namespace barostat::sampling {

// A sentence each on the largest process that is in none of `measured`, and on the fullest folder
// in memory, if they are large beside `threshold`. Reads all of /proc, so keep it off the loop.
std::vector<std::string> describe_unaccounted_holders(const probes::HostLayout& host,
                                                      const Cgroups& measured, Resource resource,
                                                      Amount threshold);

}  // namespace barostat::sampling
