#include "agent/daemon/eviction/history_keeper.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "agent/base/clock.h"
#include "agent/store/history_file.h"

namespace barostat::daemon {
namespace {

// What a crash may lose, and how far `rank` may lag.
constexpr Duration kSavePeriodAtRest = 2min;
constexpr Duration kSavePeriodInShortage = 3s;

bool is_on_tmpfs(const std::string& folder) {
  struct statfs about {};
  return ::statfs(folder.c_str(), &about) == 0 && about.f_type == TMPFS_MAGIC;
}

}  // namespace

HistoryKeeper::HistoryKeeper(EventLoop& loop, std::string runtime_dir, std::string root)
    : loop_(loop),
      runtime_dir_(std::move(runtime_dir)),
      root_(std::move(root)),
      in_memory_(is_on_tmpfs(runtime_dir_)) {}

policy::Histories HistoryKeeper::load() const {
  auto histories = store::read_histories(runtime_dir_, root_);
  if (histories) return std::move(*histories);
  if (histories.error().system_code != ENOENT) {
    log(Severity::Warning, "ignoring the last run's history: " + histories.error().message);
  }
  return {};
}

void HistoryKeeper::save_if_due(const policy::Histories& histories, bool in_shortage,
                                Worker& writer, Instant now) {
  const bool due =
      !saved_at_ || (in_shortage ? now - *saved_at_ >= kSavePeriodInShortage
                                 : in_memory_ && now - *saved_at_ >= kSavePeriodAtRest);
  if (!due || saving_) return;
  saving_ = true;
  saved_at_ = now;
  writer.submit(
      loop_,
      [this, copy = std::make_shared<policy::Histories>(histories)]() -> Result<Done> {
        const std::lock_guard lock(file_mutex_);
        return stopped_ ? Done{} : store::write_histories(runtime_dir_, root_, std::move(*copy));
      },
      [this](const Result<Done>& saved) {
        saving_ = false;
        if (saved) return trouble_.recovered("keeping a copy of the history again");
        trouble_.failed("cannot keep a copy of the history: " + saved.error().message,
                        monotonic_now());
      });
}

void HistoryKeeper::save_at_stop(const policy::Histories& histories) {
  const std::lock_guard lock(file_mutex_);
  stopped_ = true;
  if (const auto saved = store::write_histories(runtime_dir_, root_, histories); !saved) {
    log(Severity::Warning, "cannot keep a copy of the history: " + saved.error().message);
  }
}

}  // namespace barostat::daemon
