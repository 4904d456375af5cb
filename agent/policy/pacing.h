#pragma once

#include "agent/policy/verdict.h"

namespace barostat::policy {

// How long until memory and PIDs are to be sampled again: sooner as the headroom shrinks.
Duration next_sample_delay(const Pressure& pressure);

}  // namespace barostat::policy
