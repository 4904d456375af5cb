#include "agent/client/kubernetes/connection_pool.h"

namespace barostat::client {

ConnectionPool::ConnectionPool(const Timing& timing, const StopSignal& stop)
    : timing_(timing), stop_(stop) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) throw std::runtime_error(curl_easy_strerror(started));
}

std::unique_ptr<Connection> ConnectionPool::take(const SharedAccess& access) {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_, [&](const auto& connection) { return connection->access() != access; });
    if (!idle_.empty()) {
      auto connection = std::move(idle_.back());
      idle_.pop_back();
      return connection;
    }
  }
  return std::make_unique<Connection>(access, timing_, "");
}

void ConnectionPool::wake_all() {
  const std::lock_guard lock(mutex_);
  for (const Connection* connection : busy_) connection->wake();
}

HttpResponse ConnectionPool::perform_on(Connection& connection, const HttpRequest& request) {
  const auto release = [this](const Connection* done) {
    const std::lock_guard lock(mutex_);
    std::erase(busy_, done);
  };
  const std::unique_ptr<const Connection, decltype(release)> held(&connection, release);
  {
    const std::lock_guard lock(mutex_);
    busy_.push_back(&connection);
  }
  return connection.perform(request, stop_);
}

HttpResponse ConnectionPool::perform(const SharedAccess& access, const HttpRequest& request) {
  if (stop_.raised()) return {.end = HttpEnd::HungUp, .why = "the client is stopping"};
  std::unique_ptr<Connection> connection = take(access);
  HttpResponse response = perform_on(*connection, request);

  std::unique_lock lock(mutex_);
  // libcurl looks names up on a new thread, and there is none to be had once PIDs run out.
  if (response.end == HttpEnd::Unresolved && !last_address_.empty()) {
    const std::string address = last_address_;
    lock.unlock();
    connection = std::make_unique<Connection>(access, timing_, address);
    response = perform_on(*connection, request);
    lock.lock();
  }
  if (response.status != 0) {
    if (std::string address = connection->address(); !address.empty()) last_address_ = address;
  }

  constexpr std::size_t kMaxIdle = 2;
  const bool server_is_well = response.end == HttpEnd::Complete && response.status < 500;
  if (server_is_well && idle_.size() < kMaxIdle) idle_.push_back(std::move(connection));
  // The others went the same way. A new one may get a healthy server from a load balancer.
  if (!server_is_well && response.end != HttpEnd::HungUp) idle_.clear();
  return response;
}

}  // namespace barostat::client
