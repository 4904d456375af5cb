#pragma once

#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/policy/eviction/history.h"

namespace barostat::store {

// Adds a line of the history file that 0.2.0 wrote. It has no time after `latest`.
Result<Done> read_history_of_format_1(const Json& line, Instant latest,
                                      policy::Histories& histories);

}  // namespace barostat::store
