#pragma once

#include <functional>

#include "agent/client/kubernetes/api_server.h"

namespace barostat::client {

// What to follow, and what to do with it.
struct Subscription {
  // Lists the collection, hands the result on, and returns the version to watch from.
  std::function<ApiResult<std::string>()> list;
  std::function<Collection()> collection;
  std::function<std::optional<ApiError>(bool deleted, const Json& object)> on_change;
  std::function<void(ApiError)> on_failure;
  bool lists_each_epoch = false;  // else its watch goes on from where it was
};

// Lists, watches and reconnects until the server's stop signal. Every failure that is reported is
// followed by a new list.
void follow(ApiServer& server, const Subscription& subscription);

}  // namespace barostat::client
