// The cause is the workload with the top score, of those that have grown by half the threshold.
#pragma once

#include "agent/policy/eviction/growth.h"

namespace barostat::policy {

// All of a workload's pods on this node. Any other consumer is a workload by itself.
struct WorkloadGrowth {
  Amount use;
  Amount size;
  Amount score;
  Amount per_hour;
  int growers = 0;
  Amount until_limits;  // what those may still take
};

struct Suspect {
  ConsumerId id;
  const RankedPod* ranked = nullptr;  // the listed pod that it is, or that answers for the folder
  std::string owner;
  std::string workload_key;
  Amount use;
  bool is_new = false;
  bool warned = false;  // within half an hour, so that a leak's pause does not clear it
  Growth growth;
  WorkloadGrowth workload;
  bool is_cause = false;  // its workload has grown enough, and it has a part in that

  [[nodiscard]] const Pod* pod() const { return ranked ? ranked->pod : nullptr; }
  // A volume counts toward no request.
  [[nodiscard]] bool is_within_request() const {
    return ranked && !id.is_folder() && ranked->standing == Standing::WithinRequest;
  }
  [[nodiscard]] bool leaks() const { return growth.leaks || warned; }
  [[nodiscard]] bool is_urgent() const { return leaks() || growth.runs_away; }
};

// Ordinary pods drift by nearly this much. Files drift less, and their thresholds are larger.
Amount least_cause_at(Resource resource, Amount threshold);

enum class Look {
  Usual,
  Closely,         // takes longer, and also finds growth that is far too small for a cause
  UnderPodsLimit,  // only at what the pods' cgroup holds
};

// The consumers of the measurement that `history` has just recorded, the likeliest cause first.
std::vector<Suspect> line_up(const History& history, const Measurement& measured, WallTime wall,
                             Look look = Look::Usual);
// Of a pod's containers, the one that has grown most, or else the largest.
std::string container_to_kill(const Track& track, const Use& use, Amount threshold);

}  // namespace barostat::policy
