#include <gtest/gtest.h>

#include "agent/base/text.h"
#include "agent/policy/forecast/consumers.h"
#include "tests/simulation/forecasts.h"

namespace barostat::testing {
namespace {

constexpr double kAnHour = 3600;

// 1,000 MiB over its threshold of 400, before the pods.
SimulatedNode node_that_looks_ahead(const std::vector<SimulatedPod>& pods,
                                    Signal signal = Signal::MemoryAvailable) {
  SimulatedNode node(8192, 1400, pods, signal);
  node.give_threshold(400);
  node.shortest_step_seconds = 10;
  return node;
}

Curve hourly_ramp(double per_hour, double to = 1e12) {
  return ramp(100, per_hour / kAnHour, 0, to);
}

std::string first_warning(const SimulatedNode& node, Signal signal = Signal::MemoryAvailable) {
  return node.warnings.empty() ? "" : describe_leak(signal, node.warnings.front().leak);
}

TEST(LeakWarnings, EachFamilyHoldsOnAFewNodes) {
  for (std::size_t place = 0; place < all_forecast_families().size(); ++place) {
    const ForecastFamily& family = all_forecast_families()[place];
    EXPECT_EQ(join(play_forecasts(place, 1, 1), "\n"), "") << family.name;
  }
}

TEST(LeakWarnings, ALeakIsNamedOnceWithItsPaceAndTimeAndNothingIsDone) {
  SimulatedNode node = node_that_looks_ahead({{"leak", hourly_ramp(40)}, {"idle", steady(180)}});
  node.run(12 * kAnHour);
  node.restart_barostat();
  node.run(5.5 * kAnHour);
  ASSERT_EQ(node.warnings.size(), 1U);
  EXPECT_EQ(first_warning(node),
            "pod default/leak grows 40Mi an hour; the node reaches its threshold of "
            "memory.available in about 8 hours");
  EXPECT_EQ(node.forecast.leaks.size(), 1U);
  EXPECT_NEAR(seconds_of(node.forecast.time_to_threshold.value()), kAnHour / 2, 120);
  EXPECT_FALSE(node.tainted);
  EXPECT_EQ(node.story(), "");
}

TEST(LeakWarnings, ALeakThatStopsIsNoLongerOne) {
  SimulatedNode node = node_that_looks_ahead({{"leak", hourly_ramp(300, 800)}});
  node.run(2.3 * kAnHour);
  EXPECT_EQ(node.forecast.leaks.size(), 1U);
  node.run(1.5 * kAnHour);
  EXPECT_TRUE(node.forecast.leaks.empty());
  EXPECT_FALSE(node.forecast.time_to_threshold);
}

TEST(LeakWarnings, APodThatItsOwnLimitStopsFirstIsNoThreatToTheNode) {
  for (const double limit : {900, 1100}) {
    SimulatedNode node =
        node_that_looks_ahead({{.name = "leak", .use = hourly_ramp(300), .limit = limit}});
    node.run(2.5 * kAnHour);
    EXPECT_EQ(node.warnings.size(), limit > 1000 ? 1U : 0U) << limit;
    EXPECT_EQ(node.forecast.time_to_threshold.has_value(), limit > 1000) << limit;
  }
}

TEST(LeakWarnings, AnotherPodsSpurtMakesNoLeakOfSlowGrowth) {
  SimulatedNode node =
      node_that_looks_ahead({{"slow", hourly_ramp(30)}, {"job", ramp(10, 0.6, 5 * kAnHour, 400)}});
  node.run(6 * kAnHour);
  EXPECT_EQ(first_warning(node), "");
}

TEST(LeakWarnings, NameAServiceReplicasThreadsAVolumeAndAFolder) {
  const auto warning_of = [](const std::vector<SimulatedPod>& pods, Signal signal) {
    SimulatedNode node = node_that_looks_ahead(pods, signal);
    node.run(2.5 * kAnHour);
    EXPECT_EQ(node.warnings.size(), 1U);
    const std::string text = first_warning(node, signal);
    return text.substr(0, text.find(';'));
  };
  EXPECT_EQ(warning_of({{.name = "backup.service", .use = hourly_ramp(300), .kind = Kind::Service}},
                       Signal::MemoryAvailable),
            "backup.service grows 300Mi an hour");
  EXPECT_EQ(warning_of({{.name = "a", .use = hourly_ramp(150), .owner = "StatefulSet/db"},
                        {.name = "b", .use = hourly_ramp(150), .owner = "StatefulSet/db"}},
                       Signal::MemoryAvailable),
            "StatefulSet/db in default, with 2 pods here, grows 300Mi an hour");
  EXPECT_TRUE(warning_of({{"forks", hourly_ramp(300)}}, Signal::PidAvailable)
                  .ends_with(" threads an hour"));
  EXPECT_EQ(warning_of({{"logs", hourly_ramp(300)}}, Signal::NodefsAvailable),
            "pod default/logs grows 300Mi an hour");
  EXPECT_EQ(warning_of({{.name = "db", .use = steady(1), .volume = hourly_ramp(300)}},
                       Signal::NodefsAvailable),
            "the volume /volumes/db of pod default/db grows 300Mi an hour");
  EXPECT_EQ(warning_of({{.name = "var/log/journal", .use = hourly_ramp(300), .kind = Kind::Folder}},
                       Signal::NodefsAvailable),
            "the journal /var/log/journal grows 300Mi an hour");
}

TEST(LeakWarnings, AFolderThatFilledTheDiskAndWasCleanedUpIsFollowedAfresh) {
  const Curve cleaned = [](double age) {
    return age < kAnHour ? std::min(age, 1050.0) : (age - kAnHour) / 12;
  };
  SimulatedNode node = node_that_looks_ahead(
      {{.name = "logs", .use = cleaned, .kind = Kind::Folder}}, Signal::NodefsAvailable);
  node.run(3.5 * kAnHour);
  EXPECT_EQ(node.warnings.size(), 1U);
}

TEST(LeakWarnings, OneFilesystemWarnsByOneSignal) {
  constexpr std::array kBoth{Signal::NodefsAvailable, Signal::ImagefsAvailable};
  const auto quiet = [&](int nodefs_threshold, int imagefs_threshold, const char* imagefs_device) {
    policy::Round round;
    round.pressure_settings.thresholds[kBoth[0]].hard = {{.at_least = Amount(nodefs_threshold)}};
    round.pressure_settings.thresholds[kBoth[1]].hard = {{.at_least = Amount(imagefs_threshold)}};
    for (int minute = 0; minute < 180; ++minute) {
      const Instant now(1h + 1min * minute);
      const Level level{Amount(2000 - 10 * minute), Amount(3000)};
      Readings readings;
      readings.signals[kBoth[0]] = {.level = level, .taken_at = now, .device = "8:1"};
      readings.signals[kBoth[1]] = {.level = level, .taken_at = now, .device = imagefs_device};
      round.read({readings, now});
      for (const Signal signal : kBoth) round.decide(signal, {}, {});
    }
    return std::pair(round.take_forecast(kBoth[0]).leaks.empty(),
                     round.take_forecast(kBoth[1]).leaks.empty());
  };
  EXPECT_EQ(quiet(100, 150, "8:1"), std::pair(true, false));
  EXPECT_EQ(quiet(100, 100, "8:1"), std::pair(false, true));
  EXPECT_EQ(quiet(100, 150, "8:2"), std::pair(false, false));
}

TEST(TopConsumers, TheLikeliestCauseComesFirstAndASwingIsNoGrowth) {
  SimulatedNode node =
      node_that_looks_ahead({{"collector", sawtooth(600, 0.5, 70, 0)}, {"leak", hourly_ramp(60)}});
  node.run(2 * kAnHour);
  const policy::Consumers consumers = node.consumers();
  const auto mib = [](std::optional<Amount> amount) {
    return static_cast<double>(amount.value().count()) / (1 << 20);
  };
  const policy::Consumer& first = consumers.all.at(0);
  EXPECT_EQ(first.name, "default/leak");
  EXPECT_NEAR(mib(first.use), 220, 1);
  EXPECT_LT(mib(first.usual), 170);
  EXPECT_NEAR(mib(first.growth_per_hour), 60, 2);
  EXPECT_TRUE(std::is_sorted(first.peaks.begin(), first.peaks.end()));
  EXPECT_LT(first.peaks.front(), first.peaks.back());
  ASSERT_GE(consumers.all.size(), 2U);
  for (std::size_t at = 1; at < consumers.all.size(); ++at) {
    EXPECT_NEAR(mib(consumers.all[at].growth_per_hour), 0, 1) << consumers.all[at].name;
  }
}

}  // namespace
}  // namespace barostat::testing
