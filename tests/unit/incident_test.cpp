#include "agent/daemon/incidents/incident.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/store/unsent_events.h"
#include "tests/support/temp_dir.h"

namespace barostat::daemon {
namespace {

constexpr Instant kOnset{10h};

// A week long, with more of everything than is kept, and the longest names.
Incident busiest_incident(std::int64_t number) {
  policy::RecentTrace recent;
  for (Instant now = kOnset - 1h; now < kOnset; now += 1s) recent.add({now, Amount(INT64_MAX)});
  Incident incident({number, Condition::Memory},
                    {Signal::MemoryAvailable, {}, {}, Mode::Evict, recent.points()}, kOnset, {});
  for (Instant now = kOnset; now < kOnset + 168h; now += 10s) {
    incident.add_reading({now, Amount(now == kOnset + 50h ? 7 : INT64_MAX / 2)});
  }
  const std::string name(63 + 1 + 253, 'n');
  const std::string reason(5000, '"');
  for (int at = 0; at < 60; ++at) {
    incident.add_action({"", name, "evict", "evicted"}, Mode::Evict, reason, kOnset + 1s * at,
                        WallTime(1s * at));
    incident.add_note(reason, kOnset, {});
  }
  incident.set_consumers({std::vector(100, policy::Consumer{.name = name, .workload = name})});
  return incident;
}

TEST(Incidents, ARecordIsBoundedAndKeepsItsLowestItsFirstAndItsLast) {
  const Json record = busiest_incident(1).to_json(kOnset);
  EXPECT_LE(to_json_text(record).size(), 120U << 10);
  EXPECT_EQ(record["lowest"], Json(7));
  EXPECT_EQ(record["actions"].items().front()["time"].text(), "1970-01-01T00:00:00Z");
  EXPECT_EQ(last_action_in(record).value().time, "1970-01-01T00:00:59Z");
  EXPECT_EQ(record["omitted"], Json(20 + 50));
  EXPECT_EQ(record["samples"].items().front().items().at(0), Json(-180));
  EXPECT_EQ(record["samples"].items().back().items().at(0), Json(168 * 3600 - 10));
}

TEST(Incidents, ARecordThatIsTakenOverLosesNothing) {
  const Json record = busiest_incident(1).to_json(kOnset);
  EXPECT_EQ(Incident({1, Condition::Memory}, record).to_json(kOnset), record);
}

TEST(Incidents, TheFolderIsBoundedInNumberAndSizeAndKeepsTheNewest) {
  for (const bool large : {false, true}) {
    const testing::TempDir state;
    state.write("incidents/.barostat-a1b2c3", "left by a power cut");
    state.write("incidents/notes.txt", "an operator's");
    const Json record = large ? busiest_incident(1).to_json(kOnset) : Json::object();
    const int stored = large ? 30 : 110;
    for (int number = 1; number <= stored; ++number) {
      store::write_state_file(state.path(), store::incident_file({number, Condition::Pid}, record))
          .or_throw();
    }
    store::remove_drafts(state.path());
    const auto names = store::list_incidents(state.path()).or_throw();
    std::uintmax_t bytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(state.path("incidents"))) {
      bytes += file.file_size();
    }
    EXPECT_LE(bytes, 2U << 20);
    EXPECT_TRUE(large ? names.size() >= 15 : names.size() == 100) << names.size();
    EXPECT_EQ(names.back().number, stored);
    EXPECT_EQ(names.front().number, stored + 1 - std::ssize(names));
    EXPECT_FALSE(path_exists(state.path("incidents/.barostat-a1b2c3")));
    EXPECT_EQ(state.read("incidents/notes.txt"), "an operator's");
  }
}

TEST(UnsentEvents, ReadBackAsTheyWereStored) {
  const testing::TempDir state;
  const std::deque<client::Event> events{
      {.reason = "OnNode", .message = "odd \"text\"\n", .time = WallTime(1'800'000'000'000'001us)},
      {PodRef{"shop", "web-1", "u1"}, true, "PodKilled", "killed", WallTime(2us),
       OwnerRef{"apps/v1", "ReplicaSet", "web-abc", "u2", "web"}}};
  store::write_state_file(state.path(), store::unsent_events_file(events)).or_throw();
  EXPECT_TRUE(store::load_unsent_events(state.path()).or_throw() == events);
  store::write_state_file(state.path(), store::unsent_events_file({})).or_throw();
  EXPECT_EQ(store::load_unsent_events(state.path()).error().system_code, ENOENT);
}

}  // namespace
}  // namespace barostat::daemon
