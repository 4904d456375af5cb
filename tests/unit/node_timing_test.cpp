#include <gtest/gtest.h>

#include "agent/daemon/node/network_contest.h"
#include "agent/daemon/node/node_view.h"
#include "agent/daemon/node/route_schedule.h"

namespace barostat::daemon {
namespace {

constexpr Instant kUpdateStart{1000h};

Node node_at_version(int version) { return {.resource_version = std::to_string(version)}; }
std::string version_in(const NodeView& view) { return view.node().value().resource_version; }

TEST(NodeView, NeitherAStaleEventNorAStaleReplyUndoesNewerKnowledge) {
  NodeView view;
  view.on_watch(node_at_version(9), kUpdateStart);
  view.on_request();
  view.on_reply(node_at_version(11));
  view.on_watch(node_at_version(10), kUpdateStart);
  EXPECT_EQ(version_in(view), "11");
  view.on_request();
  view.on_watch(node_at_version(13), kUpdateStart);
  view.on_reply(node_at_version(12));
  EXPECT_EQ(version_in(view), "13");
  EXPECT_FALSE(view.doubted_at());

  view.on_request();
  view.on_watch(std::nullopt, kUpdateStart);
  view.on_reply(node_at_version(14));
  EXPECT_FALSE(view.node());
}

TEST(NodeView, VersionsThatGoBackForGoodAreBelievedAfterAFreshRead) {
  NodeView view;
  view.on_watch(node_at_version(900), kUpdateStart);
  view.on_watch(node_at_version(5), kUpdateStart);
  EXPECT_EQ(view.doubted_at(), kUpdateStart + 2s);
  view.on_request();
  view.on_reply(node_at_version(5));
  EXPECT_EQ(version_in(view), "5");
  EXPECT_FALSE(view.doubted_at());
}

TEST(RouteSchedule, AsksAtStartEveryTenMinutesAndWhenTold) {
  RouteSchedule schedule;
  EXPECT_LE(schedule.due_at(), kUpdateStart);
  schedule.on_request(kUpdateStart);
  EXPECT_EQ(schedule.due_at(), kUpdateStart + 10min);
  schedule.ask_now();
  EXPECT_LE(schedule.due_at(), kUpdateStart);
  schedule.on_request(kUpdateStart);
  schedule.suspect();
  EXPECT_LE(schedule.due_at(), kUpdateStart);
  schedule.on_request(kUpdateStart);
  schedule.on_failure(kUpdateStart, 40s);
  EXPECT_EQ(schedule.due_at(), kUpdateStart + 40s);
}

TEST(RouteSchedule, AsksModestlyWhileATaintIsMissing) {
  RouteSchedule schedule;
  schedule.on_request(kUpdateStart);
  schedule.set_taint_missing(true, 2s, kUpdateStart);
  EXPECT_EQ(schedule.due_at(), kUpdateStart + 2s);
  Instant now = kUpdateStart;
  for (int asked = 0; asked < 10; ++asked) schedule.on_request(now = schedule.due_at());
  EXPECT_GE(schedule.due_at(), now + 22s);
  EXPECT_LE(schedule.due_at(), now + 30s);
  schedule.set_taint_missing(false, 2s, now);
  EXPECT_EQ(schedule.due_at(), now + 10min);
}

TEST(NetworkContest, BacksOffFromAWriterThatKeepsUndoingOurs) {
  const auto with = [](ConditionStatus status, const char* reason, const char* uid = "a") {
    return Node{.uid = uid, .conditions = {{"NetworkUnavailable", status, reason}}};
  };
  const Node ours = with(ConditionStatus::True, "BarostatCniNotReady");
  const Node theirs = with(ConditionStatus::False, "RouteCreated");
  NetworkContest contest;
  EXPECT_FALSE(contest.update(theirs, true, kUpdateStart));
  for (int round = 0; round < 12; ++round) {
    EXPECT_FALSE(contest.update(ours, true, kUpdateStart));
    EXPECT_TRUE(contest.update(theirs, true, kUpdateStart));
  }
  EXPECT_GE(contest.yields_until(), kUpdateStart + 7min);
  EXPECT_LE(contest.yields_until(), kUpdateStart + 10min);

  contest.update(ours, true, kUpdateStart);
  EXPECT_FALSE(
      contest.update(with(ConditionStatus::False, "RouteCreated", "b"), true, kUpdateStart));
  EXPECT_LE(contest.yields_until(), kUpdateStart);
}

}  // namespace
}  // namespace barostat::daemon
