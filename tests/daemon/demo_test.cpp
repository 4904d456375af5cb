#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "agent/base/text.h"
#include "tests/support/process.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class Demo : public ::testing::Test {
 protected:
  [[nodiscard]] Process start(const std::string& program = built_path("barostat")) const {
    return Process({source_path("demo/run")}, "",
                   {"BAROSTAT_PROGRAM=" + program, "TMPDIR=" + scratch_.path()});
  }
  [[nodiscard]] bool left_nothing() const { return std::filesystem::is_empty(scratch_.path()); }

  // Without the script's narration, and on one line, so that wrapping does not matter.
  static std::string barostats_words(const std::string& output) {
    std::string words;
    for (const std::string_view line : split(output, '\n')) {
      if (line.starts_with('#')) continue;
      for (const std::string_view word : split_words(line)) words.append(word).append(" ");
    }
    return words;
  }

  TempDir scratch_;
};

TEST_F(Demo, NamesTheLeakTaintsEvictsItAloneAndLifts) {
  Process demo = start();
  ASSERT_EQ(demo.wait(), 0) << demo.out() << demo.err();
  SCOPED_TRACE(demo.out());
  const std::string words = barostats_words(demo.out());
  std::size_t at = 0;
  for (const char* step :
       {"memory.available is 360Mi, and its threshold 300Mi",
        "HISTORY shop/web 460Mi",  // top's first row
        "added taint node.kubernetes.io/memory-pressure:NoSchedule", "evicted pod shop/web",
        "Chosen because it grew", "removed taint node.kubernetes.io/memory-pressure:NoSchedule"}) {
    at = words.find(step, at);
    ASSERT_NE(at, std::string::npos) << step;
  }
  const std::string pods_left = words.substr(at);
  EXPECT_NE(pods_left.find("shop/batch BestEffort"), std::string::npos);
  EXPECT_NE(pods_left.find("shop/db Burstable"), std::string::npos);
  EXPECT_EQ(pods_left.find("shop/web"), std::string::npos);
  EXPECT_EQ(demo.err(), "");
  EXPECT_TRUE(left_nothing());
}

TEST_F(Demo, CleansUpWhenItIsStopped) {
  Process demo = start();
  ASSERT_TRUE(eventually([&] { return demo.out().find("starts to leak") != std::string::npos; }))
      << demo.err();
  demo.signal(SIGTERM);
  EXPECT_EQ(demo.wait(), 128 + SIGTERM);
  EXPECT_TRUE(left_nothing());
}

TEST_F(Demo, SaysWhichStepDidNotCome) {
  Process demo = start("/bin/false");
  EXPECT_EQ(demo.wait(), 1);
  EXPECT_NE(demo.err().find("barostat ended while waiting for"), std::string::npos) << demo.err();
  EXPECT_TRUE(left_nothing());
}

}  // namespace
}  // namespace barostat::testing
