#include <gtest/gtest.h>

#include "agent/config/cluster_files.h"
#include "agent/config/load.h"
#include "tests/support/fake_host.h"

namespace barostat::config {
namespace {

TEST(SelectorText, ChoosesAsKubectlDoes) {
  const Labels labels{{"pool", "edge"}, {"example.com/cores", "8"}, {"ssd", ""}, {"in", "in"}};
  for (const char* text :
       {"pool=edge", " pool == edge ", "pool!=db", "zone!=a", "pool in (db, edge)", "zone notin(a)",
        "ssd", "ssd=", "!gpu", "example.com/cores>4,example.com/cores<9", "in in (in)"}) {
    EXPECT_TRUE(matches(parse_selector(text).or_throw(), labels)) << text;
  }
  for (const char* text : {"pool=Edge", "pool=edge,gpu", "!ssd", "pool notin (edge)", "pool>1"})
    EXPECT_FALSE(matches(parse_selector(text).or_throw(), labels)) << text;
  for (const char* text : {"", ",", "a,", "=a", "pool: edge", "pool edge", "a in b", "a in (b",
                           "a>b", "a=b=c", "!a=b", "a='b'"})
    EXPECT_FALSE(parse_selector(text)) << text;
}

class ClusterSettings : public ::testing::Test {
 protected:
  [[nodiscard]] Settings under(const Json& data, const std::string& file = "",
                               FlagValues flags = {}) const {
    flags["host-root"] = {host_.path()};
    flags["config"] = {host_.write("own.conf", file)};
    const auto files = cluster_files_in(Json::object({{"data", data}})).or_throw();
    return with_cluster_texts(flags, load_settings(flags),
                              files_for_node(files, {{"pool", "edge"}}));
  }
  [[nodiscard]] Settings under_text(const std::string& text, const std::string& file = "",
                                    FlagValues flags = {}) const {
    return under(Json::object({{"a.conf", text}}), file, std::move(flags));
  }
  [[nodiscard]] std::string refusal_of(const std::string& text) const {
    try {
      std::ignore = under_text(text);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }
  static Threshold memory_of(const Settings& settings) {
    return settings.pressure.thresholds[Signal::MemoryAvailable].hard.value();
  }

  testing::FakeHost host_;
};

TEST_F(ClusterSettings, KeysAreReadInOrderAndOnlyForTheirNodes) {
  const Settings settings =
      under(Json::object({{"20.conf", "nodes = pool=edge\neviction-hard = memory.available<2Gi"},
                          {"10.conf", "eviction-hard = memory.available<1Gi, pid.available<9"},
                          {"30.conf", "nodes = pool=db\nno-such-key = 1"},
                          {"README", "mode = observe"}}));
  EXPECT_EQ(memory_of(settings).value.at_least, amount_of(gibibytes(2)));
  EXPECT_EQ(settings.mode, Mode::Evict);
  ASSERT_GE(settings.given.size(), 2U);
  EXPECT_EQ(settings.given[0].value, "pid.available<9");
  EXPECT_EQ(settings.given[1], (GivenSetting{"eviction-hard", "memory.available<2Gi",
                                             Origin::Cluster, "kube-system/barostat/20.conf:2"}));
}

TEST_F(ClusterSettings, FlagsWinOverFilesAndThoseOverTheClusterButTheLowerModeWins) {
  const std::string line = "eviction-hard = memory.available<1Gi\n";
  EXPECT_EQ(memory_of(under_text(line)).origin, Origin::Cluster);
  EXPECT_EQ(memory_of(under_text(line, line)).origin, Origin::ConfigFile);
  EXPECT_EQ(memory_of(under_text(line, line, {{"eviction-hard", {"memory.available<1Gi"}}})).origin,
            Origin::Flag);
  EXPECT_EQ(under_text("mode = taint", "", {{"mode", {"evict"}}}).mode, Mode::Taint);
  EXPECT_EQ(under_text("mode = evict", "mode = observe").mode, Mode::Observe);
}

TEST_F(ClusterSettings, WhatIsWrongIsRefusedWithItsPlace) {
  for (const char* line : {"kubeconfig = /x", "host-root = /", "state-dir = /etc",
                           "metrics-address = :1", "client = local", "node-name = a", "context = a",
                           "cluster-settings = false", "cni-bin-dir = /x"}) {
    EXPECT_NE(refusal_of(line).find("only keys about decisions"), std::string::npos) << line;
  }
  for (const char* line :
       {"eviction-hrd = a", "nodes =", "nodes = a b", "node = pool=edge", "nodes = a\nnodes = b",
        "eviction-soft = memory.available<1Gi", "memory-taint = other/key:NoSchedule"}) {
    EXPECT_TRUE(refusal_of(line).starts_with("kube-system/barostat/a.conf:")) << line;
  }
  EXPECT_NE(refusal_of("node = a").find("did you mean nodes"), std::string::npos);
  EXPECT_FALSE(cluster_files_in(Json::object({{"data", Json::object({{"mode", "observe"}})}})));
  EXPECT_NE(refusal_of(std::string(200'000, '#')).find("128Ki"), std::string::npos);
}

}  // namespace
}  // namespace barostat::config
