#pragma once

#include <map>
#include <memory>
#include <string>

#include "agent/daemon/journal.h"
#include "agent/daemon/worker.h"
#include "agent/store/state_file.h"

namespace barostat::daemon {

// Writes the files of one folder, off the loop. While the disk is slow, full or read-only, the
// newest content of each file waits, and is tried until it lands. Only incidents are ever given up,
// the oldest first, when more of them wait than the folder would keep.
class FolderStore {
 public:
  // `worker` must outlive this. `name` is the folder's in the log.
  FolderStore(EventLoop& loop, Worker& worker, std::string folder, std::string name);

  void put(store::StateFile file);
  // Without the wait that follows a failure.
  void retry_now();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] bool busy() const { return busy_; }
  // Why a file that waits could not be written; empty if none has failed.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  struct Waiting {
    std::shared_ptr<const store::StateFile> file;
    BackOff pace{1s, 10s};
  };
  // What belongs to no incident comes first, and then the newest incident.
  using Place = std::pair<std::int64_t, std::string>;

  void give_up_oldest();
  void write_next();
  void on_written(const Place& place, const store::StateFile& file, const Result<Done>& result);

  EventLoop& loop_;
  Worker& worker_;
  std::string folder_;
  std::string name_;
  std::map<Place, Waiting> waiting_;
  bool busy_ = false;
  std::string trouble_;
  TroubleLog trouble_log_;
  Timer retry_;
};

}  // namespace barostat::daemon
