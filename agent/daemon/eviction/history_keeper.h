#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "agent/daemon/journal.h"
#include "agent/daemon/worker.h"
#include "agent/store/history_file.h"

namespace barostat::daemon {

// Decides when the histories are saved: often in a shortage, and never to a disk at rest.
class HistoryKeeper {
 public:
  // `histories` gets the last run's, if there are any.
  HistoryKeeper(EventLoop& loop, std::string runtime_dir, std::string root,
                policy::Histories& histories);

  void save_if_due(bool in_shortage, Worker& writer, Instant now);
  // Waits for the write, and is the last.
  void save_at_stop();

 private:
  void save_from(std::size_t place, Worker& writer);
  Result<Done> write_part(std::size_t place, const policy::History& history);

  EventLoop& loop_;
  std::string runtime_dir_;
  std::string root_;
  const policy::Histories& histories_;
  bool in_memory_;
  std::optional<Instant> saved_at_;
  Duration last_took_{};
  bool saving_ = false;
  TroubleLog trouble_;
  std::mutex file_mutex_;
  std::optional<store::HistoryDraft> draft_;  // under file_mutex_
  bool stopped_ = false;                      // likewise
};

}  // namespace barostat::daemon
