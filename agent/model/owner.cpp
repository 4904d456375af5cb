#include "agent/model/owner.h"

namespace barostat {

std::optional<OwnerRef> owner_of(const Pod& pod) {
  const auto slash = pod.owner.find('/');
  if (slash == std::string::npos || pod.is_static) return std::nullopt;
  OwnerRef owner{pod.owner_api_version, pod.owner.substr(0, slash), pod.owner.substr(slash + 1),
                 pod.owner_uid};
  // A node may not read ReplicaSets, but a Deployment names each after itself and this label.
  const std::string suffix = "-" + pod.template_hash;
  if (owner.kind == "ReplicaSet" && owner.name.ends_with(suffix)) {
    owner.deployment = owner.name.substr(0, owner.name.size() - suffix.size());
  }
  return owner;
}

std::string owner_key_of(const Pod& pod) {
  // The Node owns every static pod.
  const bool alone = pod.owner.empty() || pod.is_static;
  return alone ? pod.host_uid : pod.ref.namespace_name + "/" + pod.owner;
}

std::string workload_of(const Pod& pod) {
  // A CronJob names each Job after its minute since 1970.
  constexpr std::size_t kDigitsOfMinute = 8;
  const std::string end = pod.owner.substr(pod.owner.rfind('-') + 1);
  const bool is_hash = pod.owner.starts_with("ReplicaSet/") && end == pod.template_hash;
  const bool is_minute = pod.owner.starts_with("Job/") && end.size() == kDigitsOfMinute &&
                         end.find_first_not_of("0123456789") == std::string::npos;
  const std::string key = owner_key_of(pod);
  return !pod.is_static && (is_hash || is_minute) ? key.substr(0, key.size() - end.size()) : key;
}

std::string workload_name(const Pod& pod) {
  const auto owner = owner_of(pod);
  if (!owner) return "Pod/" + pod.ref.name;
  return owner->deployment.empty() ? pod.owner : "Deployment/" + owner->deployment;
}

}  // namespace barostat
