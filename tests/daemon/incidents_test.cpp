#include <fcntl.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "tests/daemon/local_eviction.h"
#include "tests/support/credential_files.h"
#include "tests/support/mounts.h"
#include "tests/support/scripted_api.h"

namespace barostat::testing {
namespace {

class IncidentsOnRecord : public LocalEviction {
 protected:
  void start_recording(const Arguments& flags = {}) {
    start(Arguments{"--state-dir", state()} + flags);
  }
  [[nodiscard]] std::string state() const { return disk_.path("state"); }
  [[nodiscard]] Outcome tell(const Arguments& arguments = {}) const {
    return run_barostat(Arguments{"incidents", "--state-dir", state()} + arguments);
  }
  [[nodiscard]] std::vector<Json> incidents() const {
    const auto json = parse_json(tell({"-o", "json"}).out, "incidents");
    return json ? (*json)["incidents"].items() : std::vector<Json>();
  }
  // Of the newest of `count`.
  [[nodiscard]] bool comes_to_have(std::size_t count, const std::string& key) const {
    return eventually([&] {
      const auto all = incidents();
      return all.size() == count && !all.back()[key].is_null() && all.back()[key] != Json::array();
    });
  }
  void relieve() {
    leaking_.reset();
    leak_.set_memory(host_, mebibytes(100));
    set_available(800);
  }
  void stop(int signal) {
    daemon_->process().signal(signal);
    daemon_->process().wait();
  }

