// Today's program on the history and the state folder that earlier releases left; see
// tests/compatibility/stored-state.sh.
#include <csignal>

#include "tests/compatibility/release.h"
#include "tests/support/growing_pod.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

Json json_lines(const std::string& text) {
  Json lines = Json::array();
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) lines.push_back(parse_json(line, "a line").or_throw());
  }
  return lines;
}

class StoredState : public ::testing::TestWithParam<Release> {
 protected:
  // For the skip, where it cannot be done.
  void SetUp() override { static_cast<void>(GetParam().resumed_in(host_)); }

  void start_in(const TempDir& folder) {
    daemon_.emplace(host_,
                    Arguments{"--config", "barostat.conf", "--host-root", ".", "--runtime-dir",
                              folder.path("run"), "--state-dir", "state"},
                    Arguments{}, GetParam().resumed_in(folder));
  }
  void stop() {
    daemon_->process().signal(SIGTERM);
    EXPECT_EQ(daemon_->process().wait(), 0);
  }
  // As the release left it, with a typo in its settings and a broken CNI.
  void restore_state_scene() {
    GetParam().copy("state", host_);
    host_.set_cni_plugin_present(false);
  }

  [[nodiscard]] Json answer_of(const Arguments& command) const {
    const Outcome outcome = run_barostat(command + Arguments{"-o", "json"});
    return parse_json(outcome.out, outcome.err).or_throw();
  }
  [[nodiscard]] Json incidents() const {
    return answer_of({"incidents", "--state-dir", host_.path("state")})["incidents"];
  }
  [[nodiscard]] Json summary() const {
    const Json node = parse_documents(host_.read("node/node.yaml"), "node.yaml").or_throw().at(0);
    return parse_json(node["metadata"]["annotations"]["barostat/summary"].text(), "summary")
        .or_throw();
  }

  ReleaseHost host_{GetParam()};
  std::optional<RunningDaemon> daemon_;
};

// What both formats say of a consumer, by its signal and name.
Json essence_of_history(const std::string& text) {
  Json essence = Json::object();
  for (const Json lines = json_lines(text); const Json& line : lines.items()) {
    Json& one = essence.at(line["signal"].text() + " " +
                           (line.has("consumer") ? "of " + line["consumer"].text() : ""));
    for (const char* key : {"use", "seenAt", "beganAt", "lookedAt", "available", "leakedAt",
                            "shares", "grownBy", "pod"}) {
      if (line.has(key) && line[key] != Json(0)) one.at(key) = line[key];
    }
    for (const auto& [owner, was] : line["reprieves"].members())
      one.at("room").at(owner) = was["use"];
    for (const auto& [owner, is] : line["blamed"].members())
      one.at("room").at(owner) = is["roomFrom"];
    const std::vector<Json>& spans = line["spans"].items();
    std::int64_t low = 0;
    std::int64_t peak = 0;
    for (std::size_t at = 0; at < spans.size(); at += spans[at].is_object() ? 1 : 3) {
      if (!spans[at].is_object()) low += spans[at + 1].integer().value();
      peak = std::max(peak, spans[at].is_object() ? spans[at]["peak"].integer().value()
                                                  : low + spans[at + 2].integer().value());
    }
    if (!spans.empty()) one.at("peak") = peak;
    if (!spans.empty()) one.at("start") = spans[0].is_object() ? spans[0]["start"] : spans[0];
  }
  return essence;
}

// On a host that cannot be read nothing is measured, so the daemon saves just what it has loaded.
TEST_P(StoredState, TheHistoryIsMigratedWithAllThatTheRuleReads) {
  for (const std::string scene : {"leak", "state"}) {
    const TempDir folder;
    GetParam().copy(scene, folder);
    // A loop, or the disk would be read through the nearest folder that exists.
    std::filesystem::create_symlink("var", folder.path("var"));
    start_in(folder);
    EXPECT_FALSE(daemon_->logged("ignoring"));
    folder.remove("run/history.jsonl");
    stop();
    EXPECT_EQ(lost_values(essence_of_history(GetParam().read(scene + "/run/history.jsonl")),
                          essence_of_history(folder.read("run/history.jsonl"))),
              "")
        << scene;
  }
}

TEST_P(StoredState, AnUpgradeInMidLeakKeepsTheWarningAndTheVerdict) {
  GetParam().copy("leak", host_);
  host_.web.set_memory(host_, mebibytes(505));
  host_.set_memory_available(mebibytes(495));
  start_in(host_);
  ASSERT_TRUE(eventually([&] { return daemon_->status()["leaks"].items().size() == 1; }));
  const Json first =
      answer_of({"top", "--runtime-dir", host_.path("run")})["consumers"].items().at(0);
  EXPECT_EQ(first["name"].text(), "default/web");
  EXPECT_EQ(first["leaking"], Json(true));
  EXPECT_EQ(daemon_->metric(R"(barostat_leak_warnings_total{signal="memory.available"})"), 0);

  // Another pod tips the node.
  host_.cache.set_memory(host_, mebibytes(215));
  host_.set_memory_available(mebibytes(380));
  ASSERT_TRUE(eventually([&] { return daemon_->logged("evicted pod"); }));
  EXPECT_TRUE(daemon_->logged("evicted pod default/web"));
  EXPECT_TRUE(daemon_->logged(", and leaks"));
}

