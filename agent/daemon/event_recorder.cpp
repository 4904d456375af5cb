#include "agent/daemon/event_recorder.h"

#include "agent/base/clock.h"
#include "agent/store/unsent_events.h"

namespace barostat::daemon {
namespace {

// A victim takes three, and its episode's condition and taint four more.
constexpr std::size_t kMostWaitingEvents = 50;
constexpr int kEventBurst = kMostWaitingEvents;
constexpr Duration kEventSpacing = 5s;
// A healthy cluster has taken an Event by then, and the disk is spared.
constexpr Duration kUnsentBeforeSaving = 1s;

bool event_is_worth_resending(client::Failure failure) {
  using client::Failure;
  return failure != Failure::Forbidden && failure != Failure::Invalid &&
         failure != Failure::NotFound;
}

}  // namespace

EventRecorder::EventRecorder(EventLoop& loop, client::ApiClient& client, FolderStore& state)
    : loop_(loop),
      client_(client),
      state_(state),
      allowance_(kEventBurst, kEventSpacing),
      timer_(loop, [this] { send_next(); }),
      save_timer_(loop, [this] { save(); }) {
  if (auto unsent = store::load_unsent_events(state_.folder())) {
    waiting_ = std::move(*unsent);
    stored_ = true;
  } else if (unsent.error().system_code != ENOENT) {
    log(Severity::Warning, "ignoring the last run's unsent Events: " + unsent.error().message);
    stored_ = true;
    save_soon();
  }
}

void EventRecorder::record(client::Event event) {
  event.time = wall_now();
  while (waiting_.size() >= kMostWaitingEvents) waiting_.pop_front();
  waiting_.push_back(std::move(event));
  save_soon();
  send_next();
}

void EventRecorder::set_connected(bool connected) {
  connected_ = connected;
  send_next();
}

void EventRecorder::drop_waiting() {
  waiting_.clear();
  save_soon();
}

void EventRecorder::save_soon() {
  if (!std::exchange(save_due_, true)) save_timer_.set(monotonic_now() + kUnsentBeforeSaving);
}

void EventRecorder::save() {
  if (!std::exchange(save_due_, false)) return;
  std::deque<client::Event> unsent = waiting_;
  if (sending_) unsent.push_front(*sending_);
  if (!std::exchange(stored_, !unsent.empty()) && unsent.empty()) return;
  state_.put(store::unsent_events_file(unsent));
}

void EventRecorder::send_next() {
  if (!connected_ || sending_ || waiting_.empty()) return;
  const Instant now = monotonic_now();
  const Instant due = std::max(retry_at_, allowance_.not_before());
  if (now < due) return timer_.set(due);
  allowance_.spend(now);

  sending_ = std::move(waiting_.front());
  waiting_.pop_front();
  sender_.submit(
      loop_, [this, event = *sending_] { return client_.post_event(event); },
      [this](const client::ApiResult<Done>& result) { on_sent(result); });
}

void EventRecorder::on_sent(const client::ApiResult<Done>& result) {
  client::Event event = std::exchange(sending_, std::nullopt).value();
  // A conflict means that an earlier try has arrived.
  const bool arrived = result || result.error().failure == client::Failure::Conflict;
  if (arrived) {
    trouble_.recovered("Events are being recorded again");
  } else {
    trouble_.failed("cannot record an Event: " + result.error().message, monotonic_now());
  }
  if (!arrived && event_is_worth_resending(result.error().failure)) {
    retry_at_ = monotonic_now() + std::max(kEventSpacing, result.error().retry_after.value_or(0s));
    if (waiting_.size() < kMostWaitingEvents) waiting_.push_front(std::move(event));
  } else {
    save_soon();
  }
  send_next();
}

}  // namespace barostat::daemon
