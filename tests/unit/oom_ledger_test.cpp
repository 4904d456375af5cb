#include <fmt/core.h>
#include <gtest/gtest.h>

#include "agent/base/text.h"
#include "agent/policy/eviction/explanation.h"
#include "agent/policy/own_limit/words.h"

namespace barostat::policy {
namespace {

// Two pods, a and b, each with the containers main and side. Only main has a limit.
class OomLedgerOn : public ::testing::Test {
 protected:
  void begin(bool v2) {
    census_.counts_limits = v2;
    Usage usage;
    for (const std::string name : {"a", "b"}) {
      pods_.push_back({.ref = {"ns", name, name},
                       .host_uid = name,
                       .containers = {{"main", name + "1", mebibytes(64)}, {"side", name + "2"}}});
      const std::string main = "cri-" + name + "1";
      const std::string side = "cri-" + name + "2";
      of(name).containers = {{main, {{}, amount_of(mebibytes(64))}}, {side, {}}};
      Use use{.containers = {{main, {}}, {side, {}}}};
      use.container_limits[main] = amount_of(mebibytes(64));
      usage[{Kind::Pod, name}] = use;
    }
    ledger_.emplace(census_);
    ledger_->note_containers(usage, now_);
  }
  ConsumerOoms& of(const std::string& pod) { return census_.consumers[{Kind::Pod, pod}]; }
  void count(int more_processes, Scarcity scarcity = {}) {
    census_.all.processes += Amount(more_processes);
    ledger_->count(census_, pods_, scarcity, now_ += 1s);
  }
  void report_kill(std::size_t pod, Duration ago = {}) {
    Container& main = pods_.at(pod).containers.front();
    main.oom_killed_id = std::exchange(main.id, "next");
    main.oom_killed_at = WallTime(1h) - ago;
    ledger_->note_statuses(pods_, now_, WallTime(1h));
  }
  std::string told_after(Duration time) {
    std::vector<std::string> lines;
    for (const OomKill& kill : ledger_->take_kills(pods_, now_ += time)) {
      const Pod* pod = kill.pod ? &*kill.pod : nullptr;
      lines.push_back(fmt::format("{} {} {} {}Mi x{}", consumer_name(kill.consumer, pod),
                                  container_name(pod, kill.container), name_of(kill.scope),
                                  kill.limit.value_or(Amount()).count() >> 20, kill.count));
    }
    return join(lines, "; ");
  }
  static OomCounts counts(int processes, int groups = 0, int limits_met = 0) {
    return {Amount(processes), Amount(groups), Amount(limits_met)};
  }

