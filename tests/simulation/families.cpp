#include "tests/simulation/families.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/policy/eviction/explanation.h"
#include "tests/simulation/neighbours.h"

namespace barostat::testing {
namespace {

constexpr double kHour = 3600;
constexpr std::int32_t kHighPriority = 1'000'000'000;

Curve growing(double per_second, double to = 1e12) { return ramp(0, per_second, 0, to); }

// The culprit. Before it, pods over their requests, until it has taken two more thresholds.
Verdict room_then_the_culprit(const Trial& trial) {
  return [&trial](const Deed& deed) {
    const auto& deeds = trial.node->deeds;
    const Deed& first = *std::find_if(deeds.begin(), deeds.end(), only(deed.name));
    // The culprit was added first.
    const double taken = first.uses.front() - deeds.front().uses.front();
    return deed.name == "leak" ||
           (trial.was_over_its_request(first) && taken < 2 * trial.threshold);
  };
}

// Returns the headroom.
double live_among_bystanders(Trial& trial, double least_thresholds = 2) {
  trial.add_bystanders();
  const double headroom = trial.threshold * trial.dice.between(least_thresholds, 8);
  trial.live(headroom);
  return headroom;
}

void leak_steadily(Trial& trial) {
  const double speed = trial.leak_speed();
  trial.node->grow("leak", growing(speed));
  trial.run_until_lost("leak", speed);
}

// The leak takes the node to a little over its threshold. Then an ordinary pod takes it under.
void leak_then_start_a_pod(Trial& trial, double leak_seconds, double pause_seconds, bool goes_on) {
  trial.add_culprit();
  const double threshold = trial.threshold;
  const double headroom = live_among_bystanders(trial, 4);
  const double left = threshold * trial.dice.between(1.05, goes_on ? 1.3 : 1.8);
  const double leaked = headroom - left;
  trial.node->grow("leak", growing(leaked / leak_seconds, goes_on ? 1e12 : leaked));
  trial.wait(leak_seconds + pause_seconds);
  const double size = trial.node->available() - threshold * trial.dice.between(0.6, 0.9);
  trial.node->add(trial.ordinary_pod("newcomer", std::min(size, left - threshold / 4)));
  trial.must_be_cured = goes_on;  // one that has stopped may be a cache that has filled
  trial.node->shortest_step_seconds = 0.1;
  trial.node->run(300);
}

void steady_leak(Trial& trial) {
  trial.add_culprit();
  live_among_bystanders(trial);
  // With no API server there is only the floor, however long that takes.
  trial.must_be_cured = trial.node->api_up = trial.dice.chance(0.8);
  leak_steadily(trial);
}

void uneven_leak(Trial& trial) {
  trial.add_culprit();
  live_among_bystanders(trial);
  const double step = trial.threshold * trial.dice.scale_between(0.05, 0.8);
  const double period = trial.dice.scale_between(2, 60);
  const Curve in_steps = [=](double age) {
    return step * std::floor(age / period) + std::min(step, 1024 * std::fmod(age, period));
  };
  const Curve collected = [=, heap = sawtooth(1, 0.3, period, 0)](double age) {
    return step * age / period * heap(age);
  };
  trial.node->grow("leak", trial.dice.chance(0.5) ? in_steps : collected);
  while (!trial.node->has_lost("leak") && !trial.node->ran_out) {
    trial.run_until_lost("leak", trial.threshold / 5);
  }
}

void leak_of_hours(Trial& trial) {
  leak_then_start_a_pod(trial, kHour * trial.dice.scale_between(2, 12), 0, true);
}

void leak_that_pauses(Trial& trial) {
  const double leak_seconds = trial.dice.scale_between(60, 1800);
  leak_then_start_a_pod(trial, leak_seconds, trial.dice.scale_between(30, 1800), false);
}

void leak_that_paused_long_ago(Trial& trial) {
  const double leak_seconds = trial.dice.scale_between(60, 2 * kHour);
  leak_then_start_a_pod(trial, leak_seconds, kHour * trial.dice.between(3, 24), false);
}

void one_allocation(Trial& trial) {
  trial.add_culprit();
  live_among_bystanders(trial);
  const double size = trial.node->available() - trial.threshold * trial.dice.between(0.3, 0.9);
  trial.node->grow("leak", growing(2048, size));
  trial.node->run(300, [&] { return trial.node->has_lost("leak"); });
  trial.node->run(40);
}

void leaks_side_by_side(Trial& trial, int count, bool replicas) {
  for (int at = 0; at < count; ++at) {
    SimulatedPod pod = replicas && at > 0 ? trial.pods.front() : trial.add_culprit();
    pod.name = fmt::format("leak-{}", at);
    pod.owner = replicas ? "ReplicaSet/leak" : "ReplicaSet/" + pod.name;
    if (replicas && at > 0) trial.add(pod, pod.use(0));
    trial.pods.back() = pod;
  }
  live_among_bystanders(trial);
  const double speed = trial.dice.scale_between(trial.threshold / 600, 1024);
  for (int at = 0; at < count; ++at) {
    const double share = replicas ? trial.dice.between(0.8, 1.2) : trial.dice.scale_between(0.5, 2);
    trial.node->grow(fmt::format("leak-{}", at), growing(speed * share / count));
  }
  trial.run_until_lost("leak", speed);
}

void several_leaks(Trial& trial) {
  leaks_side_by_side(trial, trial.dice.count_between(2, 3), false);
}
void leaking_replicas(Trial& trial) {
  leaks_side_by_side(trial, trial.dice.count_between(4, 8), true);
}

void judge_by_the_order(Trial& trial, double seconds) {
  trial.may_go = [&trial](const Deed& deed) { return trial.follows_the_order(deed); };
  trial.must_be_cured = false;  // there is no culprit
  trial.node->shortest_step_seconds = 0.1;
  trial.node->run(seconds);
}

void all_grow(Trial& trial) {
  trial.add_bystanders();
  const double share = trial.dice.between(0.1, 0.3);
  const double left = trial.threshold * trial.dice.between(0.3, 0.8);
  trial.live(std::max(left + share * trial.peaks, 1.1 * trial.threshold));
  const double seconds = trial.dice.scale_between(30, 1200);
  for (const SimulatedPod& pod : trial.pods) {
    const double own = share * trial.dice.between(0.8, 1.2);
    trial.node->grow(pod.name, [=, level = pod.use(0)](double age) {
      return level * own * std::min(1.0, age / seconds);
    });
  }
  judge_by_the_order(trial, seconds + 120);
}

void start_up_storm(Trial& trial) {
  const double headroom = live_among_bystanders(trial);
  const double total = headroom - trial.threshold * trial.dice.between(0.1, 0.6);
  std::vector<double> weights(trial.dice.count_between(6, 20));
  double sum = 0;
  for (double& weight : weights) sum += weight = trial.dice.between(1, 2);
  for (std::size_t at = 0; at < weights.size(); ++at) {
    const double level = total * weights[at] / sum;
    SimulatedPod pod = trial.ordinary_pod(fmt::format("new-{}", at), level);
    pod.use = growing(level / trial.dice.between(2, 20), level);
    pod.starts_at = trial.node->seconds() + trial.dice.between(0, 15);
    trial.node->add(pod);
  }
  judge_by_the_order(trial, 180);
  trial.may_go = [&trial](const Deed& deed) {
    return trial.follows_the_order(deed) || deed.action.cause == "default/" + deed.name;
  };
}

void host_leak(Trial& trial) {
  trial.add_culprit().kind = Kind::Service;
  trial.pods.back().starts_at = 0;
  live_among_bystanders(trial);
  trial.must_be_cured = false;  // until the floor
  leak_steadily(trial);
}

void critical_leak(Trial& trial) {
  trial.add_culprit().kind = Kind::CriticalPod;
  live_among_bystanders(trial);
  trial.may_go = [after_room = room_then_the_culprit(trial)](const Deed& deed) {
    return after_room(deed) && (deed.name != "leak" || deed.action.method == policy::Method::Kill);
  };
  trial.must_be_cured = false;  // until the floor
  leak_steadily(trial);
}

void leak_within_a_request(Trial& trial) {
  SimulatedPod& leak = trial.add_culprit();
  leak.qos = Qos::Guaranteed;
  leak.request = trial.capacity;
  live_among_bystanders(trial);
  trial.wait(kHour);  // until then it may fill its request
  trial.may_go = room_then_the_culprit(trial);
  trial.must_be_cured = false;  // until the floor
  leak_steadily(trial);
}

double live_with_priorities(Trial& trial) {
  trial.add_culprit().priority = kHighPriority;
  const double level = trial.threshold * trial.dice.between(0.5, 2.5);
  trial.add({.name = "batch", .use = steady(level), .priority = -100}, level);
  return live_among_bystanders(trial);
}

void important_pod_grows(Trial& trial) {
  const double size = live_with_priorities(trial) - trial.threshold * trial.dice.between(0.3, 0.9);
  trial.node->grow("leak",
                   growing(std::min(2048.0, size / trial.dice.scale_between(1, 300)), size));
  trial.may_go = [](const Deed& deed) { return deed.name != "leak"; };
  trial.node->shortest_step_seconds = 0.025;
  trial.node->run(480);
}

void important_pod_leaks(Trial& trial) {
  live_with_priorities(trial);
  trial.may_go = room_then_the_culprit(trial);
  leak_steadily(trial);
}

void restart_in_mid_leak(Trial& trial) {
  trial.add_culprit();
  live_among_bystanders(trial);
  const double speed = trial.leak_speed();
  const double restart_under = trial.threshold * trial.dice.between(0.9, 2);
  trial.node->grow("leak", growing(speed));
  trial.node->shortest_step_seconds = std::min(0.25, trial.threshold / speed / 100);
  trial.node->run(
      1e6, [&] { return trial.node->available() < restart_under || !trial.node->deeds.empty(); });
  trial.node->restart_barostat();
  trial.run_until_lost("leak", speed);
}

void cache_then_leak(Trial& trial) {
  const double warm = trial.threshold * trial.dice.between(1, 5);
  SimulatedPod cache = trial.ordinary_pod("cache", warm * 1.1);
  cache.use = steady(warm / 10);
  trial.add(cache, warm * 1.1);
  trial.add_culprit();
  live_among_bystanders(trial);
  const double seconds = trial.dice.scale_between(60, 1200);
  trial.node->grow("cache", growing(warm / seconds, warm));
  trial.wait(seconds + trial.dice.scale_between(300, 6 * kHour));
  leak_steadily(trial);
}

void collector_dips(Trial& trial) {
  trial.add_bystanders(0);
  const double peak = trial.threshold * trial.dice.between(1, 5);
  const double swing = trial.dice.between(0.3, 0.5);
  const double period = trial.dice.scale_between(10, 120);
  SimulatedPod collector = trial.ordinary_pod("collector", peak);
  collector.use = sawtooth(peak, swing, period, 0);
  trial.add(collector, peak);
  const double depth = peak * swing / period * trial.dice.between(0.3, 2.5);
  trial.live(trial.threshold * 1.1);
  trial.node->host_use = steady(trial.threshold * 0.1 + std::min(depth, 0.4 * trial.threshold));
  trial.node->run(600);
}

void job_bursts(Trial& trial) {
  trial.add_culprit("job");
  trial.add_bystanders();
  trial.live(trial.threshold * trial.dice.between(1.2, 3));
  const double size = trial.node->available() - trial.threshold * trial.dice.between(0.4, 0.95);
  const double speed = std::min(2048.0, size / trial.dice.between(0.2, 1.5));
  const double ends = size / speed + trial.dice.between(0.5, 1.5);
  trial.node->grow("job", [=](double age) { return age < ends ? std::min(size, speed * age) : 0; });
  trial.node->run(ends + 30);
}

}  // namespace

const std::vector<Family>& all_families() {
  static const std::vector<Family> families{
      {"A steady leak among collectors", "The leak", 2, steady_leak},
      {"A leak in steps, or itself a sawtooth", "The leak", 2, uneven_leak},
      {"A leak of hours, tipped over by a small job", "The leak", 2, leak_of_hours},
      {"A leak pauses; then an ordinary pod starts", "The leak, or nobody", 2, leak_that_pauses},
      {"One allocation from above 2T to under T", "That pod", 2, one_allocation},
      {"Two or three leaks", "Any leak", 2, several_leaks},
      {"Four or more replicas leak", "Any replica", 2, leaking_replicas},
      {"All pods grow a little", "By the order", 2, all_grow},
      {"A start-up storm", "The cause, or by the order", 2, start_up_storm},
      {"A host service leaks", "Its process", 2, host_leak},
      {"A critical pod leaks", "Room, then its container", 2, critical_leak},
      {"Growth within a request", "Room, then it", 2, leak_within_a_request},
      {"A high-priority pod grows, and stops", "Lower pods", 2, important_pod_grows},
      {"A high-priority pod leaks", "Room, then it", 2, important_pod_leaks},
      {"A restart in mid-leak", "The leak", 2, restart_in_mid_leak},
      {"A cache warms up; later another pod leaks", "The leak", 5, cache_then_leak},
      {"A collector dips the node under T", "Nobody", 2, collector_dips},
      {"A job's burst does, for a second or two", "Nobody", 25, job_bursts},
      {"A leak that paused 3 to 24 hours ago", "The leak, or nobody", 25,
       leak_that_paused_long_ago},
      {"A leak of hours beside a heap that warms", "The leak", 5, leak_beside_a_warming_heap},
      {"The same beside a store that forks", "The leak", 2, leak_beside_forks},
      {"The same beside build pods", "The leak", 2, leak_beside_builds},
      {"The same beside a CronJob", "The leak", 2, leak_beside_a_cron_job},
      {"The same beside a daily peak", "The leak", 5, leak_beside_a_daily_peak},
      {"The same beside a cache that fills again", "The leak", 3, leak_beside_a_refill},
      {"The same beside a pod that starts after a long pull", "The leak", 3, leak_beside_a_pull},
      {"An important or critical pod leaks for hours", "The leak", 5, important_leak_of_hours},
      {"A new version, a Job or a pod with a budget leaks", "The leak", 3, awkward_leak},
      {"An untouchable service grows, and stops", "By the order, at the floor", 2,
       untouchable_growth},
      {"A store's first fork", "By the order, or nobody", 3, first_fork},
      {"A Job's run takes the node under T", "Nobody", 3, job_dips},
      {"A pod arrives, or returns to its size", "Nobody", 8, harmless_arrival},
  };
  return families;
}

Tally play_family(std::size_t place, std::uint64_t first_seed, int nodes,
                  policy::EvictionOrder order) {
  constexpr double kTooLongShort = 120;
  const Family& family = all_families().at(place);
  Tally tally;
  for (std::uint64_t seed = first_seed; seed < first_seed + nodes; ++seed) {
    Trial trial(seed << 8 | place, order);
    family.play(trial);
    const SimulatedNode& node = *trial.node;
    const auto wrong = std::find_if_not(node.deeds.begin(), node.deeds.end(), trial.may_go);
    const bool left_short = trial.must_be_cured && node.longest_shortage_seconds > kTooLongShort;
    tally.acted += node.deeds.empty() ? 0 : 1;
    tally.ran_out += node.ran_out ? 1 : 0;
    if (!node.ran_out && !left_short && wrong == node.deeds.end()) continue;
    ++tally.failed;
    tally.failures += fmt::format("seed {}, T {:.0f}: {}{}\n", seed, trial.threshold, node.story(),
                                  left_short ? "; left short" : "");
    if (wrong == node.deeds.end()) continue;
    tally.failures +=
        fmt::format("    {} at {:.1f} s: {}; {}\n", wrong->name, wrong->at,
                    policy::describe_shortage(wrong->action.shortage), wrong->action.why_this_pod);
  }
  return tally;
}

}  // namespace barostat::testing
