// Who pays for a disk that fills.
#include <gtest/gtest.h>

#include "agent/base/text.h"
#include "agent/policy/forecast/consumers.h"
#include "tests/simulation/disk_families.h"
#include "tests/simulation/simulated_node.h"

namespace barostat::testing {
namespace {

using policy::Skip;

// 8 GiB with `left` MiB free, a given threshold of 1000, and a bystander that could cure any
// shortage.
SimulatedNode node_with_disk(double left, std::vector<SimulatedPod> pods) {
  pods.push_back({"bystander", steady(900)});
  double room = left;
  for (const SimulatedPod& pod : pods) room += pod.use(0) + (pod.volume ? pod.volume(0) : 0);
  SimulatedNode node(8192, room, pods, Signal::NodefsAvailable);
  node.give_threshold(1000);
  return node;
}

SimulatedPod volume_writer(Curve volume) {
  return {.name = "db", .use = steady(1), .qos = Qos::Guaranteed, .volume = std::move(volume)};
}

bool last_said(const SimulatedNode& node, const std::string& text) {
  return !node.inactions.empty() && node.inactions.back().why.find(text) != std::string::npos;
}

TEST(DiskRemedy, AVolumesWriterGoesAloneWhateverItsRankOrRequest) {
  SimulatedPod writer = volume_writer(ramp(0, 10));
  writer.priority = 1000;
  writer.request = 5000;
  writer.owner = "StatefulSet/db";
  auto node = node_with_disk(3000, {writer});
  node.run(600);
  node.restart_barostat();
  node.run(7200);
  ASSERT_EQ(node.story(), "evict db");
  EXPECT_NE(node.deeds[0].action.why_this_pod.find("The data stays"), std::string::npos);
  EXPECT_GT(node.available(), 1000);
  EXPECT_TRUE(last_said(node, "in the folder /volumes/db"));
}

TEST(DiskRemedy, AWriterThatHasStoppedStaysAndGoesOnceItWritesAgain) {
  const Curve first = ramp(0, 1e9, 5, 2010);
  const Curve second = ramp(0, 10, 1000);
  auto node =
      node_with_disk(3000, {volume_writer([=](double age) { return first(age) + second(age); })});
  node.run(990);
  EXPECT_EQ(node.story(), "");
  EXPECT_TRUE(last_said(node, "the volume /volumes/db of pod default/db"));
  node.run(60);
  EXPECT_EQ(node.story(), "evict db");
}

TEST(DiskRemedy, AProtectedWriterCostsNobody) {
  SimulatedPod writer = volume_writer(ramp(0, 10, 5, 2900));
  writer.kind = Kind::CriticalPod;
  auto node = node_with_disk(3000, {writer});
  node.run(900);
  EXPECT_EQ(node.story(), "");
  EXPECT_TRUE(last_said(node, "That pod is protected"));
}

TEST(DiskRemedy, AVolumeThatOnlyTricklesIsNotWhyTheDiskIsFull) {
  auto node = node_with_disk(1050, {volume_writer(ramp(3000, 0.2))});
  node.run(900);
  EXPECT_EQ(node.story(), "");
  EXPECT_TRUE(node.held_for(Skip::CauseOutOfReach));
}

TEST(DiskRemedy, AnEarlierStepOfTheHostIsNoCoverForAWriter) {
  const SimulatedPod images{.name = "images", .use = ramp(0, 1e9, 5, 4000), .kind = Kind::Folder};
  auto in_volume = node_with_disk(5200, {images, volume_writer(ramp(0, 5, 100))});
  in_volume.run(400);
  EXPECT_EQ(in_volume.story(), "evict db");
  auto in_empty_dir =
      node_with_disk(5200, {images, {.name = "new", .use = ramp(0, 5), .starts_at = 100}});
  in_empty_dir.run(400, [&] { return !in_empty_dir.deeds.empty(); });
  EXPECT_EQ(in_empty_dir.story(), "evict new");
  EXPECT_GT(in_empty_dir.available(), 667);
}

TEST(DiskRemedy, APodThatHasStoppedWritingIsNamedAndStays) {
  auto node = node_with_disk(5000, {{"large", ramp(0, 1e9, 900, 4200), Qos::Guaranteed}});
  node.run(1200);
  EXPECT_EQ(node.story(), "");
  EXPECT_TRUE(last_said(node, "the growth is in pod default/large"));
}

TEST(DiskRemedy, TheFolderThatGrowsNowIsNamedHoweverLittle) {
  auto node = node_with_disk(
      4030, {{.name = "opt", .use = ramp(0, 1e9, 5, 3000), .kind = Kind::Folder},
             {.name = "var/log/journal", .use = ramp(0, 1, 100), .kind = Kind::Folder}});
  node.run(200);
  EXPECT_TRUE(std::any_of(node.inactions.begin(), node.inactions.end(), [](const auto& inaction) {
    return inaction.cause == "/var/log/journal";
  }));
  node.run(400);
  EXPECT_EQ(node.story(), "");
}

TEST(DiskRemedy, WithNoCauseNobodyGoesUnderAGivenThresholdEither) {
  auto node = node_with_disk(950, {volume_writer(steady(2000))});
  node.run(600);
  EXPECT_EQ(node.story(), "");
  EXPECT_TRUE(last_said(node, "2Gi in the volume /volumes/db of pod default/db"));
}

TEST(DiskAhead, AVolumesWriterGoesBeforeTheThresholdAndNotBeforeOneAndAHalf) {
  auto node = node_with_disk(3000, {volume_writer(ramp(0, 10))});
  node.run(600, [&] { return node.tainted; });
  EXPECT_LT(node.available(), 1500);
  EXPECT_EQ(node.story(), "");
  node.run(600);
  EXPECT_EQ(node.story(), "evict db");
  EXPECT_GT(node.available(), 1200);
  EXPECT_FALSE(node.tainted);
}

TEST(DiskAhead, ASlowWriterStaysUntilTenMinutesBeforeTheThreshold) {
  auto node = node_with_disk(2000, {volume_writer(ramp(0, 0.2))});
  node.run(7200, [&] { return node.tainted; });
  EXPECT_NEAR(node.available(), 1000 + 0.2 * 600, 15);
  node.run(1200);
  EXPECT_EQ(node.story(), "evict db");
  EXPECT_GT(node.available(), 1000);
}

TEST(DiskAhead, NothingHappensForAFolderOneLargeFileOrAProtectedPod) {
  SimulatedPod critical = volume_writer(ramp(0, 10, 5, 1900));
  critical.kind = Kind::CriticalPod;
  const Curve file = ramp(0, 1e9, 100, 1800);
  const Curve trickle = ramp(0, 0.1);
  for (const SimulatedPod& grower :
       {SimulatedPod{.name = "opt", .use = ramp(0, 10, 5, 1900), .kind = Kind::Folder}, critical,
        volume_writer([=](double age) { return file(age) + trickle(age); })}) {
    auto node = node_with_disk(3000, {grower});
    node.run(900, [&] { return node.tainted; });
    EXPECT_FALSE(node.tainted) << grower.name;
    EXPECT_LT(node.available(), 1150);
  }
}

TEST(DiskAhead, TheTaintKeepsTheWritersReplacementOffUntilThereIsRoom) {
  SimulatedPod writer = volume_writer(ramp(0, 10));
  writer.owner = "StatefulSet/db";
  auto node = node_with_disk(3000, {writer});
  node.run(600);
  ASSERT_EQ(node.story(), "evict db");
  node.restart_barostat();
  node.run(10);
  node.run(4 * 3600, [&] { return !node.tainted; });
  EXPECT_TRUE(node.tainted);
  EXPECT_TRUE(last_said(node, "The taint stays until there is room"));
  node.host_use = steady(-400);
  node.run(90);
  EXPECT_FALSE(node.tainted);
  node.host_use = steady(0);
  node.run(90);
  EXPECT_FALSE(node.tainted);
}

TEST(DiskRemedy, ADatabaseDoesNotPayForALaterImagePullOfAnySize) {
  for (const auto& [added, pulled] : {std::pair{300, 150}, {300, 1000}, {800, 300}, {1000, 150}}) {
    auto node = node_with_disk(
        1000 + added + pulled / 2.0,
        {volume_writer(ramp(0, added / 36e3)),
         {.name = "images", .use = ramp(0, 20, 36e3, pulled), .kind = Kind::Folder}});
    node.shortest_step_seconds = 10;
    node.run(36e3 + 1800);
    EXPECT_TRUE(node.tainted);
    EXPECT_EQ(node.story(), "") << added << " and " << pulled;
  }
}

TEST(DiskRemedy, NorForOneThatOnlyReplacesImagesThatWereCleanedUp) {
  const Curve cleaned = ramp(0, 20, 3600, 600);
  const Curve pulled = ramp(0, 20, 36e3, 600);
  auto node =
      node_with_disk(1800, {volume_writer(ramp(0, 1000 / 36e3)),
                            {.name = "images",
                             .use = [=](double age) { return 2000 - cleaned(age) + pulled(age); },
                             .kind = Kind::Folder}});
  node.shortest_step_seconds = 10;
  node.run(36e3 + 1800);
  EXPECT_TRUE(node.tainted);
  EXPECT_EQ(node.story(), "");
  // It goes once it has itself added T/5 under the threshold.
  node.run(7200);
  EXPECT_EQ(node.story(), "evict db");
}

TEST(DiskAhead, AFolderThatGrowsSomewhatFasterIsNoCover) {
  auto node = node_with_disk(3500, {volume_writer(ramp(0, 2)),
                                    {.name = "opt", .use = ramp(0, 2.5), .kind = Kind::Folder}});
  node.run(900, [&] { return !node.deeds.empty(); });
  EXPECT_EQ(node.story(), "evict db");
  EXPECT_GT(node.available(), 1200);
}

// Measurements that are given one by one, of a disk that is under its threshold of 1000 MiB.
class ShortDisk {
 public:
  explicit ShortDisk(const std::vector<std::string>& names) {
    for (const std::string& name : names) pods_.push_back({{"default", name, name}, name});
    round_.pressure_settings.thresholds[kSignal].hard = Threshold{{.at_least = mib(1000)}};
  }
  static Amount mib(int count) { return amount_of(mebibytes(count)); }

