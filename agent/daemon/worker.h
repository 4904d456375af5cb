#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "agent/daemon/event_loop.h"

namespace barostat::daemon {

// A thread for work that may block, made at start-up: none can be made once PIDs run out.
class Worker {
 public:
  explicit Worker(const char* name);
  // Drops the jobs that wait, and waits for the one under way.
  ~Worker();

  void submit(Task job);

  // Runs `job` here, then hands its result to `then` on the loop.
  template <class Job, class Then>
  void submit(EventLoop& loop, Job job, Then then) {
    submit([&loop, job, then] {
      loop.post([then, result = job()]() mutable { then(std::move(result)); });
    });
  }

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> jobs_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace barostat::daemon
