#pragma once

#include "agent/base/json.h"
#include "agent/config/settings.h"
#include "agent/daemon/marks/node_reconciler.h"
#include "agent/daemon/sampler.h"
#include "agent/policy/verdict.h"

namespace barostat::daemon {

inline constexpr std::string_view kStallSignal = "memory.stall";
inline constexpr std::string_view kCniSignal = "cni.ready";

// {"signals": [...], "conditions": {...}}, as `check` and `status` print it.
Json pressure_report(const config::Settings& settings, const HostSample& sample,
                     const policy::Pressure& pressure);
Json taint_report(const MarksReport& marks);

}  // namespace barostat::daemon
