// A node that stalls with memory to spare: from the cgroups' files to the verdict.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <functional>

#include "agent/policy/pressure.h"
#include "agent/sampling/sampler.h"
#include "probes/cgroup_stalls.h"
#include "tests/support/fake_host.h"

namespace barostat::policy {
namespace {

// A 192Gi node with 36Gi available, which stalls 80% of the time and reclaims.
class RoomyStall : public ::testing::Test {
 protected:
  void stall(const std::string& cgroup, Duration more) {
    host.write(fmt::format("sys/fs/cgroup/{}/memory.pressure", cgroup),
               fmt::format("some total={0}\nfull total={0}\n", (totals[cgroup] += more).count()));
  }

  void hit_limit(const std::string& events_file, const char* limit = "max") {
    const char* other = std::string_view(limit) == "max" ? "high" : "max";
    host.write("sys/fs/cgroup/" + events_file, fmt::format("{} {}\n{} 0\n", limit, ++hits, other));
  }

  // Whether it thrashed in any of those seconds.
  bool thrashes(
      int seconds, const std::function<void(int second)>& each_second = [](int) {}) {
    bool thrashed = false;
    for (int second = 0; second < seconds; ++second) {
      now += 1s;
      for (const std::string& cgroup : stalling) stall(cgroup, stalled_a_second);
      each_second(second);
      node = {node.full_total + 800ms, node.pages_reclaimed + reclaimed_a_second};
      if (pressure.stall.needs_cgroups) node.cgroups = read_cgroups();
      Readings readings{.stall = node};
      readings.signals[Signal::MemoryAvailable] = {
          Level{amount_of(gibibytes(36)), amount_of(gibibytes(192))}, now};
      const PressureStep step = judge_pressure(settings, state, readings, now);
      state = step.state;
      pressure = step.pressure;
      thrashed |= pressure.signals[Signal::MemoryStall].status == SignalStatus::Low;
    }
    return thrashed;
  }

  std::shared_ptr<const CgroupStalls> read_cgroups() {
    CgroupStalls stalls{.taken_at = now};
    for (const auto& [folder, found] : probe.read({.root = host.path()})) {
      stalls.by_folder[folder] = {found.full_total, found.limit_hits};
    }
    return std::make_shared<const CgroupStalls>(stalls);
  }

  std::vector<std::string> stalling{"kubepods/pod1", "kubepods/burstable/pod2",
                                    "system.slice/db.service"};
  Duration stalled_a_second = 800ms;
  int reclaimed_a_second = 1000;
  PressureSettings settings;
  Pressure pressure;
  testing::FakeHost host;
  probes::CgroupStallProbe probe;
  std::map<std::string, Duration> totals;
  int hits = 0;
  StallCounters node;
  PressureState state;
  Instant now{1h};
};

TEST_F(RoomyStall, SeveralStarvedCgroupsAreThrashingUntilTheyRecover) {
  EXPECT_FALSE(thrashes(9));
  EXPECT_TRUE(thrashes(1));
  EXPECT_EQ(pressure.conditions[Condition::Memory].reason, "BarostatMemoryThrashing");
  EXPECT_FALSE(memory_is_short(pressure.signals[Signal::MemoryAvailable]));
  stalled_a_second = 400ms;
  EXPECT_FALSE(thrashes(20));
}

TEST_F(RoomyStall, PodsThatStreamFilesAreNone) {
  stalling.pop_back();
  EXPECT_FALSE(thrashes(20, [&](int) { stall("kubepods/pod3", 50ms); }));
}

TEST_F(RoomyStall, AStallAtALimitInOrAboveTheCgroupIsNone) {
  for (const char* file : {"kubepods/pod1/memory.events", "kubepods/pod1/app/memory.events.local",
                           "kubepods/burstable/memory.events.local", "memory.events.local"}) {
    EXPECT_FALSE(thrashes(20, [&](int) { hit_limit(file); })) << file;
  }
  EXPECT_FALSE(thrashes(20, [&](int second) {
    if (second % 3 == 0) hit_limit("system.slice/db.service/memory.events.local", "high");
  }));
}

TEST_F(RoomyStall, ANeighbourAtItsLimitExcusesNobodyElse) {
  hit_limit("kubepods/memory.events.local");
  EXPECT_TRUE(thrashes(20, [&](int) {
    hit_limit("kubepods/pod3/memory.events.local");
    hit_limit("kubepods/memory.events");
  }));
}

TEST_F(RoomyStall, ACgroupWhoseLimitsCannotBeReadDoesNotCount) {
  host.write("sys/fs/cgroup/kubepods/pod1/memory.events", "high 0\nmax 1");
  EXPECT_FALSE(thrashes(20));
}

TEST_F(RoomyStall, NoCgroupIsAskedForWithoutReclaimOrAThreshold) {
  reclaimed_a_second = 0;
  EXPECT_FALSE(thrashes(20) || pressure.stall.needs_cgroups);
  reclaimed_a_second = 1000;
  settings.thresholds[Signal::MemoryAvailable] = {};
  EXPECT_FALSE(thrashes(20) || pressure.stall.needs_cgroups);
}

TEST_F(RoomyStall, TheSamplerReadsCgroupsOnlyWhenAskedAndNotEachTime) {
  stall("kubepods/pod1", 1s);
  sampling::Sampler sampler({.root = host.path()}, nullptr);
  const auto sampled = [&](bool needed) {
    sampler.pace_by({.stall = {.needs_cgroups = needed}});
    return sampler.sample(settings).readings.stall->cgroups;
  };
  EXPECT_FALSE(sampled(false));
  const auto first = sampled(true);
  EXPECT_EQ(first->by_folder.size(), 1U);
  const auto second = sampled(true);
  EXPECT_TRUE(second == first || second->taken_at - first->taken_at >= 1s);
  EXPECT_FALSE(sampled(false));
}

}  // namespace
}  // namespace barostat::policy
