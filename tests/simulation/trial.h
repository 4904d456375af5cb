// One random node with ordinary life on it, for a family of trouble to play out on.
#pragma once

#include <optional>

#include "tests/simulation/dice.h"
#include "tests/simulation/simulated_node.h"

namespace barostat::testing {

using Verdict = std::function<bool(const Deed&)>;

inline Verdict only(const std::string& prefix) {
  return [=](const Deed& deed) { return deed.name.starts_with(prefix); };
}

// Amounts are in MiB, and times in seconds.
class Trial {
 public:
  Trial(std::uint64_t seed, policy::EvictionOrder order);

  // Before the node boots. `peak` is the most that it uses in ordinary life.
  void add(SimulatedPod pod, double peak);
  // A pod of any class but Guaranteed that uses `level`, with a request that may be too small.
  SimulatedPod ordinary_pod(const std::string& name, double level);
  void add_bystanders(double share_of_collectors = 0.25);
  // Boots with that much available when all are at their peaks, and lives 15 to 30 minutes.
  void live(double headroom);

  // Adds what will become the trouble, and returns it for the family to adjust.
  SimulatedPod& add_culprit(const std::string& name = "leak");

  // From ten minutes to a twentieth of a second for a threshold's worth.
  double leak_speed() { return dice.scale_between(threshold / 600, 2048); }
  // Quickly, with a reading every 20 s.
  void wait(double seconds);
  // Until something whose name starts so is lost, and a little longer.
  void run_until_lost(const std::string& prefix, double speed);

  // The victim was over its request, and no lower pods would have done.
  [[nodiscard]] bool follows_the_order(const Deed& deed) const;
  [[nodiscard]] bool was_over_its_request(const Deed& deed) const;

  Dice dice;
  double capacity = dice.scale_between(2048, 32768);
  double threshold = std::min(capacity / 20, 1024.0);
  std::vector<SimulatedPod> pods;
  double peaks = 0;
  std::optional<SimulatedNode> node;

  bool may_give_threshold = true;  // which evicts with no cause

  // The family's judgement.
  Verdict may_go = [](const Deed&) { return false; };
  bool must_be_cured = true;  // within two minutes under the threshold

 private:
  policy::EvictionOrder order_;
  bool after_reboot_ = dice.chance(0.5);  // barostat sees the pods start
};

}  // namespace barostat::testing
