#include "tests/support/wait.h"

#include <gtest/gtest.h>

#include <cstdio>
#include <thread>

#include "agent/base/clock.h"

namespace barostat::testing {

bool eventually(const std::function<bool()>& condition, Duration deadline) {
  const Instant end = monotonic_now() + deadline;
  for (Duration pause = 2ms; !condition(); pause = std::min<Duration>(pause * 2, 50ms)) {
    if (monotonic_now() > end) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

bool holds_for(const std::function<bool()>& condition, Duration time) {
  return !eventually([&] { return !condition(); }, time);
}

void skip_or_fail(const std::string& what_is_missing) {
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string_view(ci) == "true") {
    FAIL() << "CI may skip nothing, but this is missing: " << what_is_missing;
  }
  std::fprintf(stderr, "*** SKIPPED, for lack of %s ***\n", what_is_missing.c_str());
  GTEST_SKIP() << what_is_missing;
}

}  // namespace barostat::testing
