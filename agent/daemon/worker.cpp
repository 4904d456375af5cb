#include "agent/daemon/worker.h"

#include <pthread.h>

namespace barostat::daemon {

Worker::Worker(const char* name) : thread_([this] { serve(); }) {
  pthread_setname_np(thread_.native_handle(), name);
}

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Worker::submit(Task job) {
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  changed_.notify_one();
}

void Worker::serve() {
  for (;;) {
    Task job;
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
      if (stopping_) return;
      job = std::move(jobs_.front());
      jobs_.pop_front();
    }
    // An exception ends the process, and systemd restarts it: to go on would leave whoever waits
    // for this job's answer waiting for ever.
    job();
  }
}

}  // namespace barostat::daemon