  TempDir disk_;
};

TEST_F(IncidentsOnRecord, AnEpisodeLeavesOneRecordThatIsToldWithTheDaemonStopped) {
  start_recording();
  EXPECT_FALSE(path_exists(state() + "/incidents"));
  leak(leak_);
  ASSERT_TRUE(eventually([&] { return evicted(leak_); }));
  leaking_.reset();
  leak_.end(host_);
  set_available(900);
  ASSERT_TRUE(comes_to_have(1, "end"));
  const std::string file = disk_.read("state/incidents/1-MemoryPressure.json");
  const Outcome by_runtime = run_barostat({"incidents", "--runtime-dir", daemon_->runtime_dir()});
  stop(SIGTERM);
  EXPECT_EQ(disk_.read("state/incidents/1-MemoryPressure.json"), file);

  const Json one = incidents().at(0);
  EXPECT_EQ(one["version"], Json(1));
  EXPECT_EQ(one["condition"].text() + " " + one["signal"].text(),
            "MemoryPressure memory.available");
  EXPECT_EQ(Json::array({one["before"], one["lowest"], one["after"]}),
            Json::array({mebibytes(800), mebibytes(300), mebibytes(900)}));
  EXPECT_EQ(one["cause"].text(), "default/leak");
  EXPECT_GE(one["consumers"].items().at(0)["usage"].integer(), mebibytes(600).count());
  ASSERT_EQ(one["actions"].items().size(), 1U);
  const Json& action = one["actions"].items()[0];
  EXPECT_EQ(join({action["method"].text(), action["target"].text(), action["outcome"].text()}, " "),
            "evict default/leak evicted");

  EXPECT_NE(tell().out.find("evicted default/leak"), std::string::npos);
  EXPECT_EQ(by_runtime.out, tell().out);
  const std::string story = tell({"1"}).out;
  for (const char* part : {"800Mi before, 300Mi at its lowest, 900Mi after", " threshold\n", "-E",
                           "evicted pod default/leak", "default/idle", "mode=evict"}) {
    EXPECT_NE(story.find(part), std::string::npos) << part << " in\n" << story;
  }
  for (const std::string_view line : split(story, '\n')) EXPECT_LE(line.size(), 100U) << line;
}

TEST_F(IncidentsOnRecord, AVictimThatIsGoneBeforeTheServerAnswersIsAmongTheConsumers) {
  std::atomic<bool> may_answer = false;
  ScriptedApi api(Json::array({idle_.manifest("edge"), leak_.manifest("edge")}));
  api.set_fault([&](const SeenRequest& request, const Peer&) {
    return request.mentions("/eviction") && !eventually([&] { return may_answer.load(); });
  });
  const std::string kubeconfig =
      host_.write("kubeconfig", kubeconfig_text(api.server().url(), "token: t"));
  daemon_.emplace(
      host_, Arguments{"--kubeconfig", kubeconfig, "--node-name", "edge", "--state-dir", state()});
  ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") == 2; }));
  leak(leak_);
  ASSERT_TRUE(eventually([&] { return !api.server().requests("/eviction").empty(); }));
  leaking_.reset();
  leak_.end(host_);
  set_available(310);
  set_available(320);
  may_answer = true;

  ASSERT_TRUE(eventually([&] { return daemon_->logged("evicted pod default/leak"); }));
  stop(SIGTERM);
  const Json first = incidents().at(0)["consumers"].items().at(0);
  EXPECT_EQ(first["name"].text(), "default/leak");
  EXPECT_GE(first["usage"].integer(), mebibytes(600).count());
}

TEST_F(IncidentsOnRecord, ObserveModeRecordsAndCountsEveryOccurrence) {
  start_recording({"--mode", "observe", "--eviction-pressure-transition-period", "1h"});
  const auto withheld = [&] {
    return daemon_->metric(R"(barostat_withheld_actions_total{method="evict",resource="memory"})");
  };
  for (const int times : {1, 2}) {
    leak(leak_);
    ASSERT_TRUE(eventually([&] { return withheld() == times; }));
    EXPECT_TRUE(holds_for([&] { return withheld() == times; }, 2s));
    set_available(500);
  }
  EXPECT_EQ(daemon_->metric(R"(barostat_withheld_taints_total{condition="MemoryPressure"})"), 1);
  ASSERT_TRUE(eventually([&] { return incidents().at(0)["actions"].items().size() == 2; }));
  EXPECT_NE(tell().out.find("would evict default/leak, and 1 more"), std::string::npos);
  EXPECT_FALSE(evicted(leak_));
  stop(SIGTERM);
  EXPECT_EQ(local_.read("node.yaml").find("arostat"), std::string::npos);
}

TEST_F(IncidentsOnRecord, ARestartGoesOnWithTheRecordAndARebootCutsItShort) {
  start_recording({"--mode", "taint"});
  leak(leak_);
  ASSERT_TRUE(comes_to_have(1, "actions"));
  daemon_->restart(SIGKILL);
  ASSERT_TRUE(logs("MemoryPressure is True"));
  relieve();
  ASSERT_TRUE(comes_to_have(1, "end"));
  EXPECT_EQ(incidents().at(0)["before"], Json(mebibytes(800)));

  leak(leak_);
  ASSERT_TRUE(comes_to_have(2, "actions"));
  daemon_->process().signal(SIGSTOP);
  Json record = incidents().at(1);
  record.at("boot") = "an earlier one";
  disk_.write("state/incidents/2-MemoryPressure.json", to_json_text(record));
  host_.set_memory_available(mebibytes(800));
  daemon_->restart(SIGKILL);
  EXPECT_TRUE(eventually([&] { return tell().out.find("cut short") != std::string::npos; }));
  EXPECT_EQ(incidents().size(), 2U);
  EXPECT_TRUE(incidents().at(1)["end"].is_null());
  EXPECT_EQ(daemon_->status()["lastIncident"]["id"].text(), "2");
}

TEST_F(IncidentsOnRecord, ARestartInTheTransitionPeriodEndsNothing) {
  start_recording({"--mode", "taint", "--eviction-pressure-transition-period", "1h"});
  leak(leak_);
  ASSERT_TRUE(
      eventually([&] { return local_.read("node.yaml").find("NoSchedule") != std::string::npos; }));
  set_available(450);
  daemon_->restart(SIGTERM);
  ASSERT_TRUE(eventually(
      [&] { return daemon_->status()["conditions"]["MemoryPressure"]["status"] == Json("True"); }));
  set_available(300);
  stop(SIGTERM);
  ASSERT_EQ(incidents().size(), 1U);
  EXPECT_TRUE(incidents()[0]["end"].is_null());
}

TEST_F(IncidentsOnRecord, TheNetworkHasThemToo) {
  start_recording();
  host_.set_cni_plugin_present(false);
  ASSERT_TRUE(comes_to_have(1, "start"));
  host_.set_cni_plugin_present(true);
  ASSERT_TRUE(comes_to_have(1, "end"));
  EXPECT_TRUE(incidents().at(0)["lowest"].is_null());
  EXPECT_NE(tell({"1"}).out.find("NetworkUnavailable"), std::string::npos);
  EXPECT_NE(tell({"1", "--recording"}).err.find("has no recording"), std::string::npos);
}

TEST_F(IncidentsOnRecord, ARecordingReplaysToTheDaemonsVerdictAndToOthersUnderOtherSettings) {
  add(leak_, mebibytes(100), [](Json& pod) {
    pod.at("metadata").at("annotations").at("note") = "a-secret";
    pod.at("spec").at("containers") =
        parse_json(
            R"([{"name": "a-secret", "args": ["a-secret"], "env": [{"name": "A", "value": "a-secret"}]}])",
            "")
            .or_throw();
  });
  start_recording(
      {"--eviction-hard", "memory.available<500Mi", "--eviction-max-pod-grace-period", "17"});
  EXPECT_FALSE(path_exists(state() + "/recordings"));
  leak(leak_);
  ASSERT_TRUE(comes_to_have(1, "actions"));
  stop(SIGTERM);
  const std::string recording = tell({"1", "--recording"}).out;
  EXPECT_EQ(recording.find("a-secret"), std::string::npos);

  const auto actions_with = [&](const Arguments& arguments) {
    const Outcome replay = run_barostat(Arguments{"replay", "-o", "json"} + arguments, recording);
    EXPECT_EQ(replay.status, 0) << replay.err;
    std::vector<Json> actions;
    for (const std::string_view line : split(trim(replay.out), '\n')) {
      const Json answer = parse_json(line, "an answer").or_throw();
      for (const Json& action : answer["actions"].items()) actions.push_back(action);
    }
    return actions;
  };
  const Arguments from_state{"--incident", "1", "--state-dir", state()};
  const std::vector<Json> actions = actions_with(from_state);
  ASSERT_EQ(actions.size(), 1U);
  EXPECT_EQ(actions[0]["target"].text(), leak_.uid);
  EXPECT_EQ(actions[0]["graceSeconds"], Json(17));
  EXPECT_TRUE(daemon_->logged("Chosen because " + actions[0]["reason"].text() + ". Top"));
  EXPECT_EQ(actions_with({"-"}), actions);
  EXPECT_TRUE(
      actions_with(from_state + Arguments{"--eviction-hard", "memory.available<250Mi"}).empty());
  EXPECT_EQ(actions_with({"-", "--eviction-order", "kubelet"}).at(0)["target"].text(), idle_.uid);
}

TEST_F(IncidentsOnRecord, ARecordingThatFillsUpBeforeTheVerdictStartsAfresh) {
  for (int number = 0; number < 400; ++number) {
    FakePod{std::string(200, 'x') + std::to_string(number)}.set_memory(host_, mebibytes(2));
  }
  start_recording();
  set_available(300);
  // Each of these is measured, in a line of 85Ki.
  for (int change = 1; change <= 24; ++change) {
    set_available(300 + change % 2 * 50);
    ASSERT_TRUE(holds_for([&] { return !evicted(leak_); }, 1s));
  }
  leak(leak_);
  ASSERT_TRUE(comes_to_have(1, "actions"));
  stop(SIGTERM);
  EXPECT_LT(tell({"1", "--recording"}).out.size(), 1500U << 10);
  EXPECT_NE(run_barostat({"replay", "--incident", "1", "--state-dir", state()})
                .out.find("would evict pod default/leak"),
            std::string::npos);
}

TEST_F(IncidentsOnRecord, AFullOrReadOnlyDiskStopsNothingAndTheRecordComesLater) {
  if (!enter_private_mounts()) return;
  const auto mount = ScopedMount::tmpfs(state(), "size=256k");
  mount.fill();
  start_recording();
  leak(leak_);
  ASSERT_TRUE(eventually([&] { return evicted(leak_); }));
  ASSERT_TRUE(logs("cannot write to the state folder"));
  disk_.remove("state/filler");
  ASSERT_TRUE(comes_to_have(1, "actions"));

  ASSERT_TRUE(eventually([&] { return !path_exists(state() + "/unsent-events.json"); }));
  daemon_.reset();
  mount.set_filesystem_read_only(true);
  leaking_.reset();
  add(leak_, mebibytes(100));
  local_.remove("evicted.yaml");
  host_.set_memory_available(mebibytes(800));
  start_recording();
  leak(leak_);
  EXPECT_TRUE(eventually([&] { return evicted(leak_); }));
  daemon_.reset();
}

TEST_F(IncidentsOnRecord, ADiskThatHangsStopsNothing) {
  if (!enter_private_mounts()) return;
  const Fd device(::open("/dev/fuse", O_RDWR | O_CLOEXEC));
  if (!device) return skip_or_fail("/dev/fuse");
  start_recording();
  const auto dead = ScopedMount::unanswered(device, state() + "/incidents");
  leak(leak_);
  EXPECT_TRUE(eventually([&] { return evicted(leak_); }));
  daemon_->process().signal(SIGTERM);
  EXPECT_EQ(daemon_->process().wait(), 0);
}

TEST_F(IncidentsOnRecord, TheListLeadsWithTheActionThatTookEffect) {
  disk_.write("state/incidents/1-MemoryPressure.json", R"({"version": 1, "id": "1", "actions": [
      {"method": "evict", "target": "shop/web", "outcome": "failed"},
      {"method": "kill", "target": "shop/web", "outcome": "killed"}]})");
  EXPECT_NE(tell().out.find("killed shop/web, and 1 more"), std::string::npos) << tell().out;
}

