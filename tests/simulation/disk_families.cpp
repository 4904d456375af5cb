#include "tests/simulation/disk_families.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "tests/simulation/dice.h"
#include "tests/simulation/simulated_node.h"

// The analyzer loses track of a std::function in an aggregate. ASan checks these for leaks.
// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)
namespace barostat::testing {

// Amounts are in MiB, and times in seconds. Pods whose names start with "writer" may go.
struct DiskTrial {
  explicit DiskTrial(std::uint64_t seed) : dice(seed) {}

  // From three hours to a minute for half a threshold.
  double filling_speed() { return threshold / 2 / dice.scale_between(60, 10'800); }
  // A writer must take about a third of a threshold before its growth counts as T/5.
  double headroom(int writers = 1) { return dice.between(0.35 * writers, 1.5) * threshold; }

  SimulatedPod ordinary_pod(const std::string& name) {
    const double files = dice.chance(0.3) ? dice.between(0, threshold / 2) : 0;
    const Curve logs =
        sawtooth(dice.between(1, 50), 0.2, dice.scale_between(60, 7200), dice.between(0, 1));
    return {.name = name,
            .use = [=](double age) { return files + logs(age); },
            .qos = kQosClasses.at(dice.count_between(0, 2)),
            .priority = dice.chance(0.3) ? 1000 : 0,
            .ignores_sigterm = dice.chance(0.3)};
  }

  // With `headroom` above the threshold once an image has been pulled, if one is.
  void boot(std::vector<SimulatedPod> pods, double headroom) {
    const double pulled = dice.chance(0.5) ? dice.between(0, threshold) : 0;
    pods.push_back(
        {.name = "images",
         .use = ramp(threshold, 100, dice.between(0, kOrdinaryLife / 2), threshold + pulled),
         .kind = Kind::Folder});
    for (int left = dice.count_between(3, 15); left > 0; --left) {
      pods.push_back(ordinary_pod(fmt::format("bystander-{}", left)));
      if (dice.chance(0.3)) {
        pods.back().volume = ramp(dice.between(0, threshold), dice.between(0, threshold / 1e6));
      }
    }
    double room = threshold + headroom + pulled;
    for (const SimulatedPod& pod : pods) room += pod.use(0) + (pod.volume ? pod.volume(0) : 0);
    node.emplace(std::max(capacity, room), room, pods, Signal::NodefsAvailable);
    node->pressure_settings.thresholds[Signal::NodefsAvailable].hard =
        Threshold{{.at_least = scaled(amount_of(mebibytes(1)), threshold)}, Origin::Kubelet};
    node->shortest_step_seconds = 2;
  }

  void run_past_crossing(double then_seconds) {
    node->run(1e6, [&] { return node->available() < threshold; });
    node->run(then_seconds, [&] { return node->available() < threshold / 2; });
  }

  // Until all `writers` have gone, and a while longer. The kubelet evicts under the threshold.
  void expect_stopped(std::size_t writers) {
    const auto too_low = [&] { return node->available() < threshold; };
    node->run(1e6, [&] {
      std::set<std::string> lost;
      for (const Deed& deed : node->deeds) lost.insert(deed.name);
      return lost.size() >= writers || too_low();
    });
    node->run(180, too_low);
    fell_too_low = too_low();
  }

  static constexpr double kOrdinaryLife = 1800;

  Dice dice;
  double capacity = dice.scale_between(8192, 262'144);
  double threshold = 0.15 * capacity;
  std::optional<SimulatedNode> node;
  bool fell_too_low = false;
};

namespace {

constexpr double kTroubleStarts = DiskTrial::kOrdinaryLife;

void volumes_fill(DiskTrial& trial, int count) {
  const double speed = trial.filling_speed() / count;
  std::vector<SimulatedPod> writers;
  for (int number = 0; number < count; ++number) {
    writers.push_back(trial.ordinary_pod(fmt::format("writer-{}", number)));
    writers.back().volume = ramp(trial.dice.between(0, trial.threshold),
                                 speed * trial.dice.between(0.7, 1.3), kTroubleStarts);
  }
  trial.boot(writers, trial.headroom(count));
  trial.expect_stopped(count);
}

void empty_dir_fills(DiskTrial& trial) {
  SimulatedPod writer = trial.ordinary_pod("writer");
  writer.use = ramp(0, trial.filling_speed(), kTroubleStarts);
  writer.priority = 0;
  trial.boot({writer}, trial.headroom());
  trial.expect_stopped(1);
}

void volume_fills_in_bursts(DiskTrial& trial) {
  const Curve even = ramp(0, trial.filling_speed(), kTroubleStarts);
  const double period = trial.dice.between(2, 10);
  SimulatedPod writer = trial.ordinary_pod("writer");
  writer.volume = [=](double age) { return even(std::floor(age / period) * period); };
  trial.boot({writer}, trial.headroom());
  trial.expect_stopped(1);
}

void download_ends_in_time(DiskTrial& trial) {
  const double size = trial.dice.between(0.05, 0.45) * trial.threshold;
  SimulatedPod fetcher = trial.ordinary_pod("fetcher");
  fetcher.volume = ramp(0, size / trial.dice.scale_between(5, 600), kTroubleStarts, size);
  trial.boot({fetcher}, size + trial.dice.between(0.11, 0.5) * trial.threshold);
  trial.node->run(kTroubleStarts + 900);
}

void image_is_pulled_beside_a_database(DiskTrial& trial) {
  const double seconds = trial.dice.between(4, 12) * 3600;
  const double added = trial.dice.between(0.1, 0.8) * trial.threshold;
  SimulatedPod database = trial.ordinary_pod("database");
  database.volume = ramp(trial.threshold, added / seconds, 0);
  trial.boot({database}, added + trial.dice.between(0.2, 1) * trial.threshold);
  trial.node->shortest_step_seconds = 10;
  // The pull comes early if the database and its neighbours would reach the threshold by
  // themselves.
  trial.node->run(seconds, [&] { return trial.node->available() < 1.1 * trial.threshold; });
  const double image = trial.node->available() - trial.dice.between(0.7, 0.95) * trial.threshold;
  trial.node->grow("images", ramp(0, trial.dice.scale_between(10, 200), 0, image));
  trial.run_past_crossing(1800);
}

void volume_is_preallocated(DiskTrial& trial) {
  const double headroom = trial.dice.between(0.05, 1.5) * trial.threshold;
  SimulatedPod once = trial.ordinary_pod("once");
  once.volume =
      ramp(0, 1e9, kTroubleStarts, headroom + trial.dice.between(0.01, 0.3) * trial.threshold);
  trial.boot({once}, headroom);
  trial.node->run(kTroubleStarts + 180);
  trial.node->restart_barostat(trial.dice.chance(0.5));
  trial.node->run(180);
}

void journal_grows(DiskTrial& trial) {
  trial.boot({{.name = "var/log/journal",
               .use = ramp(100, trial.filling_speed(), kTroubleStarts),
               .kind = Kind::Folder}},
             trial.dice.scale_between(0.02, 1.5) * trial.threshold);
  trial.run_past_crossing(900);
}

}  // namespace

const std::vector<DiskFamily>& all_disk_families() {
  static const std::vector<DiskFamily> families{
      {"A pod fills its volume", "That pod", 2, [](DiskTrial& trial) { volumes_fill(trial, 1); }},
      {"Two pods fill theirs", "Those pods", 10, [](DiskTrial& trial) { volumes_fill(trial, 2); }},
      {"A pod fills its emptyDir", "That pod", 2, empty_dir_fills},
      {"A pod fills its volume in bursts", "That pod", 2, volume_fills_in_bursts},
      {"A download of under T/2 ends above 1.1 T", "Nobody", 2, download_ends_in_time},
      {"A database grows all day; then an image is pulled", "Nobody", 2,
       image_is_pulled_beside_a_database},
      {"One `fallocate` in a volume; then a restart or a reboot", "Nobody", 2,
       volume_is_preallocated},
      {"The journal grows", "Nobody", 2, journal_grows}};
  return families;
}

std::vector<std::string> play_disks(const DiskFamily& family, std::uint64_t first_seed, int nodes) {
  std::vector<std::string> failures;
  for (std::uint64_t seed = first_seed; seed < first_seed + nodes; ++seed) {
    DiskTrial trial(seed);
    family.play(trial);
    const SimulatedNode& node = trial.node.value();
    const auto is_innocent = [](const Deed& deed) { return !deed.name.starts_with("writer"); };
    if (trial.fell_too_low || std::any_of(node.deeds.begin(), node.deeds.end(), is_innocent)) {
      failures.push_back(
          fmt::format("seed {}: {:.2f} of T left at {:.0f}s; {}; {}", seed,
                      node.available() / trial.threshold, node.seconds(), node.story(),
                      node.deeds.empty() ? "" : node.deeds.front().action.why_this_pod));
    }
  }
  return failures;
}

}  // namespace barostat::testing
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
