#pragma once

#include "agent/base/json.h"
#include "agent/policy/forecast/consumers.h"

namespace barostat::daemon {

Json consumer_json(const policy::Consumer& consumer);
// What `barostat top -o json` prints.
Json top_report(Signal signal, const policy::SignalVerdict& verdict,
                const policy::Forecast& forecast, const policy::Consumers& consumers);

}  // namespace barostat::daemon
