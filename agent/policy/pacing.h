#pragma once

#include "agent/policy/eviction/history.h"
#include "agent/policy/eviction/signal_monitor.h"

namespace barostat::policy {

// How long until memory and PIDs are to be sampled again: sooner as the headroom shrinks.
Duration next_sample_delay(const Pressure& pressure);
// For how long samples may leave out a level of memory that is `room` above its threshold.
Duration time_to_spare(Amount room);

// Since its last measurement, a disk has fallen fast enough that a pod may have to go ahead of T.
bool nears_threshold(const SignalMonitor& monitor, const History& history, Instant now);

// Whether the consumers of a signal are to be measured now. `expectant` is set while a victim or a
// cause is due to go. Only an emergency cuts `rest` short.
bool measurement_is_due(const SignalMonitor& monitor, const History& history, bool expectant,
                        Duration rest, Instant now);

}  // namespace barostat::policy
