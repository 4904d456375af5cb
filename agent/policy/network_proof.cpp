#include "agent/policy/network_proof.h"

#include "agent/policy/node/condition_message.h"

namespace barostat::policy {

std::optional<AddressedPod> last_addressed(const std::vector<Pod>& pods,
                                           std::optional<AddressedPod> earlier, WallTime now) {
  if (earlier && earlier->addressed_at > now) earlier.reset();
  for (const Pod& pod : pods) {
    if (!pod.addressed_at || *pod.addressed_at > now) continue;
    if (!earlier || *pod.addressed_at > earlier->addressed_at) {
      earlier = AddressedPod{full_name(pod.ref), *pod.addressed_at};
    }
  }
  return earlier;
}

std::string why_misread(const NetworkReading& network, const std::optional<AddressedPod>& pod) {
  if (network.ready || !pod || pod->addressed_at <= network.changed_at) return "";
  return misread_finding(pod->name, pod->addressed_at, network.message);
}

}  // namespace barostat::policy
