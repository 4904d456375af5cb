#include <gtest/gtest.h>

#include "agent/base/clock.h"
#include "agent/base/table.h"
#include "agent/base/text.h"

namespace barostat {
namespace {

TEST(Text, PrintableEscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\nb\x1b[2J\xc2\x9b\xff é"), "a\\nb\\x1b[2J\\xc2\\x9b\\xff é");
}

TEST(Text, PrintableEscapesWhatCannotBeSeen) {
  EXPECT_EQ(
      printable("\u202e\u202c\u2066\u2069\u061c\u200b\u00ad\u2028\ufeff\U000e0041 \u05d0\u65e5"),
      "\\u202e\\u202c\\u2066\\u2069\\u061c\\u200b\\u00ad\\u2028\\ufeff\\U000e0041 \u05d0\u65e5");
  // An overlong escape character, and a surrogate.
  EXPECT_EQ(printable("\xe0\x80\x9b\xed\xa0\x80"), "\\xe0\\x80\\x9b\\xed\\xa0\\x80");
}

TEST(Text, AmountsAndDurationsAreShort) {
  EXPECT_EQ(format_bytes(Bytes(512)), "512");
  EXPECT_EQ(format_bytes(mebibytes(100)), "100Mi");
  EXPECT_EQ(format_bytes(mebibytes(1536)), "1.5Gi");
  EXPECT_EQ(format_bytes(Bytes(INT64_MAX)), "8Ei");
  EXPECT_EQ(format_duration(250ms), "250ms");
  EXPECT_EQ(format_duration(0s), "0s");
  EXPECT_EQ(format_duration(3690s), "1h1m30s");
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  EXPECT_EQ(closest_match("Noexecute", {"NoSchedule", "NoExecute"}), "NoExecute");
  EXPECT_EQ(closest_match("banana", {"NoSchedule", "NoExecute"}), std::nullopt);
}

TEST(Text, TablesAlignByCharacters) {
  EXPECT_EQ(format_table({{"A", "B"}, {"éé", "x\n"}, {"c", ""}}), "A   B\néé  x\\n\nc\n");
}

TEST(Clock, TimestampsAreRfc3339) {
  const WallTime time(1700000000s);
  EXPECT_EQ(format_timestamp(time), "2023-11-14T22:13:20Z");
  EXPECT_EQ(parse_timestamp("2023-11-14T22:13:20Z"), time);
  EXPECT_EQ(parse_timestamp("2023-11-14T23:13:20.5+01:00"), time);
  EXPECT_EQ(parse_timestamp("2023-11-14"), std::nullopt);
}

TEST(Clock, ThreadsThatStartApartMeetOnTheBeat) {
  EXPECT_EQ(until_next_beat(Instant(10s + 300ms), 2s), 1700ms);
  EXPECT_EQ(until_next_beat(Instant(11s + 900ms), 2s), 100ms);
  EXPECT_EQ(until_next_beat(Instant(12s), 2s), 2s);
}

TEST(Units, ArithmeticSaturates) {
  EXPECT_EQ((Bytes(INT64_MAX) * 2).count(), INT64_MAX);
  EXPECT_EQ((Bytes(INT64_MAX) + Bytes(1)).count(), INT64_MAX);
  EXPECT_EQ((Bytes(INT64_MIN) - Bytes(1)).count(), INT64_MIN);
}

}  // namespace
}  // namespace barostat
