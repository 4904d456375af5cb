#pragma once

#include "agent/base/json.h"
#include "agent/config/settings.h"
#include "agent/policy/verdict.h"
#include "agent/sampling/sampler.h"

namespace barostat::sampling {

// {"signals": [...], "conditions": {...}}, as `check` and `status` print it.
Json pressure_report(const config::Settings& settings, const HostSample& sample,
                     const policy::Pressure& pressure);

}  // namespace barostat::sampling
