#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/simulation/families.h"

namespace barostat::testing {
namespace {

struct RandomNode {
  SimulatedNode node;
  std::string description;
};

// Bystanders that fit even at their peaks, and one leak that takes the rest.
RandomNode random_leaking_node(unsigned seed) {
  Dice dice(seed);
  const double capacity = dice.scale_between(1024, 32768);
  const double threshold = std::clamp(capacity / 20, 100.0, 1024.0);
  const double packed = dice.between(0.2, 0.6) * capacity;
  std::vector<double> weights(static_cast<std::size_t>(dice.between(3, 20)));
  double total = 0;
  for (double& weight : weights) total += weight = dice.scale_between(1, 30);

  std::vector<SimulatedPod> pods;
  for (const double weight : weights) {
    const double level = packed * weight / total;
    const Qos qos = kQosClasses.at(static_cast<std::size_t>(dice.between(0, 3)));
    const double share = qos == Qos::Guaranteed ? 1.25 : dice.between(0.3, 1.5);
    const double period = dice.scale_between(2, 120);
    pods.push_back({.name = fmt::format("bystander-{}", pods.size()),
                    .use = swinging(level, period, dice.between(0, 1)),
                    .qos = qos,
                    .request = qos == Qos::BestEffort ? 0 : level * share});
  }
  // From ten minutes to a twentieth of a second for the stretch from twice the threshold down to
  // it.
  const double speed = dice.scale_between(threshold / 600, 2048);
  // It has leaked for a while already, up to where the bystanders' peaks still leave room.
  const double start = std::max(0.0, 0.9 * capacity - 1.1 * packed - 2 * threshold - 5 * speed);
  const bool burstable = dice.between(0, 1) < 0.6;
  pods.push_back({.name = "leak",
                  .use = ramp(start, speed, 0),
                  .qos = burstable ? Qos::Burstable : Qos::BestEffort,
                  .request = burstable ? dice.between(0.01, 0.1) * capacity : 0});

  RandomNode random{SimulatedNode(capacity, 0.9 * capacity, pods),
                    fmt::format("seed {}: {:.0f} MiB, {} pods, {:.1f} MiB/s", seed, capacity,
                                pods.size(), speed)};
  random.node.api_up = dice.between(0, 1) < 0.8;
  random.node.kubelet_seconds = dice.between(1, 4);
  random.node.freeing_seconds = dice.between(0.02, 0.5);
  random.node.showing_seconds = dice.between(0, 0.1);
  // Sampling less often than the daemon does can only hurt, and keeps slow leaks quick to run.
  random.node.shortest_step_seconds = std::min(1.0, threshold / speed / 100);
  return random;
}

TEST(EvictionSimulation, SavesEveryNodeAndAlmostNeverAtAnInnocentPodsCost) {
  constexpr unsigned kNodes = 1000;
  unsigned unjust = 0;
  std::string stories;
  for (unsigned seed = 1; seed <= kNodes; ++seed) {
    auto [node, description] = random_leaking_node(seed);
    const auto is_leak = [](const Deed& deed) { return deed.action.pod.ref.name == "leak"; };
    const auto& deeds = node.deeds;
    const auto leak_ended = [&] { return std::any_of(deeds.begin(), deeds.end(), is_leak); };
    node.run(1e6, leak_ended);
    node.run(8);
    EXPECT_FALSE(node.ran_out) << description << ": " << node.story();
    EXPECT_TRUE(leak_ended()) << description;
    if (std::all_of(deeds.begin(), deeds.end(), is_leak)) continue;
    ++unjust;
    const Deed& first = *std::find_if_not(deeds.begin(), deeds.end(), is_leak);
    stories += fmt::format("{}: {}; at {:.1f} s {}\n", description, node.story(), first.at,
                           first.action.why_this_pod);
  }
  fmt::print("{} of {} nodes lost an innocent pod\n", unjust, kNodes);
  EXPECT_LE(unjust, kNodes / 100) << stories;
}

// Too few nodes to hold a family to its target: `./dev bench judgement` does that.
TEST(EvictionSimulation, EveryFamilyOfTroubleIsJudgedWell) {
  constexpr int kNodes = 8;
  for (std::size_t place = 0; place < all_families().size(); ++place) {
    const Family& family = all_families()[place];
    const Tally tally = play_family(place, 1, kNodes, policy::EvictionOrder::Qos);
    EXPECT_EQ(tally.ran_out, 0) << family.name << "\n" << tally.failures;
    EXPECT_LE(tally.failed * 100, kNodes * family.target_percent) << family.name << "\n"
                                                                  << tally.failures;
  }
}

}  // namespace
}  // namespace barostat::testing
