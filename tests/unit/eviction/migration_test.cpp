#include <gtest/gtest.h>

#include "agent/policy/eviction/rate_limiter.h"

namespace barostat::policy {
namespace {

TEST(AMigratingPod, IsLeavingForTenMinutesAboveTheFloorAndIsThenPassedOver) {
  const Pod pod{.ref = {"default", "vm", "uid"}};
  const Instant asked_at(1h);
  RateLimiter limiter;
  limiter.answered(pod, 30s, Answer::Migrating, asked_at);
  EXPECT_EQ(limiter.fate_of(pod, {}, asked_at + 9min), Fate::Leaving);
  EXPECT_EQ(limiter.fate_of(pod, {.emergency = Emergency::NearlyOut}, asked_at + 1s),
            Fate::Refused);
  EXPECT_EQ(limiter.fate_of(pod, {}, asked_at + 11min), Fate::Refused);
  EXPECT_FALSE(limiter.may_send(pod, asked_at + 29min));
  EXPECT_TRUE(limiter.may_send(pod, asked_at + 31min));
}

}  // namespace
}  // namespace barostat::policy
