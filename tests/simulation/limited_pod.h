#pragma once

#include "agent/policy/own_limit/outlook.h"
#include "tests/simulation/simulated_node.h"

namespace barostat::testing {

// One pod with a memory limit on a node with room, measured as often as the daemon would do it.
// The kernel kills it at its limit, and it starts again.
class LimitedPod {
 public:
  // In MiB. `seen_to_start` is false for a pod that runs when barostat starts.
  LimitedPod(double limit, Curve use, bool seen_to_start = false);

  // Ends early at a kill, and when the pod is due to be evicted.
  void run(double duration_seconds);

  Pod pod{.ref = {"default", "app", "uid"}, .host_uid = "uid", .owner = "ReplicaSet/app"};
  policy::EvictionSettings settings;
  double seconds = 0;
  policy::OwnLimit own;  // as of the latest measurement
  int measurements = 0;
  std::vector<double> warned_at;
  std::optional<double> leaked_at;  // when it first counted as a leak since its last start
  std::optional<double> due_at;
  std::optional<double> killed_at;

 private:
  [[nodiscard]] Instant now() const;
  void measure(Amount use);

  Amount limit_;
  Curve use_;
  double started_at_ = 0;
  double measurement_due_at_ = 0;
  double peek_due_at_ = 0;
  std::optional<policy::Peek> peek_;
  policy::History history_;
};

}  // namespace barostat::testing
