#pragma once

#include <cstdint>
#include <string>

#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/base/units.h"

namespace barostat {

enum class Qos { BestEffort, Burstable, Guaranteed };

struct PodRef {
  std::string namespace_name;
  std::string name;
  std::string uid;

  bool operator==(const PodRef&) const = default;
};

// What eviction needs to know of a pod, and no more.
struct Pod {
  PodRef ref;
  std::string node_name;
  Qos qos = Qos::BestEffort;
  std::int32_t priority = 0;
  Bytes memory_request;
  Bytes storage_request;
  bool finished = false;  // Succeeded or Failed
  bool terminating = false;
};

// An error names the pod.
Result<Pod> pod_from_json(const Json& json);

}  // namespace barostat
