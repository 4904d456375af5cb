#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "agent/base/text.h"
#include "agent/policy/eviction/choice.h"

namespace barostat::policy {
namespace {

void make_static(Pod& pod) {
  pod.ref.uid += "-mirror";
  pod.is_static = true;
}

struct Tenants {
  std::vector<Pod> pods;
  Usage usage;

  // A negative `reclaimable` is a pod that cannot be measured.
  Pod& add(const std::string& name, Qos qos, std::int64_t request, std::int64_t reclaimable,
           std::int32_t priority = 0, std::int64_t by_kubelet = 0) {
    if (reclaimable >= 0)
      usage[{Kind::Pod, name}] =
          Use{Amount(reclaimable), Amount(by_kubelet > 0 ? by_kubelet : reclaimable)};
    return pods.emplace_back(Pod{.ref = {"default", name, name},
                                 .host_uid = name,
                                 .qos = qos,
                                 .priority = priority,
                                 .memory_request = Bytes(request),
                                 .storage_request = Bytes(request)});
  }
  [[nodiscard]] std::string order(Resource resource, EvictionOrder by) const {
    std::vector<std::string> names;
    for (const RankedPod& ranked : rank_pods(pods, usage, resource, {.order = by})) {
      names.push_back(ranked.pod->ref.name);
    }
    return join(names, " ");
  }
  // By the order alone.
  [[nodiscard]] std::vector<const RankedPod*> glance(const Ranking& ranking,
                                                     const Shortage& shortage,
                                                     const EvictionSettings& settings) const {
    const Measurement measured{resource_of(shortage.signal), usage, ranking};
    return by_order({{}, measured, {}, shortage, settings, {}}).victims;
  }
  [[nodiscard]] std::string victims(const Shortage& shortage,
                                    const EvictionSettings& settings = {}) const {
    const Ranking ranking = rank_pods(pods, usage, resource_of(shortage.signal), settings);
    std::vector<std::string> names;
    for (const RankedPod* victim : glance(ranking, shortage, settings)) {
      names.push_back(victim->pod->ref.name);
    }
    return join(names, " ");
  }
};

Shortage short_by(std::int64_t amount, std::int64_t reclaim = 0) {
  return {.available = Amount(10000 - amount),
          .threshold = Amount(10000),
          .minimum_reclaim = Amount(reclaim),
          .given = true};
}

TEST(Ranking, FollowsTheClassOrTheKubelet) {
  Tenants node;
  make_static(node.add("static", Qos::BestEffort, 0, 900));
  node.add("done", Qos::BestEffort, 0, 900).finished = true;
  node.add("guaranteed", Qos::Guaranteed, 500, 400);
  node.add("within", Qos::Burstable, 300, 100, -5);
  node.add("over", Qos::Burstable, 100, 300);
  node.add("vip", Qos::BestEffort, 0, 800, 100);
  node.add("cached", Qos::BestEffort, 0, 30, 0, 330);
  node.add("plain", Qos::BestEffort, 0, 50);
  node.add("unseen", Qos::Burstable, 100, -1, 7);

  const auto qos = EvictionOrder::Qos;
  const auto kubelet = EvictionOrder::Kubelet;
  EXPECT_EQ(node.order(Resource::Memory, qos),
            "plain cached vip unseen over within guaranteed static");
  EXPECT_EQ(node.order(Resource::Memory, kubelet),
            "unseen cached over plain vip within guaranteed static");
  EXPECT_EQ(node.order(Resource::Pids, qos),
            "plain cached vip within over unseen guaranteed static");
  EXPECT_EQ(node.order(Resource::Pids, kubelet),
            "within guaranteed cached over plain unseen vip static");
  EXPECT_EQ(node.order(Resource::Inodes, kubelet),
            "unseen within cached over plain guaranteed vip static");
}

TEST(Ranking, TiesBreakByName) {
  Tenants node;
  for (const char* name : {"c", "a", "b"}) node.add(name, Qos::BestEffort, 0, 10);
  EXPECT_EQ(node.order(Resource::Disk, EvictionOrder::Qos), "a b c");
}

TEST(Victims, ALeakIntoSwapIsGrowthAndAReturnFromSwapIsNone) {
  Tenants node;
  node.add("leak", Qos::Burstable, 4000, 3000);  // in RAM it stays within its request
  node.add("waking", Qos::BestEffort, 0, 0);
  Ranking ranking;
  Measurement measured{Resource::Pids, node.usage, ranking, {}, Amount(10000)};
  History history;
  for (int minute = 0; minute <= 30; ++minute) {
    const Amount moved(std::max(minute - 20, 0) * 800);
    node.usage[{Kind::Pod, "leak"}] = Use{.reclaimable = Amount(3000), .swapped = moved};
    node.usage[{Kind::Pod, "waking"}] = Use{.reclaimable = moved, .swapped = Amount(8000) - moved};
    measured.now = Instant(1h) + 1min * minute;
    record_usage(history, measured);
  }
  ranking = rank_pods(node.pods, node.usage, Resource::Memory, {});
  const std::vector<Suspect> suspects = line_up(history, measured, {});
  EXPECT_EQ(suspects.at(0).id.name, "leak");
  EXPECT_EQ(suspects.at(0).ranked->standing, Standing::Candidate);
  EXPECT_EQ(std::ranges::count_if(suspects, &Suspect::is_cause), 1);
}

TEST(Victims, OnlyThePodThatCoversTheShortfallGoes) {
  Tenants node;
  make_static(node.add("apiserver", Qos::Burstable, 0, 1700));
  node.add("agent", Qos::BestEffort, 0, 600).priority = kCriticalPriority;
  node.add("tiny", Qos::BestEffort, 0, 10);
  node.add("big", Qos::Burstable, 1000, 4000);
  EXPECT_EQ(node.victims(short_by(300)), "big");
  EXPECT_EQ(node.victims(short_by(10)), "tiny");
  EXPECT_EQ(node.victims(short_by(4005)), "tiny big");
  EXPECT_EQ(node.victims(short_by(4011)), "");
}

TEST(Victims, AnEvictFirstNamespaceIsOfTheLowestPriority) {
  Tenants node;
  node.add("lowest", Qos::BestEffort, 0, 200, INT32_MIN);
  node.add("trial", Qos::Burstable, 10, 200, 1000).ref.namespace_name = "dev-7";
  EXPECT_EQ(node.victims(short_by(100)), "lowest");
  EXPECT_EQ(node.victims(short_by(100), {.evict_first_namespaces = {"dev-*"}}), "trial");
}

TEST(Victims, AMinimumReclaimOutOfReachIsDropped) {
  Tenants node;
  node.add("a", Qos::BestEffort, 0, 200);
  node.add("b", Qos::BestEffort, 0, 100);
  EXPECT_EQ(node.victims(short_by(150, 100)), "a b");
  EXPECT_EQ(node.victims(short_by(150, 500)), "a");
}

TEST(Victims, APodWithinItsRequestGoesOnlyIfThatIsAllowed) {
  Tenants node;
  node.add("kept", Qos::Burstable, 500, 500);
  node.add("unseen", Qos::BestEffort, 0, -1);
  EXPECT_EQ(node.victims(short_by(100)), "");
  EXPECT_EQ(node.victims(short_by(100), {.evict_within_request = true}), "kept");
}

TEST(Victims, HoldTheirPropertiesOnRandomNodes) {
  std::mt19937 dice(4);
  const auto roll = [&](unsigned sides) { return static_cast<std::int32_t>(dice() % sides); };
  int with_victims = 0;
  for (int round = 0; round < 2000; ++round) {
    SCOPED_TRACE(round);
    Tenants node;
    for (int count = roll(14); count > 0; --count) {
      Pod& pod = node.add(fmt::format("p{}", count), kQosClasses.at(roll(3)), roll(4) * 100,
                          roll(10) * 50 - 50, roll(3));
      if (roll(12) == 0) make_static(pod);
      if (roll(12) == 0) pod.annotated = true;
      if (roll(12) == 0) pod.priority = kCriticalPriority;
    }
    const EvictionSettings settings{.order = static_cast<EvictionOrder>(roll(2)),
                                    .evict_within_request = roll(2) == 0};
    Shortage shortage = short_by(1 + roll(900));
    shortage.signal = kEvictionSignals.at(roll(kEvictionSignals.size()));
    const Resource resource = resource_of(shortage.signal);
    const Ranking ranking = rank_pods(node.pods, node.usage, resource, settings);
    const auto victims = node.glance(ranking, shortage, settings);

    Amount freed;
    for (const RankedPod* victim : victims) freed += victim->reclaimable;
    for (const RankedPod* victim : victims) {
      EXPECT_EQ(victim->protection, Protection::None);
      EXPECT_TRUE(settings.evict_within_request || victim->usage > victim->request);
      EXPECT_GE(freed, shortfall_of(shortage));
      EXPECT_LT(freed - victim->reclaimable, shortfall_of(shortage)) << "a victim could be spared";
    }
    with_victims += victims.empty() ? 0 : 1;

    Tenants shuffled = node;
    std::shuffle(shuffled.pods.begin(), shuffled.pods.end(), dice);
    EXPECT_EQ(shuffled.order(resource, settings.order), node.order(resource, settings.order));
    EXPECT_EQ(shuffled.victims(shortage, settings), node.victims(shortage, settings));
  }
  EXPECT_GT(with_victims, 500);
}

}  // namespace
}  // namespace barostat::policy
