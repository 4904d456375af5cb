#pragma once

#include <string>

#include "agent/base/units.h"

namespace barostat::probes {

// Whether looking up `path` would hang, as on a dead NFS mount. A path that is missing does not.
// For start-up and reloads, which have no thread of their own to lose: the look-up runs on a new
// one. While that is stuck, every path below the same folder gets its answer at once.
bool is_on_dead_mount(const std::string& path, Duration patience = 2s);

}  // namespace barostat::probes
