#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/model/marks.h"
#include "agent/policy/own_limit/words.h"
#include "tests/simulation/limit_families.h"
#include "tests/simulation/limited_pod.h"

namespace barostat::testing {
namespace {

TEST(OwnLimits, EachFamilyHoldsOnAFewPods) {
  for (std::size_t place = 0; place < all_limit_families().size(); ++place) {
    EXPECT_EQ(join(play_limits(place, 1, 3), "\n"), "") << all_limit_families()[place].name;
  }
}

TEST(OwnLimits, ALeakIsWarnedOfOnceInEachLoopWithTheTimeThatIsLeft) {
  LimitedPod pod(1000, ramp(200, 800.0 / 7200, 0));
  pod.run(5760);
  ASSERT_EQ(pod.warned_at.size(), 1U);
  EXPECT_NEAR(seconds_of(pod.own.time_left.value_or(0s)), 1440, 120);
  for (int life = 0; life < 3; ++life) pod.run(8000);
  EXPECT_TRUE(pod.killed_at && pod.leaked_at);
  EXPECT_EQ(pod.warned_at.size(), 1U);
}

TEST(OwnLimits, AJobHasATimeLeftAndNoWarning) {
  LimitedPod pod(1000, ramp(200, 800.0 / 7200, 0));
  pod.pod.is_job = true;
  pod.run(7000);
  EXPECT_TRUE(pod.own.time_left);
  EXPECT_TRUE(pod.warned_at.empty());
}

TEST(OwnLimits, AFastRiseIsMeasuredCloselyAndHasNoTimeLeftOnceItHasLevelledOff) {
  LimitedPod pod(1000, ramp(100, 5, 600, 900));
  pod.run(600);
  EXPECT_EQ(pod.measurements, 20);
  pod.run(140);
  EXPECT_GT(pod.measurements, 35);
  EXPECT_NEAR(seconds_of(pod.own.time_left.value_or(0s)), 40, 10);
  pod.run(150);
  EXPECT_FALSE(pod.own.time_left);
  const int before = pod.measurements;
  pod.run(600);
  EXPECT_EQ(pod.measurements - before, 20);
}

TEST(OwnLimits, ThreePercentOfTheLimitASecondIsEvictedBeforeTheKill) {
  for (int start = 600; start < 630; ++start) {
    LimitedPod pod(1000, ramp(start - 500, 30, start));
    pod.pod.evict_at_limit_share = 0.9;
    pod.run(1000);
    EXPECT_TRUE(pod.due_at) << start;
  }
}

TEST(OwnLimits, ASidecarsLeakIsJudgedByItsOwnLimitAndNotByWhatThePodHolds) {
  const auto mib = [](double count) { return scaled(amount_of(mebibytes(1)), count); };
  const std::vector<Pod> pods{{.ref = {"ns", "app", "uid"},
                               .host_uid = "uid",
                               .containers = {{"main", "id1"}, {"proxy", "id2"}}}};
  const policy::ConsumerId id{policy::Kind::Pod, "uid"};
  policy::History history;
  policy::OwnLimit own;
  for (int minute = 0; minute <= 130; ++minute) {
    const Amount proxy = mib(20 + minute * 0.5);
    policy::Use use{.reclaimable = mib(1990) + proxy,
                    .containers = {{"c-id1", mib(1990)}, {"c-id2", proxy}}};
    use.container_limits = {{"c-id1", mib(2000)}, {"c-id2", mib(100)}};
    const policy::Usage usage{{id, use}};
    record_usage(history, {Resource::Memory,
                           usage,
                           {},
                           {mib(4000), mib(8000)},
                           mib(400),
                           Instant(24h) + 1min * minute});
    own = look_at_limits(history, pods, usage, {}).nearest.at(id);
    if (minute == 0) {
      EXPECT_EQ(own.container, "c-id1");
    }
  }
  EXPECT_EQ(describe_nearing(pods[0], own),
            "container proxy of pod ns/app grows 30Mi an hour, and reaches its memory limit of "
            "100Mi in about 30 minutes");
}

TEST(OwnLimits, AShareIsAPercentageUnderAHundredOrOff) {
  EXPECT_EQ(parse_limit_share("90%"), 0.9);
  EXPECT_EQ(parse_limit_share("87.5 %"), 0.875);
  for (const char* off : {"off", "Off", "false", "0%"}) EXPECT_EQ(parse_limit_share(off), 0) << off;
  for (const char* bad :
       {"", "%", "90", "0.9", "100%", "150%", "-1%", "true", "90%%", "1e1%", "inf%", "200Mi"}) {
    EXPECT_FALSE(parse_limit_share(bad)) << bad;
  }
}

TEST(OwnLimits, APodsCopyKeepsItsContainersAndItsAnnotation) {
  const Pod pod = pod_from_json(parse_json(R"({
    "metadata": {"name": "app", "annotations": {"barostat/evict-at-limit": "92.5%"}},
    "spec": {"containers": [{"name": "main", "resources": {"limits": {"memory": "1Gi"}}}]},
    "status": {"containerStatuses": [{"name": "main", "containerID": "cri-o://new",
      "resources": {"limits": {"memory": "512Mi"}}, "state": {"running": {}},
      "lastState": {"terminated": {"reason": "OOMKilled", "containerID": "cri-o://old",
                                   "finishedAt": "1970-01-01T01:00:00Z"}}}]}})",
                                           "pod")
                                    .or_throw())
                      .or_throw();
  EXPECT_EQ(pod.containers,
            (std::vector<Container>{{"main", "new", mebibytes(512), false, "old", WallTime(1h)}}));
  EXPECT_EQ(pod.evict_at_limit_share, 0.925);
  EXPECT_EQ(pod_from_json(to_json(pod)).or_throw(), pod);
}

}  // namespace
}  // namespace barostat::testing
