#include "tests/simulation/forecasts.h"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "tests/simulation/neighbours.h"

namespace barostat::testing {
namespace {

constexpr double kSecondsInHour = 3600;
constexpr double kSecondsInDay = 24 * kSecondsInHour;
// Shares no factor with the minute, so that looks fall on every part of a swing.
constexpr double kSecondsBetweenReadings = 7;

std::string tell_warning(const LeakWarning& warning) {
  return fmt::format("at {:.0f} s: {}", warning.at,
                     policy::describe_leak(Signal::MemoryAvailable, warning.leak));
}

// Returns the room over the threshold when all are at their peaks.
double boot_with_room(Trial& trial) {
  trial.add_bystanders();
  const double room = trial.threshold * trial.dice.between(1, 7);
  trial.live(trial.threshold + room);
  trial.node->shortest_step_seconds = kSecondsBetweenReadings;
  return room;
}

// `shape` goes from 0 to about 1 as its argument does, and on. The node must warn of this leak
// alone, once, with a quarter of the time to the threshold left.
std::string expect_named(Trial& trial, int replicas, const Curve& shape, double own_swing = 0) {
  const double level = trial.threshold * trial.dice.scale_between(0.1, 1.5);
  SimulatedPod pod = trial.ordinary_pod("leak", level);
  const Curve heap = sawtooth(1, own_swing, trial.dice.scale_between(5, 180), 0);
  pod.use = [=](double age) { return level * heap(age); };
  for (int at = 0; at < replicas; ++at) {
    pod.name = fmt::format("leak-{}", at);
    trial.add(pod, level);
  }
  const double room = boot_with_room(trial);
  SimulatedNode& node = *trial.node;
  node.run(trial.dice.scale_between(1, 12 * kSecondsInHour));
  const double seconds = kSecondsInHour * trial.dice.scale_between(1, 24);
  const double began = node.seconds();
  for (int at = 0; at < replicas; ++at) {
    const double share = room / replicas * (replicas > 1 ? trial.dice.between(0.8, 1.2) : 1);
    node.grow(fmt::format("leak-{}", at),
              [=, age_then = began - node.spec(at).starts_at](double age) {
                return share * shape(age / seconds) * heap(age_then + age);
              });
  }
  node.run(10 * seconds, [&] { return node.tainted; });
  const double took = node.seconds() - began;
  if (node.warnings.empty()) return fmt::format("no warning in {:.0f} s", took);
  const LeakWarning& last = node.warnings.back();
  const bool in_time = last.at > began && last.at - began <= 0.75 * took;
  if (node.warnings.size() == 1 && last.leak.consumer.name.starts_with("leak") && in_time)
    return "";
  return fmt::format("from {:.0f} s for {:.0f} s; {} warnings, the last {}", began, took,
                     node.warnings.size(), tell_warning(last));
}

double evenly(double part) { return part; }

std::string even_leak(Trial& trial) { return expect_named(trial, 1, evenly); }

std::string collected_leak(Trial& trial) {
  return expect_named(trial, 1, evenly, trial.dice.between(0.3, 0.5));
}

std::string leak_in_steps(Trial& trial) {
  const double steps = trial.dice.scale_between(10, 100);
  return expect_named(trial, 1, [=](double part) { return std::floor(part * steps) / steps; });
}

// Its speed swings by half, as with the traffic.
std::string wavering_leak(Trial& trial) {
  const double turns = 2 * std::numbers::pi * trial.dice.scale_between(1, 10);
  const double phase = trial.dice.between(0, 2 * std::numbers::pi);
  return expect_named(trial, 1, [=](double part) {
    return part + 0.5 * (std::sin(turns * part + phase) - std::sin(phase)) / turns;
  });
}

std::string leak_in_replicas(Trial& trial) {
  return expect_named(trial, trial.dice.count_between(2, 8), evenly);
}

std::string expect_quiet_day(Trial& trial) {
  boot_with_room(trial);
  trial.node->run(kSecondsInDay);
  return trial.node->warnings.empty() ? "" : tell_warning(trial.node->warnings.front());
}

// It takes one to five thresholds, at some time of the day, and the node has the room for that.
std::string quiet_with_cache(Trial& trial, const Curve& filled) {
  const double warm = trial.threshold * trial.dice.between(1, 5);
  const double from = trial.dice.chance(0.5) ? 0 : trial.dice.between(0, 18 * kSecondsInHour);
  SimulatedPod cache = trial.ordinary_pod("cache", warm * 1.1);
  cache.use = [=](double age) { return warm * (0.1 + filled(std::max(0.0, age - from))); };
  trial.add(cache, warm * 1.1);
  return expect_quiet_day(trial);
}

std::string cache_that_loads(Trial& trial) {
  return quiet_with_cache(trial, ramp(0, 1 / trial.dice.scale_between(60, 1200), 0, 1));
}

// The fuller it is, the fewer misses add to it.
std::string cache_that_warms(Trial& trial) {
  const double seconds = trial.dice.scale_between(300, 4 * kSecondsInHour);
  return quiet_with_cache(trial, [=](double age) { return 1 - std::exp(-age / seconds); });
}

std::string day_and_night(Trial& trial) {
  const double phase = trial.dice.between(0, 1);
  for (int count = trial.dice.count_between(1, 3); count > 0; --count) {
    const double level = trial.threshold * trial.dice.between(0.5, 2);
    const double depth = trial.dice.between(0.1, 0.3);
    SimulatedPod shop = trial.ordinary_pod(fmt::format("shop-{}", count), level);
    shop.use = swinging(level, kSecondsInDay, phase, depth);
    trial.add(shop, level * (1 + depth));
  }
  return expect_quiet_day(trial);
}

std::string nightly_job(Trial& trial) {
  add_cron_job(trial, kSecondsInDay, kSecondsInHour * trial.dice.scale_between(0.5, 4),
               kSecondsInDay);
  return expect_quiet_day(trial);
}

std::string second_daily_peak(Trial& trial) {
  add_daily_peak(trial);
  boot_with_room(trial);
  SimulatedNode& node = *trial.node;
  node.run(kSecondsInDay * 1.05);
  node.run(kSecondsInDay, [&] { return !node.forecast.leaks.empty(); });
  return node.forecast.leaks.empty() ? "" : tell_warning({node.forecast.leaks[0], node.seconds()});
}

}  // namespace

const std::vector<ForecastFamily>& all_forecast_families() {
  static const std::vector<ForecastFamily> families{
      {"An even leak", 10, even_leak},
      {"A leak under a collector's swing", 10, collected_leak},
      {"A leak in 10 to 100 steps", 10, leak_in_steps},
      {"A leak whose speed swings by half", 10, wavering_leak},
      {"Two to eight replicas leak", 10, leak_in_replicas},
      {"Healthy: collectors", 1, expect_quiet_day},
      {"Healthy: a cache loads evenly for 1 to 20 minutes", 1, cache_that_loads},
      {"Healthy: a cache warms ever more slowly, for hours", 1, cache_that_warms},
      {"Healthy: use follows day and night", 1, day_and_night},
      {"Healthy: a nightly Job climbs for up to 4 hours", 1, nightly_job},
      {"Healthy: a large daily peak, on its second day", 5, second_daily_peak},
  };
  return families;
}

std::vector<std::string> play_forecasts(std::size_t place, std::uint64_t first_seed, int nodes) {
  const ForecastFamily& family = all_forecast_families().at(place);
  std::vector<std::string> failures;
  for (std::uint64_t seed = first_seed; seed < first_seed + nodes; ++seed) {
    Trial trial(seed << 8 | (255 - place), policy::EvictionOrder::Qos);
    const std::string wrong = family.play(trial);
    if (wrong.empty()) continue;
    failures.push_back(fmt::format("seed {}, T {:.0f}: {}", seed, trial.threshold, wrong));
  }
  return failures;
}

}  // namespace barostat::testing
