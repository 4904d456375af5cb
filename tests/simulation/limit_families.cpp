#include "tests/simulation/limit_families.h"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "tests/simulation/limited_pod.h"

namespace barostat::testing {
namespace {

constexpr double kHourInSeconds = 3600;
constexpr double kDayInSeconds = 24 * kHourInSeconds;

// A share of its peak. Half of the collectors keep strict time. The others follow the traffic, and
// each of their cycles has its own depth.
Curve collector(Dice& dice) {
  const double swing = dice.between(0.1, 0.5);
  const double period = dice.scale_between(5, 600);
  const double phase = dice.between(0, 1);
  if (dice.chance(0.5)) return sawtooth(1, swing, period, phase);
  return [=, wander = period * dice.scale_between(5, 50)](double age) {
    const double cycles =
        (age + 0.05 * wander * std::sin(age / wander * 2 * std::numbers::pi)) / period + phase;
    const double depth =
        swing * (1 + 0.2 * std::sin(std::floor(cycles) * std::floor(cycles) * phase));
    return 1 - depth * (1 - std::fmod(cycles, 1));
  };
}

// `share` is of its limit. Half of the pods are seen to start, which takes up to two minutes.
LimitedPod pod_with(Dice& dice, const Curve& share) {
  const double limit = dice.scale_between(64, 8192);
  const bool starts = dice.chance(0.5);
  const double start = starts ? dice.scale_between(2, 120) : 1e-9;
  return {limit, [=](double age) { return limit * share(age) * std::min((age + 1) / start, 1.0); },
          starts};
}

// `shape` is its peaks as a share of the highest.
LimitedPod healthy_pod(Dice& dice, const Curve& shape) {
  const double peak = dice.between(0.8, 0.95);
  return pod_with(
      dice, [=, heap = collector(dice)](double age) { return peak * shape(age) * heap(age); });
}

std::string expect_no_leak(LimitedPod pod, double after = 0) {
  pod.run(after);
  pod.leaked_at.reset();
  pod.run(kDayInSeconds);
  return pod.leaked_at ? fmt::format("a leak at {:.0f} s", *pod.leaked_at) : "";
}

std::string steady_heap(Dice& dice) { return expect_no_leak(healthy_pod(dice, steady(1))); }

std::string heap_that_loads(Dice& dice) {
  const Curve loads =
      ramp(0.1, 0.9 / dice.scale_between(60, 1200), dice.between(0, 18 * kHourInSeconds), 1);
  return expect_no_leak(healthy_pod(dice, loads));
}

std::string heap_that_warms(Dice& dice) {
  const double warming = dice.scale_between(300, 4 * kHourInSeconds);
  return expect_no_leak(
      healthy_pod(dice, [=](double age) { return 1 - 0.7 * std::exp(-age / warming); }));
}

Curve by_time_of_day(Dice& dice) {
  const double depth = dice.between(0.05, 0.3);
  const double phase = dice.between(0, 1);
  return swinging(1 / (1 + depth), kDayInSeconds, phase, depth);
}

std::string second_day(Dice& dice) {
  const Curve shape = by_time_of_day(dice);
  return expect_no_leak(healthy_pod(dice, shape), kDayInSeconds * 1.05);
}

std::string first_day_near_limit(Dice& dice) {
  const Curve peaks = swinging(0.875, kDayInSeconds, dice.between(0, 1), 0.075 / 0.875);
  return expect_no_leak(
      pod_with(dice, [=, heap = collector(dice)](double age) { return peaks(age) * heap(age); }));
}

// Every few minutes to half an hour, its peaks have moved by up to 3% of its limit.
std::string wandering_heap(Dice& dice) {
  const double period = dice.scale_between(120, 1800);
  std::vector<double> peaks{dice.between(0.8, 0.95)};
  while (static_cast<double>(peaks.size() - 1) * period <= kDayInSeconds) {
    peaks.push_back(std::clamp(peaks.back() + dice.between(-0.03, 0.03), 0.8, 0.95));
  }
  return expect_no_leak(pod_with(dice, [=, heap = collector(dice)](double age) {
    const auto at = static_cast<std::size_t>(age / period);
    return std::lerp(peaks.at(at), peaks.at(at + 1), std::fmod(age / period, 1)) * heap(age);
  }));
}

struct LimitLeak {
  double begins;
  double lasts;
  Curve share;
};

// `shape` goes from 0 to 1 as its argument does, and the pod's peaks from their usual to its limit.
LimitLeak leak_of(Dice& dice, double shortest, const Curve& shape, const Curve& heap = steady(1)) {
  const double usual = dice.between(0.1, 0.85);
  const double begins = dice.scale_between(1, 12 * kHourInSeconds);
  const double lasts = dice.scale_between(shortest, kDayInSeconds);
  return {begins, lasts, [=](double age) {
            return (usual + (1 - usual) * shape(std::max(age - begins, 0.0) / lasts)) * heap(age);
          }};
}

std::string expect_warned(Dice& dice, const Curve& shape, const Curve& heap = steady(1),
                          int lives = 1) {
  const LimitLeak leak = leak_of(dice, kHourInSeconds, shape, heap);
  LimitedPod pod = pod_with(dice, leak.share);
  for (int life = 0; life < lives; ++life) pod.run(leak.begins + 2 * leak.lasts);
  if (pod.killed_at && pod.leaked_at && (lives > 1 || pod.warned_at.size() == 1)) return "";
  return fmt::format("{} warnings of a leak of {:.0f} s from {:.0f}%", pod.warned_at.size(),
                     leak.lasts, leak.share(0) * 100);
}

double in_proportion(double part) { return part; }

std::string even_to_limit(Dice& dice) { return expect_warned(dice, in_proportion); }

std::string collected_to_limit(Dice& dice) {
  return expect_warned(dice, in_proportion, collector(dice));
}

std::string steps_to_limit(Dice& dice) {
  const double steps = std::round(dice.scale_between(10, 100));
  return expect_warned(dice, [=](double part) { return std::floor(part * steps) / steps; });
}

std::string wavering_to_limit(Dice& dice) {
  const double turns = 2 * std::numbers::pi * dice.scale_between(1, 10);
  const double phase = dice.between(0, 2 * std::numbers::pi);
  return expect_warned(dice, [=](double part) {
    return part + 0.5 * (std::sin(turns * part + phase) - std::sin(phase)) / turns;
  });
}

std::string again_to_limit(Dice& dice) { return expect_warned(dice, in_proportion, steady(1), 2); }

std::string evicted_in_time(Dice& dice) {
  const Curve heap = dice.chance(0.5) ? collector(dice) : steady(1);
  const LimitLeak leak = leak_of(dice, 60, in_proportion, heap);
  LimitedPod pod = pod_with(dice, leak.share);
  pod.pod.evict_at_limit_share = 0.9;
  pod.run(leak.begins + 2 * leak.lasts);
  return pod.due_at > leak.begins
             ? ""
             : fmt::format("a leak of {:.0f} s from {:.0f}%", leak.lasts, leak.share(0) * 100);
}

std::string not_evicted(Dice& dice) {
  LimitedPod pod = healthy_pod(dice, steady(1));
  pod.run(kHourInSeconds);
  pod.settings.evict_at_limit_share = 0.9;
  pod.run(kDayInSeconds);
  return pod.due_at ? fmt::format("due at {:.0f} s", *pod.due_at) : "";
}

}  // namespace

const std::vector<LimitFamily>& all_limit_families() {
  static const std::vector<LimitFamily> families{
      {"An even leak", 10, even_to_limit},
      {"A leak under a collector's swing", 10, collected_to_limit},
      {"A leak in 10 to 100 steps", 10, steps_to_limit},
      {"A leak whose speed swings by half", 10, wavering_to_limit},
      {"An even leak again, after its kill", 10, again_to_limit},
      {"Healthy: a collector", 1, steady_heap},
      {"Healthy: it loads evenly for 1 to 20 minutes", 1, heap_that_loads},
      {"Healthy: it warms ever more slowly, for hours", 1, heap_that_warms},
      {"Healthy: it follows day and night, on its second day", 1, second_day},
      {"Healthy: it follows day and night from 80 to 95%, on its first day", 1,
       first_day_near_limit},
      {"Healthy: it wanders between 80 and 95%", 1, wandering_heap},
      {"`evict-at-limit = 90%`: a leak of a minute or more", 10, evicted_in_time},
      {"`evict-at-limit = 90%`: healthy, and known for an hour", 1, not_evicted},
  };
  return families;
}

std::vector<std::string> play_limits(std::size_t place, std::uint64_t first_seed, int pods) {
  std::vector<std::string> failures;
  for (std::uint64_t seed = first_seed; seed < first_seed + pods; ++seed) {
    Dice dice(seed << 8 | place);
    const std::string wrong = all_limit_families().at(place).play(dice);
    if (!wrong.empty()) failures.push_back(fmt::format("seed {}: {}", seed, wrong));
  }
  return failures;
}

}  // namespace barostat::testing