  // Returns who goes.
  std::string measure(policy::Usage usage) {
    usage[{}] = policy::Use();
    for (const Pod& pod : pods_)
      usage.try_emplace({policy::Kind::Pod, pod.host_uid}, policy::Use());
    Readings readings;
    readings.signals[kSignal] = {Level{mib(900), mib(8192)}, now_ += 5s};
    round_.read({readings, now_});
    const auto action = round_.decide(kSignal, pods_, usage).action;
    return action ? action->pod.ref.name : "";
  }
  [[nodiscard]] policy::Consumers consumers() const { return round_.consumers(kSignal, pods_); }

 private:
  static constexpr Signal kSignal = Signal::NodefsAvailable;
  std::vector<Pod> pods_;
  policy::Round round_;
  Instant now_{1h};
};

TEST(DiskRemedy, AVolumeThatIsSetApartFromItsFolderHasNotGrown) {
  const auto mib = ShortDisk::mib;
  ShortDisk disk({"db"});
  disk.measure({{{policy::Kind::Folder, "/opt"}, policy::Use{.reclaimable = mib(3000)}}});
  disk.measure({{{policy::Kind::Folder, "/opt"}, policy::Use{.reclaimable = mib(1000)}},
                {{policy::Kind::Folder, "/opt/db"},
                 policy::Use{.reclaimable = mib(2050), .shares = {{"db", mib(2050)}}}}});
  const auto rows = disk.consumers().all;
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0].name, "default/db");
  EXPECT_EQ(rows[0].use, mib(2050));
  EXPECT_EQ(rows[0].usual, mib(2050));
  EXPECT_EQ(rows[0].volumes.at("/opt/db"), mib(2050));
}

