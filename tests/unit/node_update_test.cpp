#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "agent/base/clock.h"
#include "agent/policy/node/update.h"
#include "agent/setup/clearing.h"

namespace barostat::policy {
namespace {

using Status = ConditionStatus;
using Specs = std::vector<std::string>;

constexpr NodePermissions kNodeRights{.conditions = true};
constexpr NodePermissions kHeldPermissions{.conditions = true, .held = true, .own_taints = true};
constexpr NodePermissions kOwnRights{.conditions = true, .own_taints = true};
constexpr NodePermissions kAdminRights{
    .conditions = true, .own_taints = true, .standard_taints = true};

// A Node that takes each plan as it is, with no control plane.
struct PlannedNode {
  Node node{.name = "edge"};
  DesiredState wanted;
  std::optional<NodePermissions> permissions = kAdminRights;
  WallTime now{1'700'000'000s};

  PlannedNode() {
    for (const Condition condition : kConditions) want(condition, Status::False);
  }

  void want(Condition condition, Status status) {
    wanted.conditions[condition] = {status, "Barostat" + std::string(name_of(status)), "figures"};
  }

  void set(const NodeCondition& condition) {
    std::erase_if(node.conditions, [&](const auto& old) { return old.type == condition.type; });
    node.conditions.push_back(condition);
  }

  [[nodiscard]] NodeSituation situation() const { return {node, wanted, permissions, now}; }

  // Returns how many writes it took.
  int settle(bool clearing = false) {
    for (int writes = 0; writes < 10; ++writes) {
      const NodeUpdate plan =
          clearing ? plan_clearing(node, permissions.value(), now) : plan_update(situation());
      if (plan.empty()) return writes;
      if (plan.taints && (plan.adds_taint || plan.conditions.empty())) {
        node.taints = *plan.taints;
        continue;
      }
      for (const NodeCondition& condition : plan.conditions.set) set(condition);
      for (const std::string& type : plan.conditions.remove_types) {
        std::erase_if(node.conditions, [&](const auto& old) { return old.type == type; });
      }
    }
    ADD_FAILURE() << "the plan does not settle";
    return -1;
  }

  [[nodiscard]] Specs taints() const {
    Specs specs;
    for (const Taint& taint : node.taints) specs.push_back(format_taint(taint));
    return specs;
  }

  [[nodiscard]] NodeCondition condition(std::string_view type) const {
    const NodeCondition* found = find_condition(node, type);
    return found != nullptr ? *found : NodeCondition{};
  }
};

TEST(TaintRoutes, IsTheFirstThatWorks) {
  using enum TaintRoute;
  struct Case {
    bool kubelet;
    NodePermissions permissions;
    std::array<TaintRoute, 3> for_auto_standard_own;
  };
  for (const Case& each : std::vector<Case>{
           {false, kNodeRights, {StandardNoKubelet, StandardNoKubelet, NonePermitted}},
           {false, {.own_taints = true}, {OwnKeys, NonePermitted, OwnKeys}},
           {true, kHeldPermissions, {StandardHeld, StandardHeld, OwnKeys}},
           {true, kOwnRights, {OwnKeys, NonePermitted, OwnKeys}},
           {true, kNodeRights, {NonePermitted, NonePermitted, NonePermitted}},
           {true,
            {.conditions = true, .own_taints = true, .local = true},
            {StandardNoKubelet, StandardNoKubelet, OwnKeys}}}) {
    const Node node{.kubelet_version = each.kubelet ? "v1.34.3" : ""};
    for (const TaintKeys keys : {TaintKeys::Auto, TaintKeys::Standard, TaintKeys::Own}) {
      const TaintRoute route = choose_route(keys, node, each.permissions);
      EXPECT_EQ(route, each.for_auto_standard_own.at(static_cast<std::size_t>(keys)));
      EXPECT_EQ(route_remedy(keys, false, node, each.permissions).empty(),
                permits_taints(route) && each.permissions.conditions);
    }
  }
  EXPECT_NE(route_remedy(TaintKeys::Auto, true, {}, kNodeRights).find("--taint-keys own"),
            std::string::npos);
}

TEST(NodeUpdate, WritesTheStandardConditionBeforeItsTaint) {
  PlannedNode edge;
  EXPECT_EQ(edge.settle(), 1);
  edge.want(Condition::Disk, Status::True);
  const NodeUpdate first = plan_update(edge.situation());
  EXPECT_FALSE(first.taints);
  EXPECT_TRUE(first.conditions.shared);
  EXPECT_EQ(edge.settle(), 2);
  EXPECT_EQ(edge.taints(), Specs{"node.kubernetes.io/disk-pressure:NoSchedule"});
  edge.want(Condition::Disk, Status::False);
  EXPECT_EQ(edge.settle(), 2);
  EXPECT_EQ(edge.taints(), Specs{});
}

TEST(NodeUpdate, SendsAHeartbeatAMinuteOnlyWhileTrue) {
  PlannedNode edge;
  edge.settle();
  edge.now += 24h;
  edge.wanted.conditions[Condition::Pid].message = "other figures";
  EXPECT_EQ(edge.settle(), 0);
  EXPECT_FALSE(next_heartbeat(edge.node, edge.now));

  edge.want(Condition::Pid, Status::True);
  edge.settle();
  const std::string raised_at = format_timestamp(edge.now);
  edge.now += 59s;
  EXPECT_EQ(edge.settle(), 0);
  EXPECT_EQ(next_heartbeat(edge.node, edge.now), Duration(1s));
  for (const Duration jump : {Duration(1s), Duration(-1h), Duration(1000h)}) {
    edge.now += jump;
    EXPECT_EQ(edge.settle(), 1);
    EXPECT_EQ(edge.condition("BarostatPIDPressure").last_heartbeat_time,
              format_timestamp(edge.now));
    EXPECT_EQ(edge.condition("BarostatPIDPressure").last_transition_time, raised_at);
  }
}

TEST(NodeUpdate, UnknownNeitherRaisesNorClears) {
  PlannedNode edge;
  edge.wanted.taint_keys = TaintKeys::Own;
  edge.want(Condition::Memory, Status::True);
  edge.settle();
  edge.node.taints.push_back({.key = "barostat/disk-pressure"});
  const Specs before = edge.taints();
  for (const Condition condition : kConditions) edge.want(condition, Status::Unknown);

  NodeSituation starting = edge.situation();
  starting.just_started = true;
  EXPECT_TRUE(plan_update(starting).empty());
  edge.now += 1min;
  edge.settle();
  EXPECT_EQ(edge.taints(), before);
  EXPECT_EQ(edge.condition("BarostatMemoryPressure").status, Status::True);
  EXPECT_EQ(edge.condition("BarostatMemoryPressure").message, "figures [own taint keys]");
  EXPECT_EQ(edge.condition("BarostatDiskPressure").reason, "BarostatUnknown");
}

TEST(NodeUpdate, NeverWritesAKubeletsCondition) {
  for (const NodePermissions& permissions :
       {kNodeRights, kHeldPermissions, kOwnRights, kAdminRights}) {
    for (const NodeCondition& theirs : std::vector<NodeCondition>{
             {"MemoryPressure", Status::False, "KubeletHasSufficientMemory"},
             {"MemoryPressure", Status::True, "KubeletHasInsufficientMemory"},
             {"MemoryPressure", Status::True, "BarostatTrue", "the kubelet has kept our reason"}}) {
      PlannedNode edge;
      edge.node.kubelet_version = "v1.34.3";
      edge.permissions = permissions;
      edge.set(theirs);
      for (const Status status : {Status::True, Status::False, Status::True}) {
        edge.want(Condition::Memory, status);
        edge.settle();
        EXPECT_EQ(edge.condition("MemoryPressure"), theirs);
      }
      edge.settle(true);
      EXPECT_EQ(edge.node.conditions, std::vector{theirs});
    }
  }
}

TEST(NodeUpdate, KeepsItsOwnKeyUntilTheHeldTaintHasCome) {
  PlannedNode edge;
  edge.node.kubelet_version = "v1.34.3";
  edge.want(Condition::Memory, Status::True);
  edge.settle();
  edge.permissions = kHeldPermissions;
  EXPECT_EQ(edge.settle(), 0);
  EXPECT_EQ(edge.taints(), Specs{"barostat/memory-pressure:NoSchedule"});
  edge.node.taints.push_back({.key = "node.kubernetes.io/memory-pressure"});
  edge.settle();
  EXPECT_EQ(edge.taints(), Specs{"node.kubernetes.io/memory-pressure:NoSchedule"});
}

TEST(NodeUpdate, AFurtherTaintOfTwoConditionsStaysForEither) {
  PlannedNode edge;
  edge.node.kubelet_version = "v1.34.3";
  edge.permissions = kHeldPermissions;
  for (const Condition condition : {Condition::Memory, Condition::Disk}) {
    edge.wanted.further_taints[condition] = {{"barostat/go", "1", Effect::NoExecute}};
    edge.want(condition, Status::True);
  }
  edge.settle();
  const std::vector<Taint> added{
      {"barostat/go", "1", Effect::NoExecute, format_timestamp(edge.now)}};
  edge.now += 5s;
  edge.want(Condition::Memory, Status::False);
  edge.settle();
  EXPECT_EQ(edge.node.taints, added);
  edge.wanted.further_taints[Condition::Disk][0].value = "2";
  edge.settle();
  EXPECT_EQ(edge.taints(), Specs{"barostat/go=2:NoExecute"});
}

TEST(NodeUpdate, YieldsTheNetworkConditionWhenToldTo) {
  PlannedNode edge;
  edge.want(Condition::Network, Status::True);
  edge.settle();
  edge.set({"NetworkUnavailable", Status::False, "RouteCreated"});
  NodeSituation yielding = edge.situation();
  yielding.yield_network = true;
  EXPECT_TRUE(plan_update(yielding).conditions.empty());
  edge.settle();
  EXPECT_TRUE(raised_by_barostat(edge.node, Condition::Network));
}

TEST(NodeUpdate, AnyHistorySettlesAndClearsToWhatWasThere) {
  const std::vector<Taint> foreign{{"dedicated", "gpu", Effect::NoExecute, "2020-01-02T03:04:05Z"},
                                   {"node.kubernetes.io/pid-pressure", "", Effect::NoExecute}};
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    PlannedNode edge;
    edge.node.taints = foreign;
    edge.set({"NetworkUnavailable", Status::False, "FlannelIsUp", "Flannel: [running]"});
    edge.wanted.further_taints[Condition::Network] = {{.key = "barostat/offline"}};
    for (int step = 0; step < 20; ++step) {
      edge.want(kConditions.at(random() % 4), static_cast<Status>(random() % 3));
      if (random() % 4 == 0) edge.wanted.taint_keys = static_cast<TaintKeys>(random() % 3);
      edge.now += std::chrono::seconds(random() % 40);
      edge.settle();
      for (const WantedTaint& each : wanted_taints(edge.situation())) {
        ASSERT_TRUE(has_taint(edge.node.taints, each.taint)) << each.taint.key;
      }
    }
    edge.settle(true);
    ASSERT_EQ(edge.node.taints, foreign);
    ASSERT_EQ(edge.node.conditions.size(), 1U);
    ASSERT_EQ(edge.condition("NetworkUnavailable").message, "Flannel: [running]");
    ASSERT_EQ(setup::own_entries_on(edge.node), Specs{});
  }
}

}  // namespace
}  // namespace barostat::policy
