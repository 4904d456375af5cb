#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "agent/client/kubernetes/connection.h"

namespace barostat::client {

// Gives each request a connection of its own, so that none waits behind another.
class ConnectionPool {
 public:
  ConnectionPool(const Timing& timing, const StopSignal& stop);

  HttpResponse perform(const SharedAccess& access, const HttpRequest& request);

 private:
  std::unique_ptr<Connection> take(const SharedAccess& access);

  const Timing timing_;
  const StopSignal& stop_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::string last_address_;
};

}  // namespace barostat::client