TEST(DiskRemedy, APodDoesNotPayForWhatWasInItsVolumeOrWhatAnotherWroteThere) {
  const auto mib = ShortDisk::mib;
  ShortDisk disk({"db", "dumper"});
  const auto victim_after = [&](int db_mib, int dumper_mib, const std::string& writer) {
    return disk.measure({{{policy::Kind::Folder, "/shared"},
                          policy::Use{.reclaimable = mib(db_mib + dumper_mib),
                                      .shares = {{"db", mib(db_mib)}, {"dumper", mib(dumper_mib)}},
                                      .writer = writer}}});
  };
  disk.measure({});
  EXPECT_EQ(victim_after(2000, 0, ""), "");
  EXPECT_EQ(victim_after(2000, 1000, "dumper"), "");
  for (int db_mib = 2020; db_mib < 2200; db_mib += 20)
    EXPECT_EQ(victim_after(db_mib, 1000, "db"), "");
  EXPECT_EQ(victim_after(2180, 1100, "dumper"), "dumper");
}

TEST(DiskRemedy, AWriterWhoseOwnFilesCannotBeMeasuredStays) {
  const auto mib = ShortDisk::mib;
  for (const bool is_measured : {false, true}) {
    ShortDisk disk({"db"});
    std::string victim;
    for (int size = 0; size < 1000; size += 100) {
      victim = disk.measure(
          {{{policy::Kind::Folder, "/pv"},
            policy::Use{.reclaimable = mib(size), .shares = {{"db", mib(size)}}, .writer = "db"}},
           {{policy::Kind::Pod, "db"},
            is_measured ? policy::Use() : Reading<policy::Use>::unknown("it hangs")}});
    }
    EXPECT_EQ(victim, is_measured ? "db" : "");
  }
}

TEST(DiskFamilies, MeetTheirTargetsOnSomeSeeds) {
  constexpr int kNodes = 40;
  for (const DiskFamily& family : all_disk_families()) {
    const auto failures = play_disks(family, 1, kNodes);
    EXPECT_LE(100.0 * static_cast<double>(failures.size()) / kNodes, family.target_percent)
        << family.name << "\n"
        << join(failures, "\n");
  }
}

}  // namespace
}  // namespace barostat::testing
