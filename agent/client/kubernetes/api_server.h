#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/client/kubernetes/connection_pool.h"
#include "agent/client/kubernetes/credentials.h"
#include "agent/client/kubernetes/watch_event.h"
#include "agent/client/rest.h"

namespace barostat::client {

struct ApiCall {
  std::string_view operation;
  RestRequest request;
  std::vector<std::string_view> unread_keys;  // dropped from the reply as it is parsed
  std::string as_user;
  std::optional<Duration> deadline;
};

struct Collection {
  std::string_view list_operation;
  std::string_view watch_operation;
  std::string path;  // with its selectors
  int page_size = 1;
  std::vector<std::string_view> unread_keys;
};

// Speaks the API server's protocol, whatever the resource. Any thread may call.
class ApiServer {
 public:
  // Throws InputError for a kubeconfig that is there, but wrong.
  ApiServer(const ClientOptions& options, const Timing& timing);

  ApiResult<Json> send(const ApiCall& call);
  // Returns the resourceVersion to watch from.
  ApiResult<std::string> list(const Collection& collection,
                              const std::function<void(const Json&)>& on_item);

  // Done once the stream ends, is cut or falls silent, or epoch() is no longer `from_epoch`.
  ApiResult<Done> watch(const Collection& collection, const std::string& resource_version,
                        std::chrono::seconds duration, int from_epoch,
                        const OnWatchEvent& on_event);
  // Ends the watches. A request that finds the link broken calls it too.
  void begin_epoch();
  [[nodiscard]] int epoch() const { return epoch_; }

  Credentials& credentials() { return credentials_; }
  [[nodiscard]] const Credentials& credentials() const { return credentials_; }
  StopSignal& stop_signal() { return stop_; }
  [[nodiscard]] const Timing& timing() const { return timing_; }

 private:
  struct Exchange {
    SharedAccess access;
    HttpResponse response;
  };

  ApiResult<Exchange> exchange(std::string_view operation, const HttpRequest& request,
                               const std::string& as_user);
  [[nodiscard]] ApiError failure_of(const Exchange& exchange) const;
  void record(const RequestRecord& request);

  const Timing timing_;
  const std::function<void(const RequestRecord&)> on_request_;
  StopSignal stop_;
  std::atomic<int> epoch_ = 0;
  ConnectionPool connections_;
  Credentials credentials_;
};

}  // namespace barostat::client
