#include "agent/policy/settings.h"

namespace barostat::policy {

std::string_view name_of(EvictionOrder order) {
  switch (order) {
    case EvictionOrder::Qos: return "qos";
    case EvictionOrder::Kubelet: return "kubelet";
  }
  return "";
}

std::string_view name_of(KillScope scope) {
  switch (scope) {
    case KillScope::Pods: return "pods";
    case KillScope::Critical: return "critical";
    case KillScope::Host: return "host";
  }
  return "";
}

}  // namespace barostat::policy
