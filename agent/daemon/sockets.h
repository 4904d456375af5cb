// How commands ask the daemon: by Unix sockets in its runtime folder.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agent/base/json.h"
#include "agent/daemon/worker.h"
#include "agent/model/signal.h"

namespace barostat::daemon {

// Answers each connection with one JSON document.
class StatusSocket {
 public:
  StatusSocket(EventLoop& loop, const Fd& folder, std::function<Json()> describe);

 private:
  Fd listener_;
  std::unique_ptr<EventSource> source_;
};

// For `top` on a disk. Then both sides give up.
constexpr std::chrono::seconds kPatienceWithWalk = 150s;

using Reply = std::function<void(const Json&)>;

// Reads a resource's name, and answers with one JSON document. That may take a walk of the disk,
// and outgrow the socket's buffer, so `worker` does the waiting.
class TopSocket {
 public:
  TopSocket(EventLoop& loop, Worker& worker, const Fd& folder,
            std::function<void(Resource, Reply)> describe);

 private:
  void accept();

  EventLoop& loop_;
  Worker& worker_;
  std::function<void(Resource, Reply)> describe_;
  std::shared_ptr<int> clients_ = std::make_shared<int>();  // each holds a share
  Fd listener_;
  std::unique_ptr<EventSource> source_;
};

Result<Json> ask_status(const std::string& folder);
Result<Json> ask_top(const std::string& folder, Resource resource);

}  // namespace barostat::daemon
