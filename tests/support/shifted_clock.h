#pragma once

#include <fmt/core.h>

#include <chrono>

#include "tests/support/process.h"

namespace barostat::testing {

// Goes in front of a command, whose monotonic clock is then that far ahead. It keeps its PID.
inline Arguments with_clock_ahead(std::chrono::seconds ahead) {
  // Before Linux 6.2, an exec alone does not enter the new namespace.
  return {"unshare", "--time", fmt::format("--monotonic={}", ahead.count()), "nsenter",
          "--time=/proc/self/ns/time_for_children"};
}

}  // namespace barostat::testing
