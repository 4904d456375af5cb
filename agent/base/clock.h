#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/base/units.h"

namespace barostat {

Instant monotonic_now();
// Names the boot from which that clock counts. Empty if the kernel does not say.
std::string boot_id();
WallTime wall_now();

// At most `period`. Threads that wait for the same beat wake a sleeping CPU once, not once each.
Duration until_next_beat(Instant now, Duration period);

// RFC 3339 in UTC, to the second, as Kubernetes writes it.
std::string format_timestamp(WallTime time);
std::optional<WallTime> parse_timestamp(std::string_view text);

}  // namespace barostat
