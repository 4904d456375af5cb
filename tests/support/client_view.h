#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "agent/client/api_client.h"

namespace barostat::testing {

// Empty for a call that went well.
template <class T>
std::optional<client::Failure> failure_of(const client::ApiResult<T>& result) {
  return result ? std::nullopt : std::optional(result.error().failure);
}

template <class T>
std::string message_of(const client::ApiResult<T>& result) {
  return result ? "" : result.error().message;
}

// Follows a client's Node and pods as the daemon does, and stops the client with the object.
class ClientView {
 public:
  struct Seen {
    int node_reports = 0;
    std::optional<Node> node;
    int pod_lists = 0;
    std::map<std::string, Pod> pods;  // by name
    std::vector<std::string> malformed;
    std::vector<client::ApiError> node_failures;
    std::vector<client::ApiError> pod_failures;
  };

  explicit ClientView(client::ApiClient& client)
      : client_(client), nodes_([this] { follow_node(); }), pods_([this] { follow_pods(); }) {}
  ~ClientView() {
    client_.stop();
    nodes_.join();
    pods_.join();
  }

  Seen operator()() const {
    const std::lock_guard lock(mutex_);
    return seen_;
  }

 private:
  template <class Callback>
  auto locked(Callback callback) {
    return [this, callback](auto news) {
      const std::lock_guard lock(mutex_);
      callback(news);
    };
  }

  void follow_node() {
    client_.follow_node(
        {locked([this](const std::optional<Node>& node) {
           seen_.node = node;
           ++seen_.node_reports;
         }),
         locked([this](const client::ApiError& error) { seen_.node_failures.push_back(error); })});
  }

  void follow_pods() {
    client_.follow_pods(
        {locked([this](const std::vector<Pod>& pods) {
           seen_.pods.clear();
           for (const Pod& pod : pods) seen_.pods[pod.ref.name] = pod;
           ++seen_.pod_lists;
         }),
         locked([this](const Pod& pod) { seen_.pods[pod.ref.name] = pod; }),
         locked([this](const PodRef& pod) { seen_.pods.erase(pod.name); }),
         locked([this](const Error& error) { seen_.malformed.push_back(error.message); }),
         locked([this](const client::ApiError& error) { seen_.pod_failures.push_back(error); })});
  }

  client::ApiClient& client_;
  mutable std::mutex mutex_;
  Seen seen_;
  std::thread nodes_;
  std::thread pods_;
};

}  // namespace barostat::testing
