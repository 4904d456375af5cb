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

// For a question that takes a walk. Then both sides give up.
constexpr std::chrono::seconds kPatienceWithWalk = 150s;

// Beside the name of each resource that has a threshold.
constexpr std::string_view kIoQuestion = "io";
constexpr std::string_view kInotifyQuestion = "inotify";
constexpr std::string_view kFindingsQuestion = "findings";

using Reply = std::function<void(const Json&)>;

// Reads a question of one word, and answers with one JSON document. That may take a walk of the
// disk, and outgrow the socket's buffer, so `worker` does the waiting.
class TopSocket {
 public:
  TopSocket(EventLoop& loop, Worker& worker, const Fd& folder,
            std::function<void(std::string_view, Reply)> describe);

 private:
  void accept();

  EventLoop& loop_;
  Worker& worker_;
  std::function<void(std::string_view, Reply)> describe_;
  std::shared_ptr<int> clients_ = std::make_shared<int>();  // each holds a share
  Fd listener_;
  std::unique_ptr<EventSource> source_;
};

// Of a disk, or of all processes' descriptors.
bool takes_a_walk(std::string_view question);
Result<Json> ask_status(const std::string& folder);
Result<Json> ask_top(const std::string& folder, std::string_view question);

}  // namespace barostat::daemon
