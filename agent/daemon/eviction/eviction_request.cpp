#include "agent/daemon/eviction/eviction_request.h"

namespace barostat::daemon {
namespace {

// Whether the server has turned down this very eviction, as opposed to being in trouble.
bool is_refusal_of_pod(const client::ApiError& error) {
  using client::Failure;
  return error.failure == Failure::DisruptionBudget || error.failure == Failure::Forbidden ||
         error.failure == Failure::Invalid || error.by_webhook;
}

}  // namespace

client::ApiResult<FreshFacts> read_anew(client::ApiClient& client, const PodRef& victim) {
  auto node = client.get_node();
  if (!node) return node.error();
  auto pod = client.find_pod(victim);
  if (!pod) return pod.error();
  return FreshFacts{std::move(*node), std::move(*pod)};
}

EvictionFailure eviction_failure_of(client::Failure failure) {
  using client::Failure;
  switch (failure) {
    case Failure::DisruptionBudget: return EvictionFailure::DisruptionBudget;
    case Failure::NotFound:
    case Failure::Conflict:  // most often, another pod has taken the name
      return EvictionFailure::PodGone;
    case Failure::NoCredential:
    case Failure::Unreachable: return EvictionFailure::Unreachable;
    case Failure::Unauthorized:
    case Failure::Forbidden: return EvictionFailure::Forbidden;
    case Failure::Gone:
    case Failure::Throttled:
    case Failure::Invalid:
    case Failure::ServerError:
    case Failure::BadReply: break;
  }
  return EvictionFailure::ApiError;
}

policy::Answer answer_of(const client::ApiResult<Done>& reply) {
  if (reply) return policy::Answer::Accepted;
  if (reply.error().starts_migration) return policy::Answer::Migrating;
  if (eviction_failure_of(reply.error().failure) == EvictionFailure::PodGone)
    return policy::Answer::Gone;
  return is_refusal_of_pod(reply.error()) ? policy::Answer::Refused : policy::Answer::Failed;
}

std::string_view why_failed_for_tenant(bool refused) {
  return refused ? "a disruption budget, a webhook or a policy refused it"
                 : "the Node's Events say why";
}

}  // namespace barostat::daemon