TEST_F(IncidentsOnRecord, AStepOfTheWallClockChangesNoDuration) {
  const auto library =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("libstepped_clock.so");
  const Arguments with_fake_clock{"env", "LD_PRELOAD=" + library.string(),
                                  "BAROSTAT_CLOCK_STEP=" + disk_.path("offset"),
                                  "ASAN_OPTIONS=verify_asan_link_order=0"};
  std::size_t count = 0;
  for (const char* step : {"0", "31536000", "-31536000"}) {
    disk_.write("offset", "0");
    start({"--state-dir", state(), "--mode", "observe"}, with_fake_clock);
    const Instant began = monotonic_now();
    leak(leak_);
    ASSERT_TRUE(comes_to_have(++count, "start"));
    disk_.write("offset", step);
    ASSERT_TRUE(comes_to_have(count, "actions"));
    relieve();
    ASSERT_TRUE(comes_to_have(count, "end"));
    const WallTime daemons_clock =
        parse_timestamp(daemon_->status()["decisions"].items().at(0)["time"].text()).value();
    EXPECT_EQ(std::chrono::abs(daemons_clock - wall_now()) > 24h, *step != '0');
    const Json incident = incidents().back();
    const auto since_start = [&](const Json& time) {
      return parse_timestamp(time.text()).value() -
             parse_timestamp(incident["start"].text()).value();
    };
    const Duration lasted = since_start(incident["end"]);
    EXPECT_LE(lasted, monotonic_now() - began + 2s) << step;
    EXPECT_GE(since_start(incident["actions"].items().at(0)["time"]), 0s) << step;
    EXPECT_LE(since_start(incident["actions"].items().at(0)["time"]), lasted) << step;
    EXPECT_NE(tell({incident["id"].text()}).out.find(format_duration(lasted) + ")"),
              std::string::npos);
  }
}

