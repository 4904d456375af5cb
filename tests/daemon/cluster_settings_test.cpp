// The cluster's settings, with the local client.
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class LocalClusterSettings : public ::testing::Test {
 protected:
  std::string put(const std::string& text) const {
    return local_.write(
        "configmap.yaml",
        to_yaml_text(Json::object({{"kind", "ConfigMap"},
                                   {"metadata", Json::object({{"name", "barostat"}})},
                                   {"data", Json::object({{"a.conf", text}})}})));
  }
  void start(const Arguments& flags = {}) {
    daemon_.emplace(host_, Arguments{"--client", "local", "--local-dir", local_.path(),
                                     "--state-dir", state_.path()} +
                               flags);
  }
  [[nodiscard]] bool mode_becomes(const std::string& mode) const {
    return eventually([&] { return daemon_->status()["mode"].text() == mode; });
  }
  [[nodiscard]] bool keeps(const std::string& text) const {
    const auto copy = read_file(state_.path("cluster-settings.json"), mebibytes(1));
    return copy && copy->find(text) != std::string::npos;
  }

  FakeHost host_;
  TempDir local_;
  TempDir state_;
  std::optional<RunningDaemon> daemon_;
};

TEST_F(LocalClusterSettings,
       ATypoLeavesTheLastGoodOnesAcrossARestartAndTheirEndRestoresTheDefaults) {
  put("mode = taint");
  start();
  ASSERT_TRUE(mode_becomes("taint"));
  EXPECT_NE(run_barostat({"status", "--runtime-dir", daemon_->runtime_dir()})
                .out.find("cluster kube-system/barostat/a.conf:1"),
            std::string::npos);
  ASSERT_TRUE(eventually([&] { return keeps("taint"); }));

  put("mode = observe\nmdoe = evict");
  for (int run = 0; run < 2; ++run) {
    ASSERT_TRUE(eventually([&] {
      return daemon_->status()["settingsRefused"].text().find("did you mean mode") !=
             std::string::npos;
    }));
    EXPECT_EQ(daemon_->status()["mode"].text(), "taint");
    daemon_->restart(SIGKILL);
  }
  std::filesystem::remove(local_.path("configmap.yaml"));
  EXPECT_TRUE(mode_becomes("evict"));
  EXPECT_TRUE(eventually(
      [&] { return daemon_->status()["settingsRefused"].is_null() && !keeps("taint"); }));
}

TEST_F(LocalClusterSettings, ATypoChangesNothingOnANodeThatHasGoneWithout) {
  start();
  ASSERT_TRUE(eventually([&] { return keeps("files"); }));
  put("mode: taint");
  for (int run = 0; run < 2; ++run) {
    ASSERT_TRUE(eventually([&] { return !daemon_->status()["settingsRefused"].is_null(); }));
    EXPECT_EQ(daemon_->status()["mode"].text(), "evict");
    daemon_->restart(SIGKILL);
  }
}

TEST_F(LocalClusterSettings, ANewNodeObservesUntilATypoIsMended) {
  put("mode = observe\nmdoe = evict");
  host_.set_memory_available(mebibytes(300));
  start();
  ASSERT_TRUE(eventually(
      [&] { return local_.read("node.yaml").find("settingsRefused") != std::string::npos; }));
  EXPECT_EQ(daemon_->status()["mode"].text(), "observe");
  EXPECT_FALSE(daemon_->logged("added taint"));
  put("mode = taint");
  EXPECT_TRUE(eventually([&] { return daemon_->logged("added taint"); }));
}

TEST_F(LocalClusterSettings, ACopyThatNoLongerFitsDoesNotStopTheDaemon) {
  state_.write("cluster-settings.json",
               R"({"version": 1, "files": [{"path": "a.conf", "text": "later-key = 1"}]})");
  put("mode = taint");
  start();
  EXPECT_TRUE(mode_becomes("taint"));
  EXPECT_TRUE(daemon_->logged("is left out"));
}

TEST_F(LocalClusterSettings, ANodeMayIgnoreThem) {
  put("mode = observe");
  start();
  ASSERT_TRUE(eventually([&] { return keeps("observe"); }));
  host_.set_memory_available(mebibytes(300));
  start({"--cluster-settings=false"});
  EXPECT_TRUE(eventually([&] { return daemon_->logged("added taint"); }));
}

TEST_F(LocalClusterSettings, AThresholdOnTrialSetsNoTaintThatDeletesPods) {
  const std::string taints =
      "memory-taint = barostat/out:NoExecute, barostat/mind:PreferNoSchedule\n";
  put(taints + "eviction-hard = memory.available<7Gi");
  start();
  ASSERT_TRUE(eventually([&] { return daemon_->logged("added taint barostat/mind"); }));
  EXPECT_FALSE(daemon_->logged("added taint barostat/out"));
  host_.set_memory_available(mebibytes(300));
  EXPECT_TRUE(eventually([&] { return daemon_->logged("added taint barostat/out"); }));
}

TEST_F(LocalClusterSettings, AFirstStartUnderPressureNeverTaintsWhereTheClusterSaysObserve) {
  put("mode = observe");
  host_.set_memory_available(mebibytes(300));
  start();
  ASSERT_TRUE(mode_becomes("observe"));
  ASSERT_TRUE(eventually(
      [&] { return local_.read("node.yaml").find("barostat/summary") != std::string::npos; }));
  EXPECT_FALSE(daemon_->logged("added taint"));
}

TEST_F(LocalClusterSettings, ValidateChecksEveryPoolWithNoNode) {
  const auto validate = [&](const std::string& text) {
    return run_barostat({"run", "--validate", "--config-map", put(text)});
  };
  const Outcome sound = validate("nodes = pool=db\neviction-hard = memory.available<500m");
  EXPECT_EQ(sound.status, 0);
  EXPECT_NE(sound.out.find("nodes with pool=db"), std::string::npos);
  EXPECT_NE(sound.err.find("did you mean 500Mi"), std::string::npos);
  const Outcome path = validate("nodes = pool=db\nnodefs-path = /");
  EXPECT_EQ(path.status, 2);
  EXPECT_NE(path.err.find("a.conf:2"), std::string::npos);

  const auto status_of = [](const std::string& manifests) {
    return run_barostat({"run", "--validate", "--config-map", "-"}, manifests).status;
  };
  const std::string head = "{kind: ConfigMap, metadata: {name: barostat}, ";
  const std::string good = head + "data: {a.conf: mode = taint}}";
  EXPECT_EQ(status_of("{kind: List, items: [" + good + "]}"), 0);
  EXPECT_EQ(status_of(good + "\n---\n" + good), 2);
  for (const char* rest : {"Data: {a.conf: ''}}", "data: {mode: taint}}",
                           "data: {a.conf: '', a.conf: ''}}", "metadata: {name: other}}"})
    EXPECT_EQ(status_of(head + rest), 2) << rest;
}

}  // namespace
}  // namespace barostat::testing
