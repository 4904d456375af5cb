#include <fmt/core.h>

#include "agent/base/text.h"
#include "tests/daemon/local_eviction.h"
#include "tests/support/limited_fake_pod.h"

namespace barostat::testing {
namespace {

class OwnLimit : public LocalEviction {
 protected:
  OwnLimit() { set_kills_of_node(7); }

  void add_limited(const LimitedFakePod& pod, int mib, const std::string& evict_at = "",
                   const std::function<void(Json&)>& adjust = {}) {
    pod.set_memory(host_, mebibytes(mib));
    add(pod.plain(), mebibytes(mib), [&](Json& manifest) {
      pod.describe_in(manifest);
      if (!evict_at.empty())
        manifest.at("metadata").at("annotations").at("barostat/evict-at-limit") = evict_at;
      if (adjust) adjust(manifest);
    });
  }
  // From 170Mi to 199Mi of their 200Mi, in seven seconds.
  void grow(const std::vector<LimitedFakePod>& pods) {
    leaking_.emplace([this, pods](int step) {
      for (const LimitedFakePod& pod : pods)
        pod.set_memory(host_, mebibytes(std::min(170 + step, 199)));
    });
  }
  void set_kills_of_node(int count) const {
    host_.write("proc/vmstat",
                fmt::format("pgsteal_kswapd 0\npgsteal_direct 0\noom_kill {}\n", count));
  }
  static std::string memory_events(int limits_met, int processes, int groups, int hits = 0) {
    return fmt::format("high 0\nmax {}\noom {}\noom_kill {}\noom_group_kill {}\n", hits, limits_met,
                       processes, groups);
  }
  static std::string stalled_for(Duration time) {
    return fmt::format(
        "some avg10=0.00 avg60=0.00 avg300=0.00 total={0}\nfull avg10=0.00 avg60=0.00 avg300=0.00 "
        "total={0}\n",
        time.count());
  }
  // "LIMIT PODS NODE"
  [[nodiscard]] std::string kills() const {
    std::vector<std::string> counts;
    for (const char* scope : {"limit", "pods", "node"}) {
      counts.push_back(fmt::format(
          "{:g}",
          daemon_->metric(fmt::format("barostat_oom_kills_total{{scope=\"{}\"}}", scope)).value()));
    }
    return join(counts, " ");
  }
  [[nodiscard]] Arguments asking(const std::string& command) const {
    return {command, "--runtime-dir", daemon_->runtime_dir()};
  }
  [[nodiscard]] Json in_top(const std::string& name) const {
    const Json top = report_of(asking("top"));
    for (const Json& consumer : top["consumers"].items()) {
      if (consumer["name"].text() == name) return consumer;
    }
    return {};
  }
  [[nodiscard]] std::vector<Json> incidents() const {
    return report_of(asking("incidents"))["incidents"].items();
  }
  [[nodiscard]] std::vector<Json> events(const std::string& reason) const {
    std::vector<Json> found;
    const std::string lines = local_.read("events.jsonl");
    for (const std::string_view line : split(lines, '\n')) {
      const auto event = parse_json(line, "event");
      if (event && (*event)["reason"].text() == reason) found.push_back(*event);
    }
    return found;
  }
  [[nodiscard]] Json await_event(const std::string& reason) const {
    return eventually([&] { return !events(reason).empty(); }) ? events(reason).front() : Json();
  }

