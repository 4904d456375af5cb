// The workload that a pod belongs to, as its owners know it.
#pragma once

#include <optional>
#include <string>

#include "agent/model/pod.h"

namespace barostat {

struct OwnerRef {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  std::string deployment;  // the name of a ReplicaSet's own owner; empty for none

  bool operator==(const OwnerRef&) const = default;
};

// None for a bare pod, and for a static one, whose owner is the Node.
std::optional<OwnerRef> owner_of(const Pod& pod);
// The same for all pods of one controller.
std::string owner_key_of(const Pod& pod);
// The same across a Deployment's ReplicaSets, and across a CronJob's Jobs.
std::string workload_of(const Pod& pod);
// Deployment/web, StatefulSet/db, or Pod/NAME for a pod with no owner.
std::string workload_name(const Pod& pod);
// NAMESPACE/Deployment/web
inline std::string full_workload_name(const Pod& pod) {
  return pod.ref.namespace_name + "/" + workload_name(pod);
}

}  // namespace barostat
