// What every eviction asks of the API server first, and how its answers are taken.
#pragma once

#include "agent/client/api_client.h"
#include "agent/daemon/eviction/eviction_metrics.h"

namespace barostat::daemon {

// What an eviction rests on, as the server has it now. A watch can die with no sign, so the off
// switch and the victim are always read first.
struct FreshFacts {
  Node node;
  std::optional<Pod> pod;
};
client::ApiResult<FreshFacts> read_anew(client::ApiClient& client, const PodRef& victim);

EvictionFailure eviction_failure_of(client::Failure failure);
policy::Answer answer_of(const client::ApiResult<Done>& reply);

// For the pod's namespace. The server's own words may name a webhook or a file of the host.
std::string_view why_failed_for_tenant(bool refused);

}  // namespace barostat::daemon
