#include "agent/client/kubernetes/api_server.h"

#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/line_splitter.h"
#include "agent/base/text.h"
#include "agent/client/kubernetes/refusal.h"

namespace barostat::client {
namespace {

constexpr std::size_t kMaxServerMessageLength = 600;

std::string with_query(const std::string& path, const std::string& query) {
  return path + (path.find('?') == std::string::npos ? "?" : "&") + query;
}

HttpRequest impersonating(HttpRequest request, const Access& access, const std::string& as_user) {
  const Impersonation as = as_user.empty() ? access.as : Impersonation{as_user};
  if (as.user.empty() || !fits_header(as.user)) return request;
  request.headers.push_back("Impersonate-User: " + as.user);
  if (!as.uid.empty()) request.headers.push_back("Impersonate-Uid: " + as.uid);
  for (const std::string& group : as.groups)
    request.headers.push_back("Impersonate-Group: " + group);
  for (const auto& [key, value] : as.extras) {
    request.headers.push_back(fmt::format("Impersonate-Extra-{}: {}", url_encode(key), value));
  }
  return request;
}

// A server's words, fit for a log: a proxy may echo the request's headers.
ApiError made_safe(ApiError error, const Access& access) {
  const std::string& authorization = access.login.authorization;
  const std::string secret = authorization.substr(authorization.find(' ') + 1);
  constexpr std::string_view kMask = "[secret]";
  for (std::size_t at = 0;
       !secret.empty() && (at = error.message.find(secret, at)) < kMaxServerMessageLength;
       at += kMask.size()) {
    error.message.replace(at, secret.size(), kMask);
  }
  error.message = printable(error.message.substr(0, kMaxServerMessageLength));
  return error;
}

std::string why_unauthorized(const Access& access) {
  if (const auto& subject = access.login.subject) {
    if (wall_now() > subject->valid_until) {
      return fmt::format("the client certificate expired at {}; renew it",
                         format_timestamp(subject->valid_until));
    }
    if (wall_now() < subject->valid_from) {
      return fmt::format("the client certificate is not valid before {}; check the clocks",
                         format_timestamp(subject->valid_from));
    }
  }
  return "the server does not accept the credential; renew it, or check --kubeconfig";
}

// A POST is an eviction or an Event, for which a webhook may give any status.
bool concerns_link(const RestRequest& request, const ApiError& error) {
  return error.failure == Failure::Unreachable || error.failure == Failure::Unauthorized ||
         (error.failure == Failure::ServerError && request.method != "POST");
}

ApiError reply_too_large() {
  return {Failure::BadReply,
          "the reply is larger than the limit of " + format_bytes(kMaxReplySize)};
}

}  // namespace

ApiServer::ApiServer(const ClientOptions& options, const Timing& timing)
    : timing_(timing),
      on_request_(options.on_request),
      connections_(timing, stop_),
      credentials_(options, timing.exec_plugin, stop_) {}

ApiResult<ApiServer::Exchange> ApiServer::exchange(std::string_view operation,
                                                   const HttpRequest& request,
                                                   const std::string& as_user) {
  const auto access = credentials_.current();
  if (!access) return access.error();
  const auto try_with = [&](const SharedAccess& chosen) {
    return Exchange{chosen, connections_.perform(chosen, impersonating(request, *chosen, as_user))};
  };
  Exchange result = try_with(*access);
  if (result.response.end == HttpEnd::Stale) {
    record({.operation = operation, .failed = true, .link_trouble = failure_of(result).message});
    result = try_with(*access);
  }
  // A request that got a 401 did nothing, so it is safe to send again.
  if (result.response.status == 401) {
    if (const SharedAccess other = credentials_.replacement_for(*access)) result = try_with(other);
  }
  if (result.response.successful()) credentials_.note_accepted(result.access);
  return result;
}

ApiError ApiServer::failure_of(const Exchange& exchange) const {
  const HttpResponse& response = exchange.response;
  if (response.end == HttpEnd::TooLarge) return reply_too_large();
  ApiError error{Failure::Unreachable,
                 exchange.access->endpoint.server.text() + ": " + response.why};
  if (response.end == HttpEnd::Complete) error = refusal_from_body(response.status, response.body);
  if (response.retry_after) error.retry_after = response.retry_after;
  error = made_safe(error, *exchange.access);
  if (error.failure == Failure::Unauthorized)
    error.message += ": " + why_unauthorized(*exchange.access);
  if (error.failure == Failure::Unauthorized || error.failure == Failure::Unreachable) {
    const std::string problem = credentials_.problem();
    if (!problem.empty())
      error.message += " (an older credential is in use, because " + problem + ")";
  }
  return error;
}

void ApiServer::record(const RequestRecord& request) {
  if (on_request_ && !stop_.raised()) on_request_(request);
  if (!request.link_trouble.empty()) begin_epoch();
}

void ApiServer::begin_epoch() {
  ++epoch_;
  connections_.wake_all();
}

ApiResult<Json> ApiServer::send(const ApiCall& call) {
  HttpRequest request{.method = call.request.method,
                      .path = call.request.path,
                      .deadline = call.deadline.value_or(timing_.request)};
  if (!call.request.body.is_null()) {
    request.body = to_json_text(call.request.body);
    request.headers.push_back("Content-Type: " + call.request.content_type);
  }
  const Instant start = monotonic_now();
  const auto sent = exchange(call.operation, request, call.as_user);
  if (!sent) return sent.error();
  const Duration latency = monotonic_now() - start;
  const HttpResponse& response = sent->response;
  const auto read_reply = [&]() -> ApiResult<Json> {
    if (response.end != HttpEnd::Complete || !response.successful()) return failure_of(*sent);
    auto json = parse_json(response.body, "reply", call.unread_keys);
    if (!json || !json->is_object()) return bad_reply("the reply is not a JSON object");
    return std::move(*json);
  };
  ApiResult<Json> reply = read_reply();
  const bool broken = !reply && concerns_link(call.request, reply.error());
  record({call.operation, response.status, !reply, latency, broken ? reply.error().message : ""});
  return reply;
}

ApiResult<std::string> ApiServer::list(const Collection& collection,
                                       const std::function<void(const Json&)>& on_item) {
  int page_size = collection.page_size;
  for (std::string token;;) {
    std::string query = fmt::format("limit={}", page_size);
    if (!token.empty()) query += "&continue=" + url_encode(token);
    const auto page = send({.operation = collection.list_operation,
                            .request = {.path = with_query(collection.path, query)},
                            .unread_keys = collection.unread_keys});
    if (!page) {
      if (page_size == 1 || page.error().message != reply_too_large().message) return page.error();
      page_size = std::max(1, page_size / 5);  // a few huge objects must not hide all the rest
      continue;
    }
    // To take some other object for an empty list would be to forget every pod.
    if (!(*page)["items"].is_array() && !(*page)["kind"].text().ends_with("List")) {
      return bad_reply("the reply is not a list");
    }
    for (const Json& item : (*page)["items"].items()) on_item(item);
    const Json& metadata = (*page)["metadata"];
    if (metadata["continue"].text().empty()) return metadata["resourceVersion"].text();
    if (metadata["continue"].text() == token) return bad_reply("the list repeats a page");
    token = metadata["continue"].text();
  }
}

ApiResult<Done> ApiServer::watch(const Collection& collection, const std::string& resource_version,
                                 std::chrono::seconds duration, int from_epoch,
                                 const OnWatchEvent& on_event) {
  LineSplitter lines(kMaxReplySize.count());
  std::optional<ApiError> error;
  const auto on_stream = [&](std::string_view bytes) {
    const bool fits = lines.feed(bytes, [&](std::string_view line) {
      if (!error) error = deliver_watch_line(line, collection.unread_keys, on_event);
    });
    if (!fits && !error) error = reply_too_large();
    return !error;
  };
  const std::string query =
      fmt::format("watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                  url_encode(resource_version), duration.count());
  const auto sent = exchange(collection.watch_operation,
                             {.method = "GET",
                              .path = with_query(collection.path, query),
                              .deadline = duration + timing_.request,
                              .on_stream = on_stream,
                              .is_wanted = [&] { return epoch_ == from_epoch; }},
                             "");
  if (!sent) return sent.error();
  const HttpResponse& response = sent->response;
  if (error) {
    error = made_safe(*error, *sent->access);
  } else if (response.end == HttpEnd::HungUp && response.status == 0) {
    return Done{};
  } else if (!response.successful() || response.end == HttpEnd::TooLarge) {
    error = failure_of(*sent);
  }
  const bool failed = error && error->failure != Failure::Gone;
  record({collection.watch_operation, response.status, failed, std::nullopt});
  if (error) return *error;
  return Done{};
}

}  // namespace barostat::client