  Instant now_{1h};
  std::vector<Pod> pods_;
  OomCensus census_;
  std::optional<OomLedger> ledger_;
};

TEST_F(OomLedgerOn, V1CountsEachChildOfAContainerThatLivesOn) {
  begin(false);
  of("a").whole.counts = of("a").containers["cri-a1"].counts = counts(2);
  count(2);
  EXPECT_EQ(told_after(0s), "ns/a main limit 64Mi x2");
  // The whole forgets a container that is removed.
  of("a").containers.erase("cri-a1");
  of("a").whole.counts = of("a").containers["cri-a2"].counts = counts(1);
  count(1, {.pods_bind = true});
  EXPECT_EQ(told_after(0s), "ns/a side pods 0Mi x1");
  EXPECT_EQ(told_after(1min), "");
}

TEST_F(OomLedgerOn, V1BlamesTheNodeIfThatHadRunOut) {
  begin(false);
  of("a").whole.counts = of("a").containers["cri-a1"].counts = counts(1);
  const auto with_left = [](int mib) {
    return limit_that_ran_out({.level = Level{amount_of(mebibytes(mib)), amount_of(gibibytes(8))}});
  };
  EXPECT_FALSE(with_left(300));
  count(1, {.ran_out = with_left(20)});
  EXPECT_EQ(told_after(0s), "ns/a main node 64Mi x1");
}

TEST_F(OomLedgerOn, V1WaitsForTheStatusOfAContainerThatIsGone) {
  begin(false);
  report_kill(0, 10min);
  of("a").containers.erase("cri-a2");
  census_.consumers.erase({Kind::Pod, "b"});
  count(1);
  EXPECT_EQ(told_after(2s), "");
  report_kill(1);
  pods_.pop_back();
  EXPECT_EQ(told_after(1s), "ns/b main limit 64Mi x1");
  // Its report names no second kill, and a pod that cannot be told from another gets no blame.
  pods_[0].containers[1].has_ended = true;
  count(1);
  EXPECT_EQ(told_after(10s), "(the rest)  limit 0Mi x1");
}

TEST_F(OomLedgerOn, V1WithNoApiNamesAContainerOnlyIfNoOtherHasVanished) {
  begin(false);
  of("a").containers.erase("cri-a1");
  count(1);
  EXPECT_EQ(told_after(10s), "ns/a main limit 64Mi x1");
  of("b").containers.clear();
  count(1);
  EXPECT_EQ(told_after(10s), "(the rest)  limit 0Mi x1");
}

TEST_F(OomLedgerOn, V2CountsAContainersProcessesAsOneKillOnOldKernelsToo) {
  begin(true);
  of("a").whole.counts = of("a").containers["cri-a1"].counts = counts(5, 1, 3);
  of("b").whole.counts = counts(4, 0, 1);
  of("b").containers.erase("cri-b1");
  count(9);
  EXPECT_EQ(told_after(0s), "ns/a main limit 64Mi x1; ns/b main limit 64Mi x1");
  EXPECT_EQ(told_after(1min), "");
}

TEST_F(OomLedgerOn, V2KnowsTheScopeOfAKillInAPodThatIsGone) {
  begin(true);
  census_.consumers.erase({Kind::Pod, "b"});
  census_.all = counts(0, 1, 1);
  report_kill(1);
  count(3);
  EXPECT_EQ(told_after(0s), "ns/b main limit 64Mi x1");
  pods_.pop_back();
  count(1);
  EXPECT_EQ(told_after(10s), "(the rest)  node 0Mi x1");
}

TEST_F(OomLedgerOn, CountersThatAreReadAtDifferentMomentsCountNoKillTwice) {
  begin(true);
  // a is killed, and b has only just met its limit. Then b's kill comes during a census.
  of("a").whole.counts = of("a").containers["cri-a1"].counts = counts(1, 0, 1);
  of("b").whole.counts = counts(0, 0, 1);
  count(1);
  of("b").whole.counts = of("b").containers["cri-b1"].counts = counts(1, 0, 1);
  count(0);
  count(1);
  EXPECT_EQ(told_after(1min), "ns/a main limit 64Mi x1; ns/b main limit 64Mi x1");
}

TEST_F(OomLedgerOn, AContainerThatOnlyRestartedIsNotBlamed) {
  for (const bool v2 : {false, true}) {
    pods_.clear();
    begin(v2);
    of("a").containers.erase("cri-a2");
    if (!v2) pods_[0].containers[1].id = "next";
    count(1);
    EXPECT_TRUE(told_after(10s).starts_with("(the rest) ")) << v2;
  }
}

TEST_F(OomLedgerOn, TheLateReportOfAKillThatWasToldNamesNoOther) {
  begin(true);
  // It was killed before its status had an ID, and before any measurement.
  pods_.push_back({.ref = {"ns", "job", "job"}, .host_uid = "job", .containers = {{"work"}}});
  of("job").whole.counts = counts(2, 1, 1);
  count(2);
  EXPECT_EQ(told_after(0s), "ns/job work limit 0Mi x1");
  pods_.back().containers[0].id = "job1";
  report_kill(2);
  census_.consumers.erase({Kind::Pod, "job"});
  count(1);
  EXPECT_EQ(told_after(10s), "(the rest)  node 0Mi x1");
}

TEST_F(OomLedgerOn, V2CountsALongKillOfAContainerOnce) {
  begin(true);
  for (const int processes : {30, 60}) {
    of("a").whole.counts = of("a").containers["cri-a1"].counts = counts(processes, 1, 1);
    count(30);
  }
  EXPECT_EQ(told_after(1min), "ns/a main limit 64Mi x1");
}

TEST_F(OomLedgerOn, V2SeesASlicesLimitAndAServiceThatHasRestarted) {
  begin(true);
  ConsumerOoms& service = census_.consumers[{Kind::Service, "/system.slice/backup.service"}];
  for (const int run : {1, 2}) {
    service = {.whole = {counts(1)}, .inode = static_cast<std::uint64_t>(run)};
    census_.all.limits_met = Amount(run);
    count(1);
    EXPECT_EQ(told_after(0s), "backup.service  limit 0Mi x1");
  }
}

TEST_F(OomLedgerOn, AGuestDoesNotCountTheKillsOfItsHost) {
  census_.counts_strangers = true;
  begin(true);
  of("a").whole.counts = of("a").containers["cri-a1"].counts = counts(1, 0, 1);
  count(4);
  EXPECT_EQ(told_after(1min), "ns/a main limit 64Mi x1");
}

}  // namespace
}  // namespace barostat::policy
