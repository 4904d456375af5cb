#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "agent/base/documents.h"
#include "tests/support/temp_dir.h"

namespace barostat {
namespace {

Json only_document(const std::string& text) { return parse_documents(text, "f").or_throw().at(0); }

std::string document_refusal(const std::string& text) {
  const auto parsed = parse_documents(text, "f");
  return parsed ? "accepted" : parsed.error().message;
}

TEST(Documents, ReadAlikeHoweverTheyWereSaved) {
  const Json expected = Json::object({{"a", 1}, {"b", Json::array({"x", true})}});
  for (const std::string& text : {
           std::string("a: 1\nb: [x, true]\n"),
           std::string("\xef\xbb\xbf---\r\na: 1  # one\r\nb:\r\n- 'x'\r\n- true\r\n---\r\n"),
           std::string("\xef\xbb\xbf{\r\n\t\"a\": 1,\r\n\t\"b\": [\"x\", true]}"),
           std::string("{a: 1, b: [x, true]}"),
           std::string("<<: {a: 1, b: 2}\nb: [x, true]"),
           std::string("\xff\xfe{\0a\0:\0 \0001\0,\0b\0:\0 \0[\0x\0,\0t\0r\0u\0e\0]\0}\0", 38),
       }) {
    EXPECT_EQ(to_json_text(only_document(text)), to_json_text(expected)) << text;
  }
}

// The right-hand sides are what kubectl 1.34 makes of each.
TEST(Documents, ScalarsAreThoseOfKubectl) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[yes, Y, on, Off, n, yEs, 'yes']", R"([true,true,true,false,false,"yEs","yes"])"},
      {"[~, Null, nULL]", R"([null,null,"nULL"])"},
      {"[1e+06, 1.0, 1.5, .5, +5, -.5e1]", "[1000000,1,1.5,0.5,5,-5]"},
      {"[0x1F, -0x10, 0o17, 017, 089, 0b11, 1_000, 00]", "[31,-16,15,15,89,3,1000,0]"},
      {"[0x, _1, +-1, 1e400, -inf, 2001-01-01]",
       R"(["0x","_1","+-1","1e400","-inf","2001-01-01"])"},
      {"[!!str 5, !!int '5', !other 5]", R"(["5",5,"5"])"},
      {"{a: 3, <<: [{a: 1}, {a: 2, b: 2}], '<<': 4}", R"({"a":1,"b":2,"<<":4})"},
      {"caf\xe9  # \xe9", R"("caf\ufffd")"},
      {"\u00a0a\u00a0b", R"("\u00a0a\u00a0b")"}};
  for (const auto& [yaml, json] : cases) {
    EXPECT_EQ(to_json_text(only_document("v: " + yaml)["v"]), json);
  }
}

TEST(Documents, FilesMayBeJoined) {
  const std::vector<Json> both{Json::object({{"a", 1}}), Json::object({{"b", 2}})};
  for (const char* text : {"{\"a\": 1}\n{\"b\": 2}\n", "\ufeffa: 1\n---\n\ufeffb: 2\n"}) {
    EXPECT_EQ(parse_documents(text, "f").or_throw(), both) << text;
  }
  EXPECT_TRUE(document_refusal("{\"a\": 1}\n\n{\"b\"").starts_with("f:3: not valid JSON"));
}

TEST(Documents, WhatTheFirstReleaseWroteIsRead) {
  EXPECT_EQ(to_json_text(only_document("a:\n  []\nb:\n  - {}\n  - c: ~\n    d: ?e\n"
                                       "f: \"\\x1b\\n\"\n\"y\": g:h#i\n")),
            R"({"a":[],"b":[{},{"c":null,"d":"?e"}],"f":"\u001b\n","y":"g:h#i"})");
}

TEST(Documents, ValuesKnowTheirLines) {
  EXPECT_EQ(only_document("a: 1\n\nb:\n  c: 2\n")["b"]["c"].line(), 4);
  EXPECT_EQ(only_document("{\"a\": 1,\n\"b\": 2\n}")["b"].line(), 2);
  EXPECT_EQ(only_document("a:\n\nb: 1")["a"].line(), 1);
}

TEST(Documents, ErrorsGiveTheLineAndNeverTheText) {
  const std::string json = document_refusal("{\"a\": 1,\n\"token\": \"s3cret\n");
  EXPECT_TRUE(json.starts_with("f:2: not valid JSON")) << json;
  EXPECT_EQ(json.find("s3cret"), std::string::npos);
  EXPECT_TRUE(document_refusal("a: 1\nb: c: d\n").starts_with("f:2: not valid YAML"));
  EXPECT_NE(document_refusal(","), "accepted");
}

TEST(Documents, RefusesWhatIsPastALimit) {
  for (const auto* start : {"", "a: "}) {
    for (const std::size_t depth : {200, 500000}) {
      EXPECT_NE(document_refusal(start + std::string(depth, '[') + std::string(depth, ']'))
                    .find("nesting limit"),
                std::string::npos);
    }
  }
  std::string bomb = "a0: &a0 " + std::string(1000, 'x') + "\n";
  for (int level = 1; level < 30; ++level) {
    bomb += fmt::format("k: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  }
  EXPECT_NE(document_refusal(bomb).find("aliases expand"), std::string::npos);

  const testing::TempDir folder;
  const auto large = read_documents(folder.write("f", std::string(2000, ' ')), kibibytes(1));
  ASSERT_FALSE(large);
  EXPECT_NE(large.error().message.find("limit is 1Ki"), std::string::npos);
}

TEST(Documents, SkippedKeysAreDroppedAtAnyDepth) {
  const auto parsed =
      parse_json(R"({"a": {"x": [{"b": 1}], "c": 2}, "x": 3, "d": [4]})", "f", {"x"});
  EXPECT_EQ(to_json_text(*parsed), R"({"a":{"c":2},"d":[4]})");
}

TEST(Documents, AnyTextSurvivesBothFormats) {
  const std::vector<std::string> pieces{
      "true", "no", "1",    "e", ".", ": ", "#", "\n", "\"", "'",    "\\",     " ",      "-",
      "\x1b", "é",  "null", "~", "[", "{",  "*", "&",  "\t", "\x7f", "\u2028", "\u00a0", "\ufeff"};
  std::mt19937 random(7);
  for (int round = 0; round < 1500; ++round) {
    std::string text;
    for (auto count = random() % 4; count > 0; --count) text += pieces[random() % pieces.size()];
    const Json value = Json::object({{"k", text}, {"l", Json::array({text, 5, Json::object()})}});
    ASSERT_TRUE(only_document(to_yaml_text(value)) == value) << to_yaml_text(value);
    ASSERT_TRUE(only_document(to_json_text(value)) == value) << to_json_text(value);
  }
}

}  // namespace
}  // namespace barostat
