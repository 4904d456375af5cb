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
  // Has each request under way ask whether it is still wanted.
  void wake_all();

 private:
  HttpResponse perform_on(Connection& connection, const HttpRequest& request);
  std::unique_ptr<Connection> take(const SharedAccess& access);

  const Timing timing_;
  const StopSignal& stop_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::vector<const Connection*> busy_;
  std::string last_address_;
};

}  // namespace barostat::client
