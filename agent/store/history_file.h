// The histories in the runtime folder, so that a restart or an upgrade changes no verdict.
#pragma once

#include <string>

#include "agent/base/result.h"
#include "agent/policy/eviction/history.h"

namespace barostat::store {

// Both take the `--host-root` that was measured. Times are on the monotonic clock, so a file from
// another boot is refused, like one of another host or format. ENOENT if there is none.
Result<policy::Histories> read_histories(const std::string& runtime_dir, const std::string& root);
Result<Done> write_histories(const std::string& runtime_dir, const std::string& root,
                             policy::Histories histories);

}  // namespace barostat::store
