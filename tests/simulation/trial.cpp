#include "tests/simulation/trial.h"

#include <fmt/core.h>

#include <algorithm>

// The analyzer loses track of a std::function in an aggregate. ASan checks these for leaks.
// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)
namespace barostat::testing {
namespace {

std::size_t place_of(const SimulatedNode& node, const std::string& name) {
  std::size_t at = 0;
  while (node.spec(at).name != name) ++at;
  return at;
}

}  // namespace

Trial::Trial(std::uint64_t seed, policy::EvictionOrder order) : dice(seed), order_(order) {}

void Trial::add(SimulatedPod pod, double peak) {
  if (after_reboot_ && pod.kind < Kind::Service) pod.starts_at = dice.between(1, 30);
  pods.push_back(std::move(pod));
  peaks += peak;
}

SimulatedPod Trial::ordinary_pod(const std::string& name, double level) {
  const bool burstable = dice.chance(0.6);
  return {.name = name,
          .use = steady(level),
          .qos = burstable ? Qos::Burstable : Qos::BestEffort,
          .request = burstable ? level * dice.between(0.3, 1.5) : 0,
          .owner = "ReplicaSet/" + name,
          .ignores_sigterm = dice.chance(0.2)};
}

SimulatedPod& Trial::add_culprit(const std::string& name) {
  const double level = threshold * dice.scale_between(0.1, 1.5);
  add(ordinary_pod(name, level), level);
  may_go = only("leak");
  return pods.back();
}

void Trial::add_bystanders(double share_of_collectors) {
  const double packed = dice.between(0.2, 0.45) * capacity;
  std::vector<double> weights(dice.count_between(5, 30));
  double total = 0;
  for (double& weight : weights) total += weight = dice.scale_between(1, 30);
  for (const double weight : weights) {
    const double peak = packed * weight / total;
    SimulatedPod pod = ordinary_pod(fmt::format("bystander-{}", pods.size()), peak);
    if (dice.chance(0.25)) {
      pod.qos = Qos::Guaranteed;
      pod.request = peak * dice.between(1.05, 1.5);
    }
    if (dice.chance(0.2)) pod.priority = 1000;
    const double period = dice.scale_between(5, 180);
    const double phase = dice.between(0, 1);
    const double swing = dice.between(0.3, 0.5);
    if (!dice.chance(share_of_collectors)) {
      pod.use = swinging(peak / 1.01, period, phase, share_of_collectors > 0 ? 0.01 : 0);
    } else if (dice.chance(0.7)) {
      pod.use = sawtooth(peak, swing, period, phase);
    } else {
      pod.use = swinging(peak * (1 - swing / 2), period, phase, swing / (2 - swing));
    }
    add(std::move(pod), peak);
  }
  add({.name = "kubelet.service",
       .use = sawtooth(90, share_of_collectors, 120, 0),
       .kind = Kind::UntouchableService},
      90);
  add({.name = "cron.service", .use = steady(10), .kind = Kind::Service}, 10);
}

void Trial::live(double headroom) {
  node.emplace(capacity, peaks + headroom, pods);
  if (dice.chance(0.5) && may_give_threshold) node->give_threshold(threshold);
  node->eviction_settings.order = order_;
  node->kubelet_seconds = dice.between(1, 4);
  node->freeing_seconds = dice.between(0.02, 0.5);
  node->showing_seconds = dice.between(0, 0.1);
  node->shortest_step_seconds = 1;
  node->run(dice.between(900, 1800));
  node->shortest_step_seconds = 0;
}

void Trial::wait(double seconds) {
  node->shortest_step_seconds = 20;
  node->run(seconds);
  node->shortest_step_seconds = 0;
}

void Trial::run_until_lost(const std::string& prefix, double speed) {
  // Sampling less often than the daemon does can only hurt, and keeps slow leaks quick to run.
  node->shortest_step_seconds = std::min(0.25, threshold / speed / 100);
  const auto is_it = [&](const Deed& deed) { return deed.name.starts_with(prefix); };
  node->run(2 * capacity / speed + 600,
            [&] { return std::any_of(node->deeds.begin(), node->deeds.end(), is_it); });
  node->run(40);
}

bool Trial::was_over_its_request(const Deed& deed) const {
  const std::size_t at = place_of(*node, deed.name);
  return deed.action.follows_kill ||
         (node->spec(at).kind == Kind::Pod && deed.uses[at] > node->spec(at).request);
}

bool Trial::follows_the_order(const Deed& deed) const {
  const auto first = std::find_if(node->deeds.begin(), node->deeds.end(),
                                  [&](const Deed& one) { return one.name == deed.name; });
  const SimulatedPod& victim = node->spec(place_of(*node, deed.name));
  double lower_priority = 0;
  double lower_class = 0;
  for (std::size_t at = 0; at < first->uses.size(); ++at) {
    const SimulatedPod& other = node->spec(at);
    const auto is_other = [&](const Deed& one) { return one.name == other.name; };
    if (other.kind != Kind::Pod || first->uses[at] <= other.request ||
        std::any_of(node->deeds.begin(), first, is_other)) {
      continue;
    }
    if (other.priority < victim.priority) lower_priority += first->uses[at];
    if (other.priority <= victim.priority && other.qos < victim.qos) lower_class += first->uses[at];
  }
  const double shortfall =
      static_cast<double>(policy::shortfall_of(first->action.shortage).count()) / (1 << 20);
  return was_over_its_request(*first) && std::max(lower_priority, lower_class) < shortfall;
}

}  // namespace barostat::testing
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
