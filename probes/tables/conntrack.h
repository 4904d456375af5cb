#pragma once

#include <map>
#include <string>

#include "agent/base/units.h"

namespace barostat::probes {

// How many of a sample of the tracked connections each address has opened. Empty where the kernel
// does not list them.
std::map<std::string, Amount> sample_connection_sources(const std::string& root);

}  // namespace barostat::probes
