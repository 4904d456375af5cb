#pragma once

#include <gtest/gtest.h>

#include <csignal>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/store/history_file.h"
#include "tests/support/credential_files.h"
#include "tests/support/fake_pods.h"
#include "tests/support/growing_pod.h"
#include "tests/support/running_daemon.h"
#include "tests/support/scripted_api.h"
#include "tests/support/shifted_clock.h"
#include "tests/support/wait.h"

namespace barostat::testing {

// Longer than the 3 s after which a leak would go.
constexpr Duration kPastADip = 6s;

// The default memory threshold of the fake host is 410Mi. It begins near that: a fall from its
// usual 6Gi, which no cgroup accounts for, would rival any pod's growth.
class LocalEviction : public ::testing::Test {
 protected:
  LocalEviction() {
    host_.set_memory_available(mebibytes(800));
    add(idle_, mebibytes(900));
    add(leak_, mebibytes(100));
  }
  void add(const FakePod& pod, Bytes memory, const std::function<void(Json&)>& adjust = {}) {
    pod.set_memory(host_, memory);
    pod.set_threads(host_, 10);
    Json manifest = pod.manifest("edge");
    if (adjust) adjust(manifest);
    local_.write("pods/" + pod.uid + ".json", to_json_text(manifest));
  }
  void start(const Arguments& flags = {}, const Arguments& wrapper = {}) {
    daemon_.emplace(
        host_,
        Arguments{"--client", "local", "--local-dir", local_.path(), "--node-name", "edge"} + flags,
        Arguments{}, wrapper);
    ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") >= 2; }));
  }
  // With that server in place of the local client, and the leak back at its first size.
  void start_afresh_on(const ScriptedApi& api, int pods) {
    leak_.set_memory(host_, mebibytes(100));
    host_.set_memory_available(mebibytes(800));
    const std::string kubeconfig =
        host_.write("kubeconfig", kubeconfig_text(api.server().url(), "token: t"));
    daemon_.emplace(host_, Arguments{"--kubeconfig", kubeconfig, "--node-name", "edge"});
    await_pods(pods);
  }
  struct PastMinute {
    Bytes use_of_leak;
    Bytes available;
  };
  // Hours cannot be waited for, so the daemon is restarted on the history that ten of them would
  // leave. Its clock is a day ahead, since this machine may have only just booted.
  [[nodiscard]] bool start_with_history(const Arguments& flags,
                                        const std::function<PastMinute(int)>& at) {
    const Arguments a_day_ahead = with_clock_ahead(24h);
    if (run_program(a_day_ahead + Arguments{"true"}).status != 0) {
      skip_or_fail("the right to make a time namespace");
      return false;
    }
    start(flags, a_day_ahead);
    const std::string folder = daemon_->runtime_dir();
    EXPECT_TRUE(eventually([&] { return path_exists(join_path(folder, "history.jsonl")); }));
    daemon_->process().signal(SIGSTOP);
    policy::Histories histories;
    const Instant now = monotonic_now() + 24h;
    for (int minute = 0; minute <= 600; ++minute) {
      const policy::Usage usage{
          {{policy::Kind::Pod, leak_.uid}, policy::Use{amount_of(at(minute).use_of_leak)}},
          {{policy::Kind::Pod, idle_.uid}, policy::Use{amount_of(mebibytes(900))}}};
      record_usage(histories[Signal::MemoryAvailable],
                   {Resource::Memory,
                    usage,
                    {},
                    {amount_of(at(minute).available), amount_of(gibibytes(8))},
                    amount_of(mebibytes(410)),
                    now - 1min * (600 - minute)});
    }
    leak_.set_memory(host_, at(600).use_of_leak);
    host_.set_memory_available(at(600).available);
    store::write_histories(folder, host_.path(), histories).or_throw();
    daemon_->restart(SIGKILL);
    return true;
  }
  // Returns once the daemon has seen it.
  void set_available(int mib) {
    host_.set_memory_available(mebibytes(mib));
    ASSERT_TRUE(eventually([&] {
      return daemon_->status()["signals"].items().at(0)["available"] == Json(mebibytes(mib));
    }));
  }
  // It goes on growing from 600Mi, until `leaking_` is reset.
  void leak(const FakePod& pod) {
    leaking_.emplace(host_, pod, mebibytes(600));
    set_available(300);
  }
  [[nodiscard]] bool evicted(const FakePod& pod) const {
    return local_.read("evicted.yaml").find(pod.uid) != std::string::npos;
  }
  [[nodiscard]] bool tainted() const {
    return local_.read("node.yaml").find("NoSchedule") != std::string::npos;
  }
  [[nodiscard]] bool nobody_goes() const {
    return holds_for([&] { return local_.read("evicted.yaml").empty(); }, kPastADip);
  }
  void await_pods(int count) const {
    ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") == count; }));
  }
  void expect_only_victim(const FakePod& pod) const {
    EXPECT_TRUE(logs("evicted pod default/" + pod.name + " "));
    const std::string log = daemon_->log();
    EXPECT_EQ(log.find("evicted pod"), log.rfind("evicted pod"));
  }
  [[nodiscard]] static Json report_of(const Arguments& command) {
    return parse_json(run_barostat(command + Arguments{"-o", "json"}).out, "report").or_throw();
  }
  // The signal's entry in `barostat check`.
  [[nodiscard]] Json checked(const std::string& signal) const {
    const Json report = report_of({"check", "--host-root", host_.path()});
    for (const Json& entry : report["signals"].items()) {
      if (entry["signal"].text() == signal) return entry;
    }
    return {};
  }
  [[nodiscard]] Arguments on_this_node() const {
    return {"--host-root", host_.path(),  "--client",    "local",
            "--local-dir", local_.path(), "--node-name", "edge"};
  }
  // By `barostat top`; null if it does not list that consumer.
  [[nodiscard]] Json use_of(const std::string& name, const std::string& resource = "memory") const {
    const Json top =
        report_of({"top", "--resource", resource, "--runtime-dir", daemon_->runtime_dir()});
    for (const Json& consumer : top["consumers"].items()) {
      if (consumer["name"].text() == name) return consumer["usage"];
    }
    return {};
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
  std::optional<GrowingPod> leaking_;
};

}  // namespace barostat::testing
