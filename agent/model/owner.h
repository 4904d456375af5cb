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
// The end of its owner's name that tells a Deployment's ReplicaSets apart, or a CronJob's Jobs.
// Empty for any other owner.
std::string_view generation_of(const Pod& pod);
// Deployment/web, StatefulSet/db, or Pod/NAME for a pod with no owner.
std::string workload_name(const Pod& pod);

}  // namespace barostat
