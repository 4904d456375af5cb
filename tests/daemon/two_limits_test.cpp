// The rule where the pods have a limit of their own, through `barostat replay`. The node has 8Gi
// and a threshold of 410Mi. The pods have 4000Mi and a threshold of 200Mi.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "tests/support/fake_pods.h"
#include "tests/support/process.h"

namespace barostat::testing {
namespace {

// In MiB.
struct Moment {
  int node_left;
  int pods_left;
  std::map<std::string, int> uses;
  int outside_of_runner = 0;
  int thrashing_seconds = 0;
};

// After an hour at second 0, a reading each second.
std::vector<Json> answers_to(int seconds, const std::function<Moment(int second)>& at) {
  std::string text = R"({"recording": 1, "capacity": {"memory": 8589934592}}
{"service": {"name": "backup.service"}}
)";
  for (const char* name : {"idle", "leak", "runner"}) {
    text +=
        to_json_text(Json::object({{"pod", FakePod{.name = name, .uid = name}.manifest("edge")}})) +
        "\n";
  }
  for (int second = -3600; second <= seconds; second += second < 0 ? 30 : 1) {
    const Moment now = at(std::max(second, 0));
    Json line = Json::object({{"time", 1'767'225'600 + second},
                              {"resource", "memory"},
                              {"available", mebibytes(now.node_left)},
                              {"podsAvailable", mebibytes(now.pods_left)},
                              {"podsCapacity", mebibytes(4000)},
                              {"thrashingSeconds", now.thrashing_seconds}});
    for (const auto& [id, mib] : now.uses) line.at("usage").at(id) = mebibytes(mib);
    line.at("details").at("runner").at("outside") = mebibytes(now.outside_of_runner);
    text += to_json_text(line) + "\n";
  }
  const Outcome replay =
      run_barostat({"replay", "-", "-o", "json", "--eviction-hard", "memory.available<5%"}, text);
  std::vector<Json> answers;
  for (const std::string_view line : split(trim(replay.out), '\n')) {
    answers.push_back(parse_json(line, replay.err).or_throw());
  }
  return answers;
}

std::string first_action(int seconds, const std::function<Moment(int)>& at) {
  for (const Json& answer : answers_to(seconds, at)) {
    for (const Json& action : answer["actions"].items())
      return action["method"].text() + " " + action["target"].text();
  }
  return "none";
}

TEST(TwoLimits, ADipUnderOneIsNoPartOfALongShortageUnderTheOther) {
  const auto with_dip_of = [](int seconds) {
    return first_action(200, [=](int second) {
      const int service = second > 0 ? 650 : 0;
      const int dip = second >= 100 && second < 100 + seconds ? 70 : 0;
      return Moment{
          1040 - service - dip, 255 - dip, {{"idle", 900 + dip}, {"backup.service", 50 + service}}};
    });
  };
  EXPECT_EQ(with_dip_of(2), "none");
  EXPECT_EQ(with_dip_of(90), "evict idle") << "a minute under a given threshold, with no cause";
}

TEST(TwoLimits, GrowthOutsideThePodsCgroupCountsOnlyAgainstTheNode) {
  const auto with_room = [](int node_mib, int pods_mib) {
    return first_action(60, [=](int second) {
      const int leak = second * 10;
      const int docker = second * 20;
      return Moment{node_mib - leak - docker,
                    pods_mib - leak,
                    {{"leak", 100 + leak}, {"runner", 1000 + docker}},
                    docker};
    });
  };
  EXPECT_EQ(with_room(3500, 750), "evict leak");
  EXPECT_EQ(with_room(2000, 3000), "evict runner");
}

TEST(TwoLimits, ALeftoverOfAnyAgeSparesOtherPodsAboveTheFloor) {
  const auto with = [](int leftover, int pods_left) {
    return first_action(100, [=](int second) {
      return Moment{3000,
                    second > 0 ? pods_left : 250,
                    {{"idle", 900}, {"leftover:shared-memory", leftover}}};
    });
  };
  EXPECT_EQ(with(500, 150), "none");
  EXPECT_EQ(with(20, 150), "evict idle");
  EXPECT_EQ(with(500, 90), "evict idle");
}

TEST(TwoLimits, ASmallLeftoverDoesNotTakeOnTheGrowthOfTheHost) {
  EXPECT_EQ(first_action(60,
                         [](int second) {
                           const int host = std::min(second * 100, 1500);
                           return Moment{3500 - host - second * 10,
                                         750 - second * 10,
                                         {{"leak", 100 + second * 10},
                                          {"leftover:shared-memory", second > 0 ? 20 : 0}}};
                         }),
            "evict leak");
}

TEST(TwoLimits, TheNodeThrashesByItsOwnThresholdThoughThePodsHaveLessLeft) {
  const auto with_thrashing = [](bool thrashes) {
    return first_action(60, [=](int second) {
      const int leak = std::min(second, 40) * 10;
      return Moment{1300 - leak,
                    1200 - leak,
                    {{"idle", 900}, {"leak", 100 + leak}},
                    0,
                    thrashes ? std::max(second - 40, 0) : 0};
    });
  };
  EXPECT_TRUE(with_thrashing(true).ends_with(" leak"));
  EXPECT_EQ(with_thrashing(false), "none");
}

TEST(TwoLimits, ReadingsComeAsOftenAsTheNearerThresholdNeeds) {
  const auto next_seconds = [](int node_left, int pods_left) {
    return answers_to(0,
                      [=](int) {
                        return Moment{node_left, pods_left, {{"idle", 900}}};
                      })
        .back()["nextSeconds"]
        .number();
  };
  EXPECT_EQ(next_seconds(3000, 2900), 1);
  EXPECT_EQ(next_seconds(3000, 205), 0.01);
  EXPECT_EQ(next_seconds(415, 400), 0.01);
}

}  // namespace
}  // namespace barostat::testing
