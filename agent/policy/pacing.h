#pragma once

#include "agent/policy/eviction/history.h"
#include "agent/policy/eviction/signal_monitor.h"

namespace barostat::policy {

// How long until memory and PIDs are to be sampled again: sooner as the headroom shrinks.
Duration next_sample_delay(const Pressure& pressure);

// Whether the consumers of a signal are to be measured now. `expectant` is set while a victim or a
// cause is due to go. Only an emergency cuts `rest` short.
bool measurement_is_due(const SignalMonitor& monitor, const History& history, bool expectant,
                        Duration rest, Instant now);

}  // namespace barostat::policy
