#include "agent/daemon/event_recorder.h"

#include "agent/base/clock.h"

namespace barostat::daemon {
namespace {

constexpr std::size_t kMostWaitingEvents = 25;
constexpr int kEventBurst = 25;
constexpr Duration kEventSpacing = 5s;

bool event_is_worth_resending(client::Failure failure) {
  using client::Failure;
  return failure != Failure::Forbidden && failure != Failure::Invalid &&
         failure != Failure::NotFound && failure != Failure::Conflict;
}

}  // namespace

EventRecorder::EventRecorder(EventLoop& loop, client::ApiClient& client)
    : loop_(loop), client_(client), timer_(loop, [this] { send_next(); }) {}

void EventRecorder::record(client::Event event) {
  event.time = wall_now();
  if (waiting_.size() >= kMostWaitingEvents) waiting_.pop_front();
  waiting_.push_back(std::move(event));
  send_next();
}

void EventRecorder::set_connected(bool connected) {
  connected_ = connected;
  send_next();
}

void EventRecorder::send_next() {
  if (!connected_ || sending_ || waiting_.empty()) return;
  const Instant now = monotonic_now();
  const Instant due =
      std::max(retry_at_, allowance_spent_until_ - kEventSpacing * (kEventBurst - 1));
  if (now < due) return timer_.set(due);
  allowance_spent_until_ = std::max(allowance_spent_until_, now) + kEventSpacing;

  sending_ = true;
  const client::Event event = std::move(waiting_.front());
  waiting_.pop_front();
  sender_.submit(
      loop_, [this, event] { return client_.post_event(event); },
      [this, event](const client::ApiResult<Done>& result) { on_sent(event, result); });
}

void EventRecorder::on_sent(client::Event event, const client::ApiResult<Done>& result) {
  sending_ = false;
  if (result) {
    trouble_.recovered("Events are being recorded again");
  } else {
    const client::ApiError& error = result.error();
    trouble_.failed("cannot record an Event: " + error.message, monotonic_now());
    if (event_is_worth_resending(error.failure)) {
      retry_at_ = monotonic_now() + std::max(kEventSpacing, error.retry_after.value_or(0s));
      if (waiting_.size() < kMostWaitingEvents) waiting_.push_front(std::move(event));
    }
  }
  send_next();
}

}  // namespace barostat::daemon
