#pragma once

#include <deque>
#include <string>

#include "agent/base/back_off.h"
#include "agent/base/result.h"
#include "agent/daemon/journal.h"
#include "agent/daemon/worker.h"

namespace barostat::daemon {

// Keeps files of the state folder up to date, off the loop. While the disk is slow, full or
// read-only, the newest write of each waits, for a bounded number of files.
class StateWriter {
 public:
  using Write = std::function<Result<Done>()>;

  StateWriter(EventLoop& loop, Worker& worker)
      : loop_(loop), worker_(worker), retry_(loop, [this] { write_next(); }) {}

  void put(std::string name, Write write);
  [[nodiscard]] bool busy() const { return busy_; }

 private:
  struct Job {
    std::string name;
    Write write;
  };

  void write_next();
  void on_written(const Job& job, const Result<Done>& result);

  EventLoop& loop_;
  Worker& worker_;
  std::deque<Job> waiting_;
  bool busy_ = false;
  BackOff pace_{1s, 1min, with_jitter};
  TroubleLog trouble_;
  Timer retry_;
};

}  // namespace barostat::daemon
