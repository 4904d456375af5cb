#pragma once

#include <optional>

#include "agent/model/threshold.h"

namespace barostat::policy {

struct PressureSettings {
  Thresholds thresholds = default_thresholds();
  std::optional<double> stall_threshold_share = 0.2;
  Duration transition_period = 60s;
  Duration network_grace = 3s;
};

enum class EvictionOrder { Qos, Kubelet };

struct EvictionSettings {
  EvictionOrder order = EvictionOrder::Qos;
  bool evict_within_request = false;
  bool emergency_kill = true;
  Duration max_pod_grace{};
};

}  // namespace barostat::policy
