#include "agent/policy/node/condition_message.h"

#include <gtest/gtest.h>

namespace barostat::policy {
namespace {

TEST(ConditionMessages, EveryMixOfNotesComesBack) {
  for (int notes = 0; notes < 16; ++notes) {
    ConditionMessage message{"x is 1 [or so]: low", (notes & 1) != 0, (notes & 2) != 0};
    if ((notes & 4) != 0) message.held_at = "2026-01-02T03:04:05Z";
    if ((notes & 8) != 0) message.displaced = {"RouteCreated", "a: b [before: c: d]"};
    EXPECT_EQ(decode_message(encode_message(message)), message) << encode_message(message);
  }
}

TEST(ConditionMessages, HaveTheWordsOfTheFirstRelease) {
  const std::string soft = "memory.available is 150Mi, under the soft threshold of 200Mi";
  const std::vector<std::pair<std::string, ConditionMessage>> cases{
      {soft + "; the soft grace period is over [own taint keys]", {soft, true, true}},
      {soft + " [held; the kubelet saw no pressure at 2026-01-02T03:04:05Z]",
       {.finding = soft, .held_at = "2026-01-02T03:04:05Z"}},
      {"no CNI config [before: FlannelIsUp: Flannel is running on this node]",
       {.finding = "no CNI config",
        .displaced = DisplacedCondition{"FlannelIsUp", "Flannel is running on this node"}}},
      {"cut short [before: Fla", {"cut short [before: Fla"}},
      {"", {}}};
  for (const auto& [text, message] : cases) {
    EXPECT_EQ(decode_message(text), message) << text;
    EXPECT_EQ(encode_message(message), text);
  }
}

TEST(ConditionMessages, FindingsTellTheirThresholdAndWhatWasDisproved) {
  Crossing crossing{Signal::PidAvailable, Amount(120), Amount(100), true, Amount(50)};
  EXPECT_EQ(crossing_finding(crossing),
            "pid.available is 120, under the hard threshold of 100 plus the minimum reclaim of 50");
  EXPECT_TRUE(is_hard_crossing(crossing_finding(crossing)));
  crossing.hard = false;
  EXPECT_FALSE(is_hard_crossing(crossing_finding(crossing)));

  EXPECT_EQ(disproved_by(misread_finding("shop/web", {}, "no config, though a folder")),
            "no config, though a folder");
  EXPECT_EQ(disproved_by(crossing_finding(crossing)), "");
}

}  // namespace
}  // namespace barostat::policy
