#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "agent/base/text.h"
#include "agent/config/discovery/command_line.h"
#include "agent/config/discovery/toml.h"
#include "agent/config/ini.h"
#include "agent/config/threshold_layer.h"
#include "agent/config/values.h"
#include "agent/model/quantity.h"

namespace barostat::config {
namespace {

TEST(Quantity, ReadsEveryForm) {
  const std::vector<std::pair<const char*, std::int64_t>> cases{
      {"0", 0},
      {"+7", 7},
      {"007", 7},
      {"1.", 1},
      {".5", 1},
      {"-1.5", -2},
      {"1.G", 1000000000},
      {"1n", 1},
      {"1500m", 2},
      {"2000000u", 2},
      {"1k", 1000},
      {"100M", 100000000},
      {"100Mi", 104857600},
      {"1.5Gi", 1610612736},
      {"0.1Ki", 103},
      {"1E", 1000000000000000000},
      {"1E3", 1000},
      {"129e+6", 129000000},
      {"15e-1", 2},
      {"Mi", 0},
      {"7Ei", 8070450532247928832},
      {"8Ei", INT64_MAX},
      {"12E", INT64_MAX},
      {"9223372036854775806.1", INT64_MAX},
      {"1e9999999999", INT64_MAX},
      {"1e-9999999999", 1},
      {"0e99", 0}};
  for (const auto& [text, units] : cases)
    EXPECT_EQ(parse_quantity(text).or_throw().units, units) << text;
  EXPECT_EQ(parse_quantity("0.25").or_throw().thousandths, 250);
  EXPECT_EQ(parse_quantity("100u").or_throw().thousandths, 1);
}

TEST(Quantity, NamesTheRemedy) {
  const std::vector<std::pair<const char*, const char*>> cases{{"100MB", "write 100M or 100Mi"},
                                                               {"1K", "write 1k or 1Ki"},
                                                               {"1.5 gb", "write 1.5G or 1.5Gi"},
                                                               {"100MiB", "write 100Mi"},
                                                               {"100mi", "write 100Mi"},
                                                               {"5 ", "write 5"},
                                                               {"", "1.5Gi"},
                                                               {" 5", "1.5Gi"},
                                                               {"1,5Gi", "1.5Gi"},
                                                               {"1e", "1E or 1Ei"},
                                                               {"1e1.5", "1.5Gi"},
                                                               {"--1", "1.5Gi"}};
  for (const auto& [text, remedy] : cases) {
    const auto parsed = parse_quantity(text);
    ASSERT_FALSE(parsed) << text;
    EXPECT_TRUE(parsed.error().message.ends_with(remedy)) << parsed.error().message;
  }
}

TEST(Quantity, AgreesWithIntegerArithmetic) {
  const std::vector<std::pair<const char*, std::int64_t>> suffixes{
      {"", 1}, {"k", 1000}, {"M", 1000000}, {"e5", 100000}, {"Ki", 1 << 10}, {"Gi", 1 << 30}};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    const auto thousandths = static_cast<std::int64_t>(random() % 1000000000);
    const auto& [suffix, factor] = suffixes[random() % suffixes.size()];
    const auto text = fmt::format("{}.{:03}{}", thousandths / 1000, thousandths % 1000, suffix);
    const Quantity quantity = parse_quantity(text).or_throw();
    ASSERT_EQ(quantity.thousandths, thousandths * factor) << text;
    ASSERT_EQ(quantity.units, (thousandths * factor + 999) / 1000) << text;
  }
}

TEST(ThresholdGrammar, MeansWhatTheKubeletMeans) {
  const auto on_1000_gi = [](const char* text) {
    const auto value = parse_threshold_value(text).or_throw();
    return value ? resolve(*value, amount_of(gibibytes(1000))).count() : -1;
  };
  EXPECT_EQ(on_1000_gi("10%"), 107374184000);  // in float32, a little over a tenth
  EXPECT_EQ(on_1000_gi("10%%"), 107374184000);
  EXPECT_EQ(on_1000_gi("0%"), -1);
  EXPECT_EQ(on_1000_gi("100%"), -1);
  EXPECT_EQ(on_1000_gi("0.0%"), 0);
  EXPECT_EQ(on_1000_gi("100.0%"), gibibytes(1000).count());
  for (const char* bad : {"0", "0Mi", "-1", "", "101%", "-1%", "%", "NaN%", "1e99%", "5 %"}) {
    EXPECT_FALSE(parse_threshold_value(bad)) << bad;
  }
  for (const char* good : {"0", "0Mi", "150%"}) EXPECT_TRUE(parse_minimum_reclaim(good)) << good;
  for (const char* bad : {"0%", "-1"}) EXPECT_FALSE(parse_minimum_reclaim(bad)) << bad;
}

TEST(ThresholdGrammar, BoundsTheDefaultForMemory) {
  const ThresholdValue value = default_thresholds()[Signal::MemoryAvailable].hard.value().value;
  EXPECT_EQ(resolve(value, amount_of(gibibytes(1))), amount_of(mebibytes(100)));
  EXPECT_EQ(resolve(value, amount_of(gibibytes(10))).count() >> 20, 512);
  EXPECT_EQ(resolve(value, amount_of(gibibytes(64))), amount_of(gibibytes(1)));
}

TEST(ConfigValues, ReadsDurationsAsGoDoes) {
  const std::vector<std::pair<const char*, Duration>> cases{
      {"0", 0s}, {"1m30s", 90s}, {"1.5h", 90min}, {".5s", 500ms}, {"+2ms", 2ms}, {"3µs", 3us}};
  for (const auto& [text, expected] : cases)
    EXPECT_EQ(parse_duration(text).or_throw(), expected) << text;
  for (const char* bad : {"", "30", "-1s", "1d", "s", "1m 30s", "1.2.3s", "1m30", "9999999h"}) {
    EXPECT_FALSE(parse_duration(bad)) << bad;
  }
  std::mt19937 random(2);
  for (int round = 0; round < 1000; ++round) {
    const Duration duration = std::chrono::seconds(random() % 100000);
    ASSERT_EQ(parse_duration(format_duration(duration)).or_throw(), duration);
  }
}

TEST(ConfigValues, ChecksListenAddresses) {
  for (const char* good : {":9746", "0.0.0.0:1", "[::]:9746", "[fe80::1]:65535", "localhost:80"}) {
    EXPECT_TRUE(check_listen_address(good)) << good;
  }
  for (const char* bad : {"", "9746", "host:", ":65536", ":-1", "::1:80", "[x]:80", "1.2.3:80",
                          "300.0.0.1:80", "http://a:80", ":80s", ":80,81"}) {
    EXPECT_FALSE(check_listen_address(bad)) << bad;
  }
}

TEST(Ini, ReadsEverySpellingOfALineAlike) {
  std::mt19937 random(3);
  const auto any = [&](std::vector<std::string> choices) {
    return choices[random() % choices.size()];
  };
  for (int round = 0; round < 2000; ++round) {
    const std::string value = any({"a<1Mi,b<5%", "/a#b;c", "k=v:E", "two words"});
    const std::string quote = any({"", "'", "\""});
    const std::string end = any({"\n", "\r\n"});
    const std::string text =
        join({any({"", "\xef\xbb\xbf"}), any({"", "# x = 'y", "; z", "[barostat]"}), end,
              any({"", " \t"}), "key", any({"=", " = ", "\t=  ", "=\u00a0"}), quote, value, quote,
              any({"", "  ", " # it's = so", "\t; \"x"}), any({"", end})},
             "");
    const auto lines = parse_ini(text, "f").or_throw();
    ASSERT_EQ(lines.size(), 1U) << text;
    ASSERT_EQ(lines[0].place(), "f:2: key") << text;
    ASSERT_EQ(lines[0].value, value) << text;
  }
}

TEST(ConfigParsers, AnswerNoiseWithOneCleanLine) {
  const std::string alphabet = "019.eE+-%iMKs<=,\"'#[]${}\\ \n\x1b\xff";
  std::mt19937 random(4);
  for (int round = 0; round < 5000; ++round) {
    std::string text(random() % 12, ' ');
    for (char& c : text) c = alphabet[random() % alphabet.size()];
    const auto expect_clean = [&](const auto& result) {
      if (result) return;
      EXPECT_EQ(result.error().message.find_first_of("\n\x1b\xff"), std::string::npos) << text;
    };
    expect_clean(parse_threshold_value(text));
    expect_clean(parse_duration(text));
    expect_clean(split_signal_entries(SignalMap::Hard, text));
    expect_clean(parse_ini(text, "f"));
    ASSERT_LE(join(split_shell_words(expand_variables(text, {})), "").size(), text.size());
  }
}

TEST(Toml, RefusesDeepNesting) {
  std::string dotted;
  for (int i = 0; i < 200000; ++i) dotted += "a.";
  EXPECT_FALSE(parse_toml(dotted + "a = 1", "f"));
  EXPECT_FALSE(parse_toml("a = " + std::string(101, '[') + std::string(101, ']'), "f"));
  EXPECT_EQ(parse_toml("a.b = '" + dotted + "'", "f").or_throw()["a"]["b"].text(), dotted);
}

}  // namespace
}  // namespace barostat::config
