#pragma once

#include <mutex>
#include <string>

#include "agent/daemon/journal.h"
#include "agent/daemon/worker.h"
#include "agent/policy/eviction/history.h"

namespace barostat::daemon {

// Decides when the histories are saved: often in a shortage, and never to a disk at rest.
class HistoryKeeper {
 public:
  HistoryKeeper(EventLoop& loop, std::string runtime_dir, std::string root);

  // The last run's, or none.
  [[nodiscard]] policy::Histories load() const;
  void save_if_due(const policy::Histories& histories, bool in_shortage, Worker& writer,
                   Instant now);
  // Waits for the write, and is the last.
  void save_at_stop(const policy::Histories& histories);

 private:
  EventLoop& loop_;
  std::string runtime_dir_;
  std::string root_;
  bool in_memory_;
  std::optional<Instant> saved_at_;
  bool saving_ = false;
  TroubleLog trouble_;
  std::mutex file_mutex_;
  bool stopped_ = false;  // under file_mutex_
};

}  // namespace barostat::daemon
