#include "agent/client/kubernetes/refusal.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/documents.h"
#include "agent/base/text.h"

namespace barostat::client {
namespace {

Failure failure_of_code(int code) {
  switch (code) {
    case 401: return Failure::Unauthorized;
    case 403: return Failure::Forbidden;
    case 404: return Failure::NotFound;
    case 409: return Failure::Conflict;
    case 410: return Failure::Gone;
    case 429: return Failure::Throttled;
    default: break;
  }
  if (code >= 500) return Failure::ServerError;
  return code >= 400 ? Failure::Invalid : Failure::BadReply;
}

bool status_has_cause(const Json& status, std::string_view reason) {
  const std::vector<Json>& causes = status["details"]["causes"].items();
  return std::any_of(causes.begin(), causes.end(),
                     [&](const Json& cause) { return cause["reason"].text() == reason; });
}

// 429: it is used up. 403: it is overdrawn. 500: two budgets select the pod.
bool blames_budget(const Json& status) {
  return status_has_cause(status, "DisruptionBudget") ||
         status["details"]["kind"].text() == "poddisruptionbudget" ||
         status["message"].text().find("more than one PodDisruptionBudget") != std::string::npos;
}

}  // namespace

ApiError refusal_from_status(int code, const Json& status) {
  ApiError error{failure_of_code(code), fmt::format("HTTP {}", code)};
  if (const std::string& message = status["message"].text(); !message.empty()) {
    error.message += ": " + message;
    error.by_webhook = message.find("webhook") != std::string::npos;
    // The words of KubeVirt's webhook.
    for (const char* words : {"Eviction triggered evacuation", "Evacuation in progress"}) {
      error.starts_migration |= message.find(words) != std::string::npos;
    }
  }
  const std::string& reason = status["reason"].text();
  if (reason == "Expired" || reason == "Gone" ||
      status_has_cause(status, "ResourceVersionTooLarge")) {
    error.failure = Failure::Gone;
  }
  if (blames_budget(status)) error.failure = Failure::DisruptionBudget;
  if (const auto seconds = status["details"]["retryAfterSeconds"].integer();
      seconds && *seconds > 0) {
    error.retry_after = 1s * std::min<std::int64_t>(*seconds, 60);
  }
  return error;
}

ApiError bad_reply(const std::string& what) {
  return {Failure::BadReply, what + "; check that the kubeconfig's server is an API server"};
}

ApiError refusal_from_body(int code, std::string_view body) {
  if (const auto status = parse_json(body, "reply")) return refusal_from_status(code, *status);
  const std::string_view first_line = trim(body.substr(0, body.find('\n')));
  const bool is_page = first_line.starts_with('<');
  return refusal_from_status(code, Json::object({{"message", is_page ? "" : first_line}}));
}

}  // namespace barostat::client
