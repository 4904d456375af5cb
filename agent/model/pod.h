#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/base/ip_address.h"
#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/base/units.h"
#include "agent/model/containers.h"

namespace barostat {

// In the order of eviction.
enum class Qos { BestEffort, Burstable, Guaranteed };
inline constexpr std::array kQosClasses{Qos::BestEffort, Qos::Burstable, Qos::Guaranteed};

constexpr std::int32_t kCriticalPriority = 2'000'000'000;

struct PodRef {
  std::string namespace_name;
  std::string name;
  std::string uid;

  bool operator==(const PodRef&) const = default;
};

// What eviction needs to know of a pod, and no more.
struct Pod {
  PodRef ref;
  std::string host_uid;  // names its cgroup and folders; not ref.uid for a static pod's mirror
  std::string owner;     // KIND/NAME of its controller; empty for none
  std::string owner_api_version;
  std::string owner_uid;
  std::string template_hash;  // the label that a Deployment gives its pods
  std::string node_name;
  Qos qos = Qos::BestEffort;
  bool is_static = false;   // by its own claim, which a ranking checks
  bool is_job = false;      // it is meant to end by itself
  bool keeps_data = false;  // it belongs to a StatefulSet, or has a PersistentVolumeClaim
  bool annotated = false;   // with kProtectAnnotation
  std::string slip;         // in barostat's annotations
  std::int32_t priority = 0;
  Bytes memory_request;
  Bytes storage_request;
  std::optional<Bytes> memory_limit;  // of the whole pod
  std::chrono::seconds grace = 30s;   // once it is terminating, what its deletion allowed
  bool finished = false;              // Succeeded or Failed
  bool terminating = false;
  std::optional<WallTime> started_at;
  std::optional<WallTime> addressed_at;  // by the CNI
  // The rule for the node reads none of these.
  std::vector<IpAddress> addresses;  // its own, so none on the host's network
  std::vector<Container> containers;
  std::optional<double> evict_at_limit_share;  // by its annotation; 0 for off

  bool operator==(const Pod&) const = default;
};

std::string_view name_of(Qos qos);
std::string full_name(const PodRef& pod);  // NAMESPACE/NAME

// Whether two states of one pod have the same place in any ranking.
bool ranks_alike(const Pod& a, const Pod& b);

// Takes a pod from the API, or a manifest that the API server has not filled in. An error names
// the pod.
Result<Pod> pod_from_json(const Json& json);
// The smallest manifest that pod_from_json() turns back into `pod`, but for its slip and its
// addresses.
Json to_json(const Pod& pod);

// The kubelet's message, if it has evicted the pod or has refused to start it.
std::optional<std::string> kubelets_eviction_of(const Json& json);

}  // namespace barostat
