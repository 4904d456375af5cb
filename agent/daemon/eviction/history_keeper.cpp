#include "agent/daemon/eviction/history_keeper.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "agent/base/clock.h"

namespace barostat::daemon {
namespace {

// What a crash may lose, and how far `rank` may lag.
constexpr Duration kSavePeriodAtRest = 2min;
constexpr Duration kSavePeriodInShortage = 3s;
// A large history is saved less often, so that saving takes a hundredth of the time at most.
constexpr int kRestPerSave = 100;

bool is_on_tmpfs(const std::string& folder) {
  struct statfs about {};
  return ::statfs(folder.c_str(), &about) == 0 && about.f_type == TMPFS_MAGIC;
}

}  // namespace

HistoryKeeper::HistoryKeeper(EventLoop& loop, std::string runtime_dir, std::string root,
                             policy::Histories& histories)
    : loop_(loop),
      runtime_dir_(std::move(runtime_dir)),
      root_(std::move(root)),
      histories_(histories),
      in_memory_(is_on_tmpfs(runtime_dir_)) {
  if (auto last = store::read_histories(runtime_dir_, root_)) {
    histories = std::move(*last);
  } else if (last.error().system_code != ENOENT) {
    log(Severity::Warning, "ignoring the last run's history: " + last.error().message);
  }
}

void HistoryKeeper::save_if_due(bool in_shortage, Worker& writer, Instant now) {
  const Duration period =
      in_shortage ? std::clamp(last_took_ * kRestPerSave, kSavePeriodInShortage, kSavePeriodAtRest)
                  : kSavePeriodAtRest;
  const bool due = !saved_at_ || ((in_shortage || in_memory_) && now - *saved_at_ >= period);
  if (!due || saving_) return;
  saving_ = true;
  saved_at_ = now;
  save_from(0, writer);
}

// The writer gets a copy of one signal's history at a time.
void HistoryKeeper::save_from(std::size_t place, Worker& writer) {
  const auto copy = std::make_shared<policy::History>(histories_[kEvictionSignals.at(place)]);
  writer.submit(
      loop_,
      [this, place, copy] {
        auto written = write_part(place, *copy);
        *copy = {};
        return written;
      },
      [this, place, &writer](const Result<Done>& saved) {
        if (place + 1 < kEvictionSignals.size()) return save_from(place + 1, writer);
        saving_ = false;
        last_took_ = monotonic_now() - saved_at_.value();
        if (saved) return trouble_.recovered("keeping a copy of the history again");
        trouble_.failed("cannot keep a copy of the history: " + saved.error().message,
                        monotonic_now());
      });
}

Result<Done> HistoryKeeper::write_part(std::size_t place, const policy::History& history) {
  const std::lock_guard lock(file_mutex_);
  if (stopped_) return Done{};
  if (!draft_) draft_.emplace(runtime_dir_, root_);
  draft_->add(kEvictionSignals.at(place), history);
  if (place + 1 < kEvictionSignals.size()) return Done{};
  auto finished = draft_->finish();
  draft_.reset();
  return finished;
}

void HistoryKeeper::save_at_stop() {
  const std::lock_guard lock(file_mutex_);
  stopped_ = true;
  draft_.reset();
  if (const auto saved = store::write_histories(runtime_dir_, root_, histories_); !saved) {
    log(Severity::Warning, "cannot keep a copy of the history: " + saved.error().message);
  }
}

}  // namespace barostat::daemon