TEST_P(StoredState, IncidentsOpenWhole) {
  restore_state_scene();
  const Json recorded = GetParam().read_json("state/incidents.json")["incidents"];
  EXPECT_EQ(lost_values(recorded, incidents()), "");
  for (const Json& incident : recorded.items()) {
    const Outcome told =
        run_barostat({"incidents", incident["id"].text(), "--state-dir", host_.path("state")});
    EXPECT_EQ(told.status, 0) << told.err;
    const Outcome replay = run_barostat(
        {"replay", "--incident", incident["id"].text(), "--state-dir", host_.path("state")});
    EXPECT_EQ(replay.status, 2);
    EXPECT_NE(replay.err.find("has no recording"), std::string::npos) << replay.err;
    for (const char* field : {"condition", "start", "end", "cause"}) {
      EXPECT_NE(told.out.find(incident[field].text()), std::string::npos) << field << told.out;
    }
  }
}

TEST_P(StoredState, TheOpenIncidentIsCarriedOnAndTheNextHasTheNextId) {
  restore_state_scene();
  Json recorded = Json::array();
  for (const Json before = incidents(); Json incident : before.items()) {
    if (incident["end"].is_null()) {
      for (const char* changes : {"end", "writeUptime"}) incident.erase(changes);
    }
    recorded.push_back(incident);
  }
  const std::size_t count = recorded.items().size();
  start_in(host_);
  ASSERT_TRUE(eventually([&] { return daemon_->logged("NetworkUnavailable is taken over"); }));
  ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") == 3; }));
  host_.set_cni_plugin_present(true);
  ASSERT_TRUE(eventually([&] { return !incidents().items().at(count - 1)["end"].is_null(); }));
  host_.set_threads(32000);
  ASSERT_TRUE(eventually([&] { return incidents().items().size() > count; }));
  EXPECT_EQ(incidents().items().at(count)["id"].text(), std::to_string(count + 1));
  EXPECT_EQ(lost_values(recorded, incidents()), "");
}

TEST_P(StoredState, NewIncidentsHaveEveryFieldThatTheReleaseWrote) {
  restore_state_scene();
  for (const char* name : {"state", "run", "node/node.yaml", "conf.d/typo.conf"}) {
    host_.remove(name);
  }
  start_in(host_);
  ASSERT_TRUE(eventually([&] { return daemon_->metric("barostat_pods") == 3; }));
  host_.set_memory_available(mebibytes(300));
  ASSERT_TRUE(eventually([&] { return daemon_->logged("evicting nothing"); }));
  host_.set_memory_available(mebibytes(800));
  ASSERT_TRUE(eventually([&] { return daemon_->logged("no memory threshold is met"); }));
  const GrowingPod growing(host_, host_.web, mebibytes(600));
  host_.set_memory_available(mebibytes(300));
  ASSERT_TRUE(eventually([&] { return daemon_->logged("evicted pod default/web"); }));
  stop();

  std::set<std::string> theirs;
  std::set<std::string> ours;
  collect_json_fields(GetParam().read_json("state/incidents.json")["incidents"], "", theirs);
  collect_json_fields(incidents(), "", ours);
  for (const std::string& field : theirs) {
    const bool is_value = field.find(" = ") != std::string::npos;
    EXPECT_TRUE(is_value || ours.contains(field)) << field;
  }
}

TEST_P(StoredState, TheLastGoodSettingsStandInForATypo) {
  restore_state_scene();
  start_in(host_);
  const Json status = daemon_->status();
  EXPECT_NE(status["settingsRefused"].text().find("typo.conf"), std::string::npos);
  // One is from the main file, and the other from a drop-in.
  EXPECT_EQ(status["signals"].items().at(0)["threshold"], Json(mebibytes(400)));
  EXPECT_EQ(status["signals"].items().at(0)["softThreshold"], Json(mebibytes(450)));
}

TEST_P(StoredState, AThresholdThatIsRaisedWithTheUpgradeIsOnTrial) {
  restore_state_scene();
  host_.write("conf.d/typo.conf", "eviction-hard = memory.available<1Gi");
  const Json recorded = GetParam().read_json("state/state/thresholds.json");
  start_in(host_);
  const Json trials = daemon_->status()["trials"];
  ASSERT_EQ(trials.items().size(), 1U);
  EXPECT_EQ(trials.items()[0]["evictsUnder"], Json(mebibytes(450)));
  stop();
  EXPECT_EQ(lost_values(recorded, parse_json(host_.read("state/thresholds.json"), "").or_throw()),
            "");
}

TEST_P(StoredState, UnsentEventsAreKeptUntilTheyCanBeSent) {
  restore_state_scene();
  make_folders(host_.path("node/events.jsonl")).or_throw();
  const Json recorded = GetParam().read_json("state/state/unsent-events.json");
  start_in(host_);
  // An Event of its own, about the typo, makes it write the file anew.
  stop();
  const Json kept = parse_json(host_.read("state/unsent-events.json"), "").or_throw();
  EXPECT_GT(kept["events"].items().size(), recorded["events"].items().size());
  EXPECT_EQ(lost_values(recorded, kept), "");

  host_.remove("node/events.jsonl");
  start_in(host_);
  ASSERT_TRUE(eventually([&] { return !path_exists(host_.path("state/unsent-events.json")); }));
  stop();
  EXPECT_EQ(lost_values(json_lines(GetParam().read("state/events-when-sent.jsonl")),
                        json_lines(host_.read("node/events.jsonl"))),
            "");
}

// An earlier release's `nodes` goes on reading it.
TEST_P(StoredState, TheSummaryKeepsItsFieldsAndItsLastAction) {
  restore_state_scene();
  // Or the last action would come from there.
  host_.remove("state/incidents");
  Json expected = summary();
  expected.at("state") = "running";
  start_in(host_);
  expected.at("version") = daemon_->status()["version"];
  EXPECT_TRUE(eventually([&] { return lost_values(expected, summary()).empty(); }))
      << lost_values(expected, summary());
}

INSTANTIATE_TEST_SUITE_P(Releases, StoredState, ::testing::ValuesIn(Release::with("state")),
                         Release::test_name);

}  // namespace
}  // namespace barostat::testing