  LimitedFakePod app_{"app"};
};

TEST_F(OwnLimit, TopShowsTheNearestLimitAndFollowsAResize) {
  add_limited(app_, 50);
  app_.set_memory(host_, mebibytes(50), mebibytes(150));
  start();
  const Json app = in_top("default/app");
  EXPECT_EQ(app["limit"], Json(mebibytes(200)));
  EXPECT_EQ(app["usageAtLimit"], Json(mebibytes(50)));
  EXPECT_EQ(app["oomKills"], Json(0));
  EXPECT_EQ(app["thrashing"], Json(false));
  EXPECT_TRUE(app.has("secondsToLimit") && app["secondsToLimit"].is_null());
  EXPECT_TRUE(in_top("default/idle").has("limit") && in_top("default/idle")["limit"].is_null());
  EXPECT_TRUE(in_top("(the rest)")["oomKills"].is_null());
  EXPECT_NE(run_barostat(asking("top")).out.find(" 200Mi "), std::string::npos);

  host_.write(app_.container_folder() + "/memory.max", "104857600\n");
  EXPECT_EQ(in_top("default/app")["limit"], Json(mebibytes(100)));
  host_.write(app_.container_folder() + "/memory.max", "max\n");
  EXPECT_EQ(in_top("default/app")["limit"], Json(mebibytes(200)));
}

TEST_F(OwnLimit, ALeakIsWarnedOfOnceAndARestartDoesNotRepeatIt) {
  const LimitedFakePod leak{"leak", mebibytes(620)};
  add_limited(leak, 100);
  if (!start_with_history({}, [](int minute) {
        return PastMinute{mebibytes(100) + mebibytes(40) * minute / 60, gibibytes(5)};
      })) {
    return;
  }
  const Json event = await_event("NearingLimit");
  EXPECT_EQ(event["involvedObject"]["kind"].text(), "ReplicaSet");
  EXPECT_EQ(event["message"].text(),
            "container main of pod default/leak grows 40Mi an hour, and reaches its memory limit "
            "of 620Mi in about 3 hours");
  EXPECT_NEAR(in_top("default/leak")["secondsToLimit"].number().value_or(0), 10800, 600);
  EXPECT_EQ(daemon_->status()["limitWarnings"], Json::array({event["message"]}));
  EXPECT_EQ(daemon_->metric("barostat_pods_at_limit{state=\"nearing\"}"), 1);

  daemon_->restart(SIGTERM);
  EXPECT_TRUE(eventually(
      [&] { return daemon_->metric("barostat_pods_at_limit{state=\"nearing\"}") == 1; }));
  EXPECT_EQ(daemon_->metric("barostat_limit_warnings_total"), 0);
  EXPECT_FALSE(tainted() || evicted(leak.plain()));
}

TEST_F(OwnLimit, AKillIsCountedOnceThoughItsCgroupIsGoneAndALoopIsOneIncident) {
  add_limited(app_, 150);
  app_.write(host_, "memory.events", memory_events(1, 3, 1));
  start();
  EXPECT_EQ(kills(), "0 0 0");
  const auto kill = [&](int count) {
    host_.remove(app_.container_folder());
    host_.write(app_.folder() + "/memory.events",
                memory_events(1 + count, 3 + 3 * count, 1 + count));
    set_kills_of_node(7 + 3 * count);
  };
  kill(1);
  const Json event = await_event("OOMKilled");
  EXPECT_EQ(event["involvedObject"]["name"].text(), "app-5b99f");
  EXPECT_TRUE(
      event["message"].text().starts_with("the kernel's OOM killer ended a process in container "
                                          "main of pod default/app, because it met its memory "
                                          "limit of 200Mi. Its use before the kill: 150Mi at -"))
      << event["message"].text();
  EXPECT_EQ(kills(), "1 0 0");
  kill(2);
  ASSERT_TRUE(eventually([&] { return kills() == "2 0 0"; }));
  EXPECT_EQ(in_top("default/app")["oomKills"], Json(2));

  daemon_->restart(SIGTERM);
  kill(3);
  ASSERT_TRUE(eventually([&] { return incidents().at(0)["count"] == Json(3); }));
  EXPECT_EQ(kills(), "1 0 0");
  ASSERT_EQ(incidents().size(), 1U);
  const Json incident = incidents()[0];
  EXPECT_EQ(incident["condition"].text(), "OOMKill");
  EXPECT_EQ(incident["cause"].text(), "default/app");
  EXPECT_EQ(incident["container"].text(), "main");
  EXPECT_EQ(incident["samples"].items().back(), Json::array({0, mebibytes(200)}));
  EXPECT_EQ(events("OOMKilled").size(), 1U);
  const std::string story = run_barostat(asking("incidents") + Arguments{"1"}).out;
  EXPECT_NE(story.find("There were 3 kills by the kernel"), std::string::npos) << story;
  EXPECT_NE(story.find(" limit\n"), std::string::npos) << story;
  EXPECT_NE(
      run_barostat(asking("replay") + Arguments{"--incident", "1"}).err.find("the kernel chose"),
      std::string::npos);
  EXPECT_FALSE(tainted());
}

TEST_F(OwnLimit, TheScopeIsWhoseLimitWasMet) {
  add_limited(app_, 50);
  start();
  app_.write(host_, "memory.events", memory_events(0, 1, 0));
  host_.write("sys/fs/cgroup/kubepods/memory.events.local", memory_events(1, 0, 0));
  set_kills_of_node(8);
  EXPECT_TRUE(eventually([&] { return kills() == "0 1 0"; })) << kills();
  app_.write(host_, "memory.events", memory_events(0, 2, 0));
  set_kills_of_node(9);
  EXPECT_TRUE(eventually([&] { return kills() == "0 1 1"; })) << kills();
  EXPECT_TRUE(logs("because the node ran out of memory, though its own limit is 200Mi"));
}

TEST_F(OwnLimit, ManyKillsNeitherFloodTheApiNorPushOutTheNodesIncidents) {
  std::vector<LimitedFakePod> pods;
  for (int at = 0; at < 120; ++at)
    add_limited(pods.emplace_back(LimitedFakePod{fmt::format("app{}", at)}), 1);
  start();
  await_pods(122);
  set_available(300);
  set_available(900);
  ASSERT_TRUE(eventually([&] { return incidents().size() == 1; }));
  for (const LimitedFakePod& pod : pods) pod.write(host_, "memory.events", memory_events(1, 1, 0));
  set_kills_of_node(127);
  ASSERT_TRUE(eventually([&] {
    return incidents().size() == 51 && incidents().back()["id"] == Json("121");
  })) << incidents().size();
  EXPECT_EQ(kills(), "120 0 0");
  EXPECT_EQ(incidents().front()["condition"].text(), "MemoryPressure");
  EXPECT_TRUE(eventually([&] { return events("OOMKilled").size() >= 20; }));
  EXPECT_LT(events("OOMKilled").size(), 30U);
}

TEST_F(OwnLimit, OnlyAPodThatStallsAtItsOwnLimitIsThrashing) {
  const LimitedFakePod starved{"starved"};
  const LimitedFakePod streaming{"streaming"};
  for (const auto& pod : {app_, starved, streaming}) add_limited(pod, 10);
  start();
  leaking_.emplace([&](int step) {
    host_.write("proc/pressure/memory", stalled_for(5ms * step));
    for (const auto& pod : {app_, starved})
      pod.write(host_, "memory.pressure", stalled_for(200ms * step));
    streaming.write(host_, "memory.pressure", stalled_for(10ms * step));
    for (const auto& pod : {app_, streaming})
      pod.write(host_, "memory.events", memory_events(0, 0, 0, 100 * step));
  });
  EXPECT_TRUE(await_event("Thrashing")["message"].text().starts_with(
      "container main of pod default/app is thrashing at its memory limit of 200Mi"));
  EXPECT_EQ(daemon_->status()["limitWarnings"].items().size(), 1U);
  EXPECT_EQ(in_top("default/app")["thrashing"], Json(true));
  EXPECT_NE(run_barostat(asking("status")).out.find("default/app is thrashing"), std::string::npos);
  leaking_.reset();
  EXPECT_TRUE(eventually(
      [&] { return daemon_->metric("barostat_pods_at_limit{state=\"thrashing\"}") == 0; }, 2min));
  EXPECT_EQ(events("Thrashing").size(), 1U);
  EXPECT_FALSE(tainted());
}

TEST_F(OwnLimit, OnlyAPodThatAskedAndStillGrowsIsEvictedWithItsWholeGrace) {
  const LimitedFakePod unasked{"unasked"};
  const LimitedFakePod mistaken{"mistaken"};
  const LimitedFakePod bare{"bare"};
  const LimitedFakePod critical{"critical"};
  const LimitedFakePod level{"level"};
  add_limited(app_, 170, "90%",
              [](Json& pod) { pod.at("spec").at("terminationGracePeriodSeconds") = 600; });
  add_limited(unasked, 170);
  add_limited(mistaken, 170, "90");
  add_limited(bare, 170, "90%", [](Json& pod) { pod.at("metadata").erase("ownerReferences"); });
  add_limited(critical, 170, "90%",
              [](Json& pod) { pod.at("spec").at("priority") = kCriticalPriority; });
  add_limited(level, 100, "90%");
  start({"--eviction-max-pod-grace-period", "5"});
  level.set_memory(host_, mebibytes(190));
  grow({app_, unasked, mistaken, bare, critical});
  ASSERT_TRUE(logs("evicted pod default/app with 10m of grace: its container main uses "));
  EXPECT_TRUE(holds_for([&] { return logged_once("evicted pod"); }, 12s));
  EXPECT_TRUE(evicted(app_.plain()));
  EXPECT_FALSE(tainted());
  EXPECT_TRUE(logged_once(
      R"(pod default/mistaken: the annotation barostat/evict-at-limit="90" is neither)"));
  EXPECT_EQ(await_event("PodEvicted")["involvedObject"]["name"].text(), "app-5b99f");
  EXPECT_EQ(daemon_->metric("barostat_limit_evictions_total{outcome=\"evicted\"}"), 1);
  EXPECT_EQ(daemon_->status()["decisions"].items().at(0)["pod"].text(), "default/app");
}

TEST_F(OwnLimit, TheKeyIsForAllPodsWithinTheRateLimitAndAnAnnotationWins) {
  std::vector<LimitedFakePod> pods{{"off"}, {"slip"}};
  add_limited(pods[0], 170, "off");
  add_limited(pods[1], 170, "ninety");
  for (int at = 0; at < 6; ++at)
    add_limited(pods.emplace_back(LimitedFakePod{fmt::format("app{}", at)}), 170);
  start({"--evict-at-limit", "90%"});
  grow(pods);
  ASSERT_TRUE(logs("It waits, because 5 pods have gone for their limits within 10m"));
  EXPECT_EQ(daemon_->metric("barostat_limit_evictions_total{outcome=\"evicted\"}"), 5);
  EXPECT_FALSE(daemon_->logged("evict pod default/off") ||
               daemon_->logged("evict pod default/slip"));
  EXPECT_FALSE(evicted(pods[0].plain()) || evicted(pods[1].plain()));
}

TEST_F(OwnLimit, APodThatRecoversWhileItWaitsForItsTurnStays) {
  const LimitedFakePod twin{"twin"};
  add_limited(app_, 170, "90%");
  add_limited(twin, 170, "90%", [&](Json& pod) {
    Json of_app = app_.plain().manifest("edge");
    app_.describe_in(of_app);
    pod.at("metadata").at("ownerReferences") = of_app["metadata"]["ownerReferences"];
  });
  start();
  grow({app_, twin});
  ASSERT_TRUE(logs("It waits, because its workload has just lost a pod"));
  // Late in its wait of 30 s, so that no measurement at rest comes first.
  EXPECT_TRUE(holds_for([&] { return logged_once("evicted pod"); }, 20s));
  leaking_.reset();
  for (const auto& pod : {app_, twin}) pod.set_memory(host_, mebibytes(40));
  EXPECT_TRUE(holds_for([&] { return logged_once("evicted pod"); }, 15s));
}

TEST_F(OwnLimit, ALowerModeOnlySaysWhatItWouldDo) {
  add_limited(app_, 170, "90%");
  start({"--mode", "taint"});
  grow({app_});
  ASSERT_TRUE(logs("would evict pod default/app"));
  EXPECT_TRUE(nobody_goes());
  EXPECT_TRUE(logged_once("Nothing is done in taint mode"));
}

TEST_F(OwnLimit, AWrongKeyIsRefusedWithItsCause) {
  for (const char* value : {"90", "100%", "-5%", "on", "nan%"}) {
    const Outcome outcome =
        run_barostat(Arguments{"run", "--validate", "--evict-at-limit", value} + on_this_node());
    EXPECT_EQ(outcome.status, 2) << value;
    EXPECT_NE(outcome.err.find("write one such as 90%, or off"), std::string::npos) << outcome.err;
  }
}

}  // namespace
}  // namespace barostat::testing
