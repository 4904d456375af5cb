#include "agent/base/back_off.h"

#include <gtest/gtest.h>

namespace barostat {
namespace {

TEST(BackOffs, DoubleUpToTheLongestAndStartAfresh) {
  EXPECT_EQ(back_off_after(0, 1s, 5s), 0s);
  EXPECT_EQ(back_off_after(1'000'000, 1s, 5s), 5s);

  const Instant now(1h);
  BackOff back_off(1s, 5s);
  for (const Duration wait : {1s, 2s, 4s, 5s, 5s}) {
    back_off.delay(now);
    EXPECT_EQ(back_off.not_before(), now + wait);
  }
  back_off.delay(now, 1min);
  EXPECT_EQ(back_off.not_before(), now + 1min);
  back_off.reset();
  back_off.delay(now);
  EXPECT_EQ(back_off.not_before(), now + 1s);
}

}  // namespace
}  // namespace barostat
