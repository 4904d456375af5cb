#pragma once

#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "tests/support/fake_pods.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {

// The default memory threshold of the fake host is 410Mi. It begins near that: a fall from its
// usual 6Gi, which no cgroup accounts for, would rival any pod's growth.
class LocalEviction : public ::testing::Test {
 protected:
  LocalEviction() {
    host_.set_memory_available(mebibytes(800));
    add(idle_, mebibytes(900));
    add(leak_, mebibytes(100));
  }
  void add(const FakePod& pod, Bytes memory) {
    pod.set_memory(host_, memory);
    pod.set_threads(host_, 10);
    local_.write("pods/" + pod.uid + ".json", to_json_text(pod.manifest("edge")));
  }
  void start(const Arguments& flags = {}, const Arguments& wrapper = {}) {
    daemon_.emplace(
        host_,
        Arguments{"--client", "local", "--local-dir", local_.path(), "--node-name", "edge"} + flags,
        Arguments{}, wrapper);
    ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") >= 2; }));
  }
  // Returns once the daemon has seen it.
  void set_available(int mib) {
    host_.set_memory_available(mebibytes(mib));
    ASSERT_TRUE(eventually([&] {
      return daemon_->status()["signals"].items().at(0)["available"] == Json(mebibytes(mib));
    }));
  }
  void leak(const FakePod& pod) {
    pod.set_memory(host_, mebibytes(600));
    set_available(300);
  }
  [[nodiscard]] bool evicted(const FakePod& pod) const {
    return local_.read("evicted.yaml").find(pod.uid) != std::string::npos;
  }
  [[nodiscard]] bool logs(const std::string& text) const {
    return eventually([&] { return daemon_->logged(text); });
  }
  [[nodiscard]] bool logged_once(const std::string& text) const {
    const std::string log = daemon_->log();
    return log.find(text) != std::string::npos && log.find(text) == log.rfind(text);
  }

  const FakePod idle_{"idle"};
  const FakePod leak_{"leak", Qos::Burstable};
  FakeHost host_;
  TempDir local_;
  std::optional<RunningDaemon> daemon_;
};

}  // namespace barostat::testing
