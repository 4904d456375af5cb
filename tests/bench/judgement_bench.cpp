#include <functional>
#include <future>

#include "tests/bench/figures.h"
#include "tests/simulation/disk_families.h"
#include "tests/simulation/families.h"
#include "tests/simulation/forecasts.h"
#include "tests/simulation/limit_families.h"

namespace barostat::testing {
namespace {

constexpr int kNodesInFamily = 400;
constexpr double kMostPercentRunOut = 0.5;

double percent_of_nodes(int count) { return 100.0 * count / kNodesInFamily; }

// Prints a Markdown table, in percent of nodes.
TEST(Judgement, OfEveryFamily) {
  fmt::print(
      "| Family | Who may go | Target | Failed | Ran out | Acted | The kubelet's order: failed "
      "|\n");
  fmt::print("|---|---|---|---|---|---|---|\n");
  for (std::size_t place = 0; place < all_families().size(); ++place) {
    const Family& family = all_families()[place];
    const auto play = [place](policy::EvictionOrder order) {
      return play_family(place, kFirstJudgedSeed, kNodesInFamily, order);
    };
    auto baseline = std::async(std::launch::async, play, policy::EvictionOrder::Kubelet);
    const Tally ours = play(policy::EvictionOrder::Qos);
    fmt::print("| {} | {} | {:g} | {:g} | {:g} | {:.0f} | {:.0f} |\n", family.name,
               family.who_may_go, family.target_percent, percent_of_nodes(ours.failed),
               percent_of_nodes(ours.ran_out), percent_of_nodes(ours.acted),
               percent_of_nodes(baseline.get().failed));
    std::fflush(stdout);
    EXPECT_LE(percent_of_nodes(ours.failed), family.target_percent) << family.name;
    EXPECT_LE(percent_of_nodes(ours.ran_out), kMostPercentRunOut) << family.name;
  }
}

TEST(Judgement, OfFillingDisks) {
  fmt::print("| Family | Who may go | Target | Failed |\n|---|---|---|---|\n");
  for (const DiskFamily& family : all_disk_families()) {
    const auto failures = play_disks(family, kFirstJudgedSeed, kNodesInFamily);
    const double failed = percent_of_nodes(static_cast<int>(failures.size()));
    fmt::print("| {} | {} | {:g} | {:g} |\n", family.name, family.who_may_go, family.target_percent,
               failed);
    std::fflush(stdout);
    EXPECT_LE(failed, family.target_percent) << family.name;
  }
}

TEST(Judgement, OfLeakWarnings) {
  fmt::print("| Family | Target | Failed |\n|---|---|---|\n");
  for (std::size_t place = 0; place < all_forecast_families().size(); ++place) {
    const ForecastFamily& family = all_forecast_families()[place];
    constexpr int kHalf = kNodesInFamily / 2;
    auto other_half =
        std::async(std::launch::async, play_forecasts, place, kFirstJudgedSeed + kHalf, kHalf);
    const std::size_t first_half = play_forecasts(place, kFirstJudgedSeed, kHalf).size();
    const double failed = percent_of_nodes(static_cast<int>(first_half + other_half.get().size()));
    fmt::print("| {} | {:g} | {:g} |\n", family.name, family.target_percent, failed);
    std::fflush(stdout);
    EXPECT_LE(failed, family.target_percent) << family.name;
  }
}

TEST(Judgement, OfOwnLimits) {
  fmt::print("| Family | Target | Failed |\n|---|---|---|\n");
  for (std::size_t place = 0; place < all_limit_families().size(); ++place) {
    const LimitFamily& family = all_limit_families()[place];
    constexpr int kHalf = 1000;
    constexpr std::uint64_t kFirstSeed = 2 * kFirstJudgedSeed;  // tuning has seen the usual ones
    auto other_half = std::async(std::launch::async, play_limits, place, kFirstSeed + kHalf, kHalf);
    const std::size_t first_half = play_limits(place, kFirstSeed, kHalf).size();
    const double failed = 50.0 * static_cast<double>(first_half + other_half.get().size()) / kHalf;
    fmt::print("| {} | {:g} | {:g} |\n", family.name, family.target_percent, failed);
    std::fflush(stdout);
    EXPECT_LE(failed, family.target_percent) << family.name;
  }
}

}  // namespace
}  // namespace barostat::testing
