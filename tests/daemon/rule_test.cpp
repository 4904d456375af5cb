// The rule, case by case, in the real daemon. The threshold is 410Mi, and the floor 200Mi.
#include <fmt/core.h>

#include <csignal>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "tests/daemon/local_eviction.h"
#include "tests/support/scripted_api.h"

namespace barostat::testing {
namespace {

void set_owner(Json& pod, const std::string& kind, const std::string& name) {
  pod.at("metadata").at("ownerReferences") =
      Json::array({Json::object({{"kind", kind}, {"name", name}, {"controller", true}})});
}

using TheRule = LocalEviction;

TEST_F(TheRule, ALeakGoesAndNotThePodThatFillsItsRequestAfterALongPull) {
  const FakePod api{"api", Qos::Burstable, mebibytes(1500)};
  add(api, kibibytes(256),
      [](Json& pod) { pod.at("status").at("startTime") = format_timestamp(wall_now() - 2min); });
  host_.set_memory_available(mebibytes(2200));
  start();
  const GrowingPod growing(host_, leak_, mebibytes(500));
  set_available(1800);
  api.set_memory(host_, mebibytes(700));
  set_available(1100);
  api.set_memory(host_, mebibytes(1450));
  set_available(350);
  expect_only_victim(leak_);
}

TEST_F(TheRule, AReturnToAnOldSizeIsOnlyTaintedAndMoreThanThatIsNot) {
  leak_.set_memory(host_, mebibytes(500));
  host_.set_memory_available(mebibytes(420));
  start();
  leak_.set_memory(host_, mebibytes(80));
  set_available(840);
  ASSERT_TRUE(nobody_goes());
  leak_.set_memory(host_, mebibytes(500));
  set_available(400);
  EXPECT_TRUE(logs("evicting nothing because nothing has grown enough"));
  EXPECT_TRUE(nobody_goes());
  EXPECT_TRUE(tainted());

  const GrowingPod growing(host_, leak_, mebibytes(1100));
  expect_only_victim(leak_);
}

TEST_F(TheRule, ABurstIsOnlyTaintedAndGoesIfItStaysForAMinute) {
  host_.set_memory_available(mebibytes(1000));
  start();
  leak_.set_memory(host_, mebibytes(800));
  set_available(300);
  EXPECT_TRUE(logs("evicting nothing because a burst is given a minute"));
  EXPECT_TRUE(nobody_goes());
  EXPECT_TRUE(tainted());
  leak_.set_memory(host_, mebibytes(100));
  set_available(1000);
  EXPECT_TRUE(eventually([&] { return !tainted(); }));
  EXPECT_FALSE(evicted(leak_));

  idle_.set_memory(host_, mebibytes(1600));
  set_available(300);
  EXPECT_TRUE(eventually([&] { return evicted(idle_); }, 3min));
  expect_only_victim(idle_);
}

TEST_F(TheRule, ACronJobThatDipsUnderTheThresholdIsNeverEvicted) {
  start();
  for (int run = 0; run < 3; ++run) {
    const FakePod job{fmt::format("report-{}", 29'453'760 + run)};
    add(job, mebibytes(2), [&](Json& pod) { set_owner(pod, "Job", job.name); });
    await_pods(3);
    set_available(700);
    {
      const GrowingPod growing(host_, job, mebibytes(470));
      set_available(328);
      EXPECT_TRUE(nobody_goes());
    }
    job.end(host_);
    local_.remove("pods/" + job.uid + ".json");
    set_available(800);
    await_pods(2);
  }
  EXPECT_TRUE(daemon_->logged("a burst is given a minute"));
}

TEST_F(TheRule, AStoresFirstForkCostsNobodyAboveTheFloorAndThereTheBestEffortPod) {
  const FakePod redis{"redis-0", Qos::Burstable, mebibytes(900)};
  add(redis, mebibytes(900), [](Json& pod) { set_owner(pod, "StatefulSet", "redis"); });
  start();
  const GrowingPod forking(host_, redis, mebibytes(1400));
  set_available(300);
  EXPECT_TRUE(logs("a burst is given a minute, and the growth is in pod default/redis-0"));
  EXPECT_TRUE(nobody_goes());
  set_available(190);
  expect_only_victim(idle_);
}

TEST_F(TheRule, ADeploymentsOldAndNewPodsCountTogether) {
  const std::vector<FakePod> web{{"web-old"}, {"web-new"}};
  for (const FakePod& replica : web) {
    add(replica, mebibytes(50), [&](Json& pod) {
      set_owner(pod, "ReplicaSet", replica.name);
      pod.at("metadata").at("labels").at("pod-template-hash") = replica.name.substr(4);
    });
  }
  host_.set_memory_available(mebibytes(1300));
  start();
  await_pods(4);
  const GrowingPod old_one(host_, web[0], mebibytes(360));
  const GrowingPod new_one(host_, web[1], mebibytes(330));
  idle_.set_memory(host_, mebibytes(1300));
  set_available(310);
  expect_only_victim(web[0]);
}

TEST_F(TheRule, APodWithABudgetMakesNoRoomSoTheLeakGoesAndWithoutOneItDoes) {
  for (const bool has_budget : {true, false}) {
    Json important = leak_.manifest("edge");
    important.at("spec").at("priority") = 1000;
    ScriptedApi api(Json::array({idle_.manifest("edge"), important}));
    api.set_fault([=](const SeenRequest& request, const Peer& peer) {
      if (!has_budget || !request.mentions("/idle/eviction")) return false;
      peer.reply(429, R"({"details": {"causes": [{"reason": "DisruptionBudget"}]}})");
      return true;
    });
    start_afresh_on(api, 2);
    const GrowingPod growing(host_, leak_, mebibytes(600));
    set_available(300);
    expect_only_victim(has_budget ? leak_ : idle_);

    // The refusal is in the recording.
    const Arguments replay{"replay", "--incident", "1", "--runtime-dir", daemon_->runtime_dir()};
    EXPECT_TRUE(eventually([&] {
      return (run_barostat(replay).out.find("would evict pod default/leak") != std::string::npos) ==
             has_budget;
    }));
    daemon_.reset();
  }
}

TEST_F(TheRule, APodThatStallsAtItsOwnLimitIsNoPressureAndOneThatStallsWithoutItIs) {
  for (const bool at_limit : {true, false}) {
    host_.set_memory_available(mebibytes(2730));
    const std::string cgroup = "sys/fs/cgroup/kubepods/burstable/poduid-leak/";
    const Instant began = monotonic_now();
    const GrowingPod stalling([&](int step) {
      const std::string stall = fmt::format(
          "some avg10=70 avg60=0 avg300=0 total={0}\nfull avg10=70 avg60=0 avg300=0 total={0}\n",
          (monotonic_now() - began).count() * 7 / 10);
      host_.write(cgroup + "memory.events", fmt::format("high 0\nmax {}\n", at_limit ? step : 0));
      host_.write(cgroup + "memory.pressure", stall);
      host_.write("proc/pressure/memory", stall);
      host_.write(
          "proc/vmstat",
          fmt::format("pgsteal_kswapd {0}\npgsteal_direct 0\npgscan_kswapd {0}\npgscan_direct 0\n",
                      step * 500));
    });
    start({"--eviction-hard", "memory.available<800Mi"});
    if (at_limit) {
      EXPECT_TRUE(holds_for([&] { return !tainted() && !daemon_->logged("evicted"); }, 16s));
    } else {
      EXPECT_TRUE(logs("the node is thrashing"));
    }
  }
}

TEST_F(TheRule, UidsChangeNoVerdict) {
  for (const auto& [first, second] : {std::pair{"uid-1", "uid-2"}, {"uid-4", "uid-3"}}) {
    const std::vector<FakePod> twins{{.name = "a", .uid = first}, {.name = "b", .uid = second}};
    for (const FakePod& twin : twins) add(twin, mebibytes(100));
    host_.set_memory_available(mebibytes(800));
    start({"--mode", "observe"});
    await_pods(4);
    daemon_->process().signal(SIGSTOP);
    for (const FakePod& twin : twins) twin.set_memory(host_, mebibytes(410));
    host_.set_memory_available(mebibytes(180));
    daemon_->process().signal(SIGCONT);
    EXPECT_TRUE(logs("would evict pod default/a "));
    EXPECT_FALSE(daemon_->logged("would evict pod default/b "));
    for (const FakePod& twin : twins) {
      twin.end(host_);
      local_.remove("pods/" + twin.uid + ".json");
    }
  }
}

TEST_F(TheRule, TheKernelsSwingWithJobsIsNoLeakAndItsSteadyGrowthIs) {
  for (const bool swings : {true, false}) {
    // Ten hours, which end as a job of 40 minutes is at its largest.
    if (!start_with_history({}, [&](int minute) {
          const int rest = swings ? (minute + 39) % 40 * 8 : minute * 312 / 600;
          return PastMinute{mebibytes(100), mebibytes(800 - rest)};
        })) {
      return;
    }
    const Outcome top =
        run_barostat({"top", "--runtime-dir", daemon_->runtime_dir(), "-o", "json"});
    const Json report = parse_json(top.out, top.err).or_throw();
    EXPECT_EQ(report["secondsToThreshold"].is_null(), swings);
    EXPECT_EQ(report["warnings"].items().empty(), swings);
    if (swings) {
      EXPECT_TRUE(holds_for([&] { return !daemon_->logged(" an hour"); }, 2s));
    } else {
      EXPECT_TRUE(logs("the use outside all pods"));
    }
  }
}

TEST_F(TheRule, TheTaintGoesOnceAPodHasMadeRoomForASurge) {
  const TempDir folder;
  start({"--config", folder.write("barostat.conf",
                                  "eviction-hard = nodefs.available<0%,imagefs.available<0%")});
  const FakePod surge{"surge", Qos::Burstable, mebibytes(700)};
  add(surge, mebibytes(650));
  await_pods(3);
  set_available(150);
  ASSERT_TRUE(eventually([&] { return evicted(idle_) && tainted(); }));
  idle_.end(host_);
  set_available(1640);
  // The transition period is a minute.
  EXPECT_TRUE(eventually([&] { return !tainted(); }, 40s));
}

TEST_F(TheRule, AnIncidentListsTheLargestCandidatesBesideThoseThatGrew) {
  std::vector<FakePod> small;
  for (int number = 0; number < 10; ++number) {
    add(small.emplace_back(FakePod{fmt::format("small-{}", number)}), mebibytes(10));
  }
  start();
  for (const FakePod& pod : small) pod.set_memory(host_, mebibytes(30));
  leak(leak_);
  ASSERT_TRUE(logs("evicted pod default/leak"));
  const Arguments tell{"incidents", "1", "--runtime-dir", daemon_->runtime_dir(), "-o", "json"};
  std::vector<Json> rows;
  ASSERT_TRUE(eventually([&] {
    const Json incident =
        parse_json(run_barostat(tell).out, "incident").or_throw()["incidents"].items().at(0);
    rows = incident["consumers"].items();
    return !incident["actions"].items().empty();
  }));
  EXPECT_EQ(rows.front()["name"].text(), "default/leak");
  EXPECT_EQ(rows.back()["name"].text(), "default/idle");
  EXPECT_LE(rows.size(), 12U);
}

}  // namespace
}  // namespace barostat::testing
