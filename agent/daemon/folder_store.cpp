#include "agent/daemon/folder_store.h"

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/store/incident_folder.h"

namespace barostat::daemon {
namespace {

// Each holds a copy of a history in memory. This is one for each condition that evicts.
constexpr std::size_t kMostWaitingRecordings = 3;

}  // namespace

FolderStore::FolderStore(EventLoop& loop, Worker& worker, std::string folder, std::string name)
    : loop_(loop),
      worker_(worker),
      folder_(std::move(folder)),
      name_(std::move(name)),
      retry_(loop, [this] { write_next(); }) {
  store::remove_drafts(folder_);
}

void FolderStore::put(store::StateFile file) {
  const Place place{file.incident == 0 ? INT64_MIN : -file.incident, file.name};
  waiting_[place] = {std::make_shared<store::StateFile>(std::move(file))};
  give_up_oldest();
  write_next();
}

void FolderStore::retry_now() {
  for (auto& [place, waiting] : waiting_) waiting.pace.reset();
  write_next();
}

void FolderStore::give_up_oldest() {
  std::size_t recordings = 0;
  std::map<store::IncidentKind, store::IncidentQuota> taken;
  std::erase_if(waiting_, [&](const auto& entry) {
    const store::StateFile& file = *entry.second.file;
    if (file.incident == 0) return false;
    if (!file.text) return ++recordings > kMostWaitingRecordings;
    auto& [records, size] = taken[file.kind];
    const store::IncidentQuota quota = store::quota_of(file.kind);
    size += Bytes(std::ssize(*file.text));
    return ++records > quota.records || size > quota.size;
  });
}

void FolderStore::write_next() {
  if (busy_ || waiting_.empty()) return;
  const Instant now = monotonic_now();
  const auto due_at = [&](const auto& entry) {
    return std::max(entry.second.pace.not_before(), now);
  };
  const auto next = std::ranges::min_element(waiting_, {}, due_at);
  if (due_at(*next) > now) return retry_.set(due_at(*next));
  busy_ = true;
  const auto file = next->second.file;
  worker_.submit(
      loop_, [folder = folder_, file] { return store::write_state_file(folder, *file); },
      [this, place = next->first, file](const Result<Done>& result) {
        on_written(place, *file, result);
      });
}

void FolderStore::on_written(const Place& place, const store::StateFile& file,
                             const Result<Done>& result) {
  busy_ = false;
  const auto waiting = waiting_.find(place);
  const bool is_newest = waiting != waiting_.end() && waiting->second.file.get() == &file;
  if (!result) {
    trouble_ = result.error().message;
    trouble_log_.failed("cannot write to the " + name_ + ", and will try again: " + trouble_,
                        monotonic_now());
    if (is_newest) waiting->second.pace.delay(monotonic_now());
  } else if (is_newest) {
    waiting_.erase(waiting);
  }
  if (waiting_.empty()) {
    trouble_.clear();
    trouble_log_.recovered("the " + name_ + " can be written again");
  }
  write_next();
}

}  // namespace barostat::daemon
