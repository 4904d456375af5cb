#pragma once

#include "agent/model/pod.h"

namespace barostat {

struct PodResources {
  Qos qos = Qos::BestEffort;
  Bytes memory_request;
  Bytes storage_request;
  std::optional<Bytes> memory_limit;
};

// The class, and the requests that the kubelet's eviction compares use with. An error names the
// field.
Result<PodResources> pod_resources(const Json& pod);

}  // namespace barostat
