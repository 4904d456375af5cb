#include "tests/simulation/neighbours.h"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

// The analyzer loses track of a std::function in an aggregate. ASan checks these for leaks.
// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)
namespace barostat::testing {
namespace {

constexpr double kOneHour = 3600;
constexpr double kOneDay = 24 * kOneHour;

// A leak of hours on a tight node. Without it, the node would never go under its threshold.
struct SlowLeak {
  explicit SlowLeak(Trial& on) : trial(on) { trial.add_culprit(); }

  // After the neighbours are added.
  void play() {
    trial.add_bystanders();
    trial.live(trial.threshold + spare);
    SimulatedNode& node = *trial.node;
    trial.wait(begins - node.seconds());
    node.grow("leak", ramp(0, spare / lasts, 0));
    node.shortest_step_seconds = 10;
    node.shortest_short_step_seconds = 0.5;
    node.run(4 * lasts, [&] { return !node.deeds.empty(); });
    node.run(120);
  }
  // When the node goes short, if all are at their peaks.
  [[nodiscard]] double tips() const { return begins + lasts; }

  Trial& trial;
  double spare = trial.threshold * trial.dice.scale_between(0.8, 3);
  double begins = kOneHour * trial.dice.between(1, 6);
  double lasts = kOneHour * trial.dice.scale_between(3, 10);
};

// It takes `extra` more for `length` seconds, from `at` on, as a snapshot copies its pages.
double fork_at(double age, double at, double length, double extra) {
  return age >= at && age < at + length ? extra * (age - at) / length : 0;
}

// Returns the headroom. Its bystanders are steady, so that the trouble alone sets the lowest level.
double live_quietly(Trial& trial) {
  trial.may_give_threshold = false;
  trial.must_be_cured = false;
  trial.add_bystanders(0);
  const double headroom = trial.threshold * trial.dice.between(1.2, 2.5);
  trial.live(headroom);
  trial.wait(kOneHour * trial.dice.between(1, 3));
  trial.node->shortest_short_step_seconds = 0.2;
  return headroom;
}

// What takes a node with that headroom under its threshold, but not to the floor.
double dip_for(Trial& trial, double headroom) {
  return headroom - trial.threshold * trial.dice.between(0.6, 0.9);
}

}  // namespace

void add_cron_job(Trial& trial, double period, double length, double until) {
  const double size = trial.threshold * trial.dice.between(1, 4);
  SimulatedPod run = trial.ordinary_pod("report", size);
  run.is_job = true;
  run.starts_at = trial.dice.between(1, period);
  for (int number = 0; run.starts_at < until; ++number, run.starts_at += period) {
    const double peak = size * trial.dice.between(0.9, 1);
    run.name = fmt::format("report-{}", 29'000'000 + number);
    run.owner = "Job/" + run.name;
    run.use = ramp(peak / 10, peak / (0.8 * length), 0, peak);
    run.ends_at = run.starts_at + length;
    trial.pods.push_back(run);
  }
  trial.peaks += size;
}

void add_daily_peak(Trial& trial) {
  const double night = trial.threshold * trial.dice.between(0.7, 2);
  const double more = trial.threshold * trial.dice.between(1, 3);
  SimulatedPod shop = trial.ordinary_pod("shop", night + more / 2);
  shop.use = [=, phase = trial.dice.between(0, 1)](double age) {
    return night + more * std::pow(std::sin(std::numbers::pi * (age / kOneDay + phase)), 4);
  };
  trial.add(shop, night + more);
}

void leak_beside_a_warming_heap(Trial& trial) {
  SlowLeak leak(trial);
  const double size = trial.threshold * trial.dice.between(2, 5);
  const double warming = trial.dice.scale_between(600, 2 * kOneHour);
  SimulatedPod heap = trial.ordinary_pod("heap", size / 2);
  heap.use = [=, swing = sawtooth(1, 0.1, 90, 0)](double age) {
    return size * (1 - 0.6 * std::exp(-age / warming)) * swing(age);
  };
  heap.starts_at = std::max(1.0, leak.tips() - warming * trial.dice.between(1, 3));
  trial.pods.push_back(heap);
  trial.peaks += size;
  leak.play();
}

void leak_beside_forks(Trial& trial) {
  SlowLeak leak(trial);
  const double size = trial.threshold * trial.dice.between(1, 4);
  const double extra = size * trial.dice.between(0.3, 0.9);
  const double period = trial.dice.scale_between(300, kOneHour);
  const double length = trial.dice.between(30, 90);
  SimulatedPod store = trial.ordinary_pod("store", size);
  store.keeps_data = true;
  store.use = [=](double age) {
    return size + fork_at(std::fmod(age, period), 100, length, extra);
  };
  trial.add(store, size + extra);
  leak.play();
}

void leak_beside_builds(Trial& trial) {
  SlowLeak leak(trial);
  const double largest = 2 * trial.threshold;
  double at = 1;
  for (int number = 0; at < leak.tips() + leak.lasts; ++number) {
    const double size = largest * trial.dice.scale_between(0.1, 1);
    const double length = trial.dice.scale_between(120, 1500);
    trial.pods.push_back({.name = fmt::format("build-{}", number),
                          .use = ramp(size / 10, size / length * 2, 0, size),
                          .starts_at = at,
                          .ends_at = at + length,
                          .is_job = true});
    at += length + trial.dice.scale_between(600, kOneHour);
  }
  trial.peaks += largest;
  leak.play();
}

void leak_beside_a_cron_job(Trial& trial) {
  SlowLeak leak(trial);
  add_cron_job(trial, kOneHour, trial.dice.between(200, 1000), leak.tips() + leak.lasts);
  leak.play();
}

void leak_beside_a_daily_peak(Trial& trial) {
  SlowLeak leak(trial);
  leak.begins += kOneDay;
  add_daily_peak(trial);
  leak.play();
}

void leak_beside_a_refill(Trial& trial) {
  SlowLeak leak(trial);
  const double size = trial.threshold * trial.dice.between(1.5, 4);
  const double flushed = leak.tips() - trial.dice.between(0.1, 0.3) * leak.lasts;
  const Curve refill =
      ramp(size / 5, size / trial.dice.scale_between(20, kOneHour), leak.tips() + 600, size);
  SimulatedPod cache = trial.ordinary_pod("cache", size);
  cache.use = [=](double age) { return age < flushed ? size : refill(age); };
  trial.add(cache, size);
  leak.play();
}

void leak_beside_a_pull(Trial& trial) {
  SlowLeak leak(trial);
  const double size = trial.threshold * trial.dice.between(1.5, 4);
  trial.pods.push_back({.name = "api",
                        .use = ramp(0, size / trial.dice.scale_between(10, 180), 0, size),
                        .qos = Qos::Burstable,
                        .request = size * trial.dice.between(1, 1.5),
                        .starts_at = leak.tips(),
                        .pull = trial.dice.scale_between(60, 900)});
  trial.peaks += size;
  leak.play();
}

void important_leak_of_hours(Trial& trial) {
  SlowLeak leak(trial);
  SimulatedPod& pod = trial.pods.front();
  switch (trial.dice.count_between(0, 2)) {
    case 0: pod.priority = 1'000'000; break;
    case 1: pod.qos = Qos::Guaranteed, pod.request = trial.capacity; break;
    default: pod.kind = Kind::CriticalPod, trial.must_be_cured = false;
  }
  leak.play();
}

void awkward_leak(Trial& trial) {
  SlowLeak leak(trial);
  leak.lasts = trial.dice.scale_between(600, 3 * kOneHour);
  SimulatedPod& pod = trial.pods.front();
  const int sort = trial.dice.count_between(0, 2);
  pod.is_job = sort == 0;
  pod.has_budget = sort == 1;
  trial.must_be_cured = !pod.has_budget;
  if (sort == 2) {
    SimulatedPod old = pod;
    old.name = "old-version";
    old.owner = "ReplicaSet/web-" + (old.template_hash = "5b99f");
    old.ends_at = leak.begins - 30;
    pod.owner = "ReplicaSet/web-" + (pod.template_hash = "7c4d9");
    pod.starts_at = leak.begins - 20;
    trial.pods.push_back(old);
  }
  leak.play();
}

void untouchable_growth(Trial& trial) {
  trial.add({.name = "runtime.service", .use = steady(50), .kind = Kind::UntouchableService}, 50);
  const double size = live_quietly(trial) - trial.threshold * trial.dice.between(0.05, 0.9);
  const double seconds = trial.dice.scale_between(600, kOneHour);
  trial.node->grow("runtime.service", ramp(0, size / seconds, 0, size));
  trial.may_go = [&trial](const Deed& deed) {
    return deed.action.shortage.at_floor() && trial.follows_the_order(deed);
  };
  trial.wait(seconds + 120);
}

void first_fork(Trial& trial) {
  const double size = trial.threshold * trial.dice.between(2.5, 5);
  const double other = trial.threshold * trial.dice.between(1.5, 2.5);
  trial.add({.name = "store",
             .use = steady(size),
             .qos = Qos::Burstable,
             .request = size * trial.dice.between(0.8, 1.1),
             .keeps_data = true},
            size);
  trial.add({"batch", steady(other)}, other);
  const double extra = live_quietly(trial) - trial.threshold * trial.dice.between(0.2, 0.9);
  const double length = trial.dice.scale_between(10, 90);
  trial.node->grow("store", [=](double age) { return fork_at(age, 0, length, extra); });
  trial.may_go = [&trial](const Deed& deed) {
    return deed.name != "store" && trial.follows_the_order(deed);
  };
  trial.node->run(length + 60);
}

void job_dips(Trial& trial) {
  const double size = dip_for(trial, live_quietly(trial));
  for (int run = 0; run < 4; ++run) {
    const double rise = trial.dice.scale_between(10, 120);
    const std::string name = fmt::format("report-{}", 29'000'000 + run);
    trial.node->add({.name = name,
                     .use = ramp(0, size / rise, 0, size),
                     .owner = "Job/" + name,
                     .ends_at = trial.node->seconds() + rise + trial.dice.between(1, 10),
                     .is_job = true});
    trial.node->run(rise + 30);
  }
}

void harmless_arrival(Trial& trial) {
  const double size = trial.threshold * trial.dice.between(2, 4);
  trial.add(trial.ordinary_pod("api", size), size);
  const double other = dip_for(trial, live_quietly(trial));
  const double away = trial.dice.between(600, 5400);
  const Curve back = ramp(-0.8 * size, size / trial.dice.scale_between(10, 180), away, 0);
  trial.node->grow("api", back);
  trial.wait(60);
  trial.node->add({.name = "other",
                   .use = ramp(0, other / trial.dice.scale_between(5, 60), 0, other),
                   .qos = Qos::Burstable,
                   .request = other * trial.dice.between(1, 1.5),
                   .pull = trial.dice.scale_between(1, 300)});
  trial.node->shortest_short_step_seconds = 1;
  trial.wait(away + 900);
}

}  // namespace barostat::testing
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