TEST_F(IncidentsOnRecord, NorDoesOneInARecordOfTheLastRelease) {
  disk_.write(
      "state/incidents/1-PIDPressure.json",
      R"({"version": 1, "id": "1", "start": "2026-01-01T00:00:00Z", "end": "2027-01-01T00:00:20Z",
                  "startUptime": 100, "writeUptime": 120})");
  EXPECT_NE(tell().out.find(" 20s "), std::string::npos) << tell().out;
}

TEST_F(IncidentsOnRecord, AMachineThatIsNoNodeNeverSaysThatNothingHappened) {
  const Arguments laptop{"incidents", "--config",
                         disk_.write("laptop.conf", "runtime-dir = run\n")};
  const Arguments kubeconfig{"--kubeconfig", disk_.write("kubeconfig", "kind: Config\n")};
  const auto expect_refusal = [&](const Arguments& flags) {
    const Outcome outcome = run_barostat(laptop + flags);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_NE(outcome.err.find("run this on the node"), std::string::npos) << outcome.err;
  };
  expect_refusal({});
  expect_refusal(kubeconfig + Arguments{"-o", "json"});
  make_folders(disk_.path("run")).or_throw();
  expect_refusal(kubeconfig);
  expect_refusal({"--node-name", "edge"});

  start();
  const Arguments on_node{"incidents", "--runtime-dir", daemon_->runtime_dir(), "--node-name"};
  EXPECT_TRUE(
      run_barostat(on_node + Arguments{"edge"}).out.starts_with("No incident is on record"));
  EXPECT_EQ(run_barostat(on_node + Arguments{"other"}).status, 2);
}

TEST_F(IncidentsOnRecord, BadInputIsNamedAndTheOtherRecordsAreShown) {
  EXPECT_EQ(tell().status, 2);
  disk_.write("state/incidents/1-PIDPressure.json", R"({"version": 1, "id": "1", "sta)");
  disk_.write("state/incidents/2-PIDPressure.json", R"({"version": 2})");
  disk_.write("state/incidents/10-PIDPressure.json",
              R"({"version": 1, "id": "10", "cause": "\u001b[2J", "lowest": 1, "threshold": -4,
                  "actions": [7], "samples": [[1e300, -1], [], [-5, 1e300]], "consumers": [{}]})");
  const Outcome list = tell();
  EXPECT_EQ(list.status, 1);
  EXPECT_NE(list.err.find("1-PIDPressure.json"), std::string::npos);
  EXPECT_NE(list.err.find("2-PIDPressure.json: not of format version 1"), std::string::npos);
  EXPECT_EQ(incidents().size(), 1U);
  EXPECT_EQ(tell({"10"}).status, 0);
  EXPECT_EQ((list.out + tell({"10"}).out).find('\x1b'), std::string::npos);
  for (const Arguments& wrong : {Arguments{"1"}, {"3"}, {"../x"}, {"10", "10"}}) {
    EXPECT_EQ(tell(wrong).status, 2) << wrong[0];
  }

  start_recording();
  leak(leak_);
  EXPECT_TRUE(eventually([&] { return tell({"11"}).status == 0; }));
  EXPECT_EQ(disk_.read("state/incidents/2-PIDPressure.json"), R"({"version": 2})");
}

}  // namespace
}  // namespace barostat::testing
