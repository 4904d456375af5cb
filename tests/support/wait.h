#pragma once

#include <functional>

#include "agent/base/units.h"

namespace barostat::testing {

// Whether `condition` came true before the deadline.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, Duration deadline = 60s);
// Whether `condition` was true at every look for the whole time.
[[nodiscard]] bool holds_for(const std::function<bool()>& condition, Duration time);

// Skips the running test, loudly. Under CI=true it fails the test instead. Return after it.
void skip_or_fail(const std::string& what_is_missing);

}  // namespace barostat::testing
