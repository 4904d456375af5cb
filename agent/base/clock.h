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

// RFC 3339 in UTC, to the second, as Kubernetes writes it.
std::string format_timestamp(WallTime time);
std::optional<WallTime> parse_timestamp(std::string_view text);

}  // namespace barostat
