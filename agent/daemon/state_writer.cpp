#include "agent/daemon/state_writer.h"

#include <algorithm>

#include "agent/base/clock.h"

namespace barostat::daemon {
namespace {

constexpr std::size_t kMostWaitingWrites = 16;

}  // namespace

void StateWriter::put(std::string name, Write write) {
  std::erase_if(waiting_, [&](const Job& job) { return job.name == name; });
  if (waiting_.size() >= kMostWaitingWrites) waiting_.pop_front();
  waiting_.push_back({std::move(name), std::move(write)});
  write_next();
}

// The newest first, so that one that always fails holds up no other.
void StateWriter::write_next() {
  if (busy_ || waiting_.empty()) return;
  busy_ = true;
  const Job job = std::move(waiting_.back());
  waiting_.pop_back();
  worker_.submit(loop_, job.write,
                 [this, job](const Result<Done>& result) { on_written(job, result); });
}

void StateWriter::on_written(const Job& job, const Result<Done>& result) {
  busy_ = false;
  if (result) {
    if (waiting_.empty()) {
      pace_.reset();
      trouble_.recovered("the state folder can be written again");
    }
    return write_next();
  }
  const Instant now = monotonic_now();
  trouble_.failed("cannot write to the state folder: " + result.error().message, now);
  const auto is_newer = [&](const Job& other) { return other.name == job.name; };
  if (std::none_of(waiting_.begin(), waiting_.end(), is_newer)) waiting_.push_front(job);
  if (waiting_.size() > kMostWaitingWrites) waiting_.pop_front();
  pace_.delay(now);
  retry_.set(pace_.not_before());
}

}  // namespace barostat::daemon
