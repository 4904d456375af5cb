#include "agent/daemon/event_loop.h"

#include <sys/eventfd.h>
#include <systemd/sd-event.h>

#include <system_error>

#include "agent/daemon/journal.h"

namespace barostat::daemon {
namespace {

// sd-event takes 0 for 250 ms.
constexpr Duration kTimerAccuracy = 1ms;

void require_sd_event(int result, const char* what) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), what);
}

// No exception may cross sd-event's C frames, and one failed task must not end the guard.
void run_guarded(const Task& task) {
  try {
    task();
  } catch (const std::exception& error) {
    log(Severity::Error, std::string("internal error: ") + error.what());
  }
}

}  // namespace

EventSource::~EventSource() { sd_event_source_disable_unref(source_); }

int EventSource::dispatch(void* self) {
  run_guarded(static_cast<EventSource*>(self)->task_);
  return 0;
}

EventLoop::EventLoop() : wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  require_sd_event(sd_event_new(&event_), "cannot make the event loop");
  wake_source_ = on_ready(wake_.get(), EPOLLIN, [this] { run_posted(); });
}

EventLoop::~EventLoop() {
  wake_source_.reset();
  sd_event_unref(event_);
}

void EventLoop::post(Task task) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(task));
  if (posted_.size() == 1) ::eventfd_write(wake_.get(), 1);
}

void EventLoop::run_posted() {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(mutex_);
    eventfd_t count = 0;
    ::eventfd_read(wake_.get(), &count);
    tasks.swap(posted_);
  }
  for (const auto& task : tasks) run_guarded(task);
}

std::unique_ptr<EventSource> EventLoop::on_ready(int fd, std::uint32_t epoll_events, Task task) {
  auto source = std::make_unique<EventSource>(std::move(task));
  const auto handler = [](sd_event_source*, int, std::uint32_t, void* self) {
    return EventSource::dispatch(self);
  };
  require_sd_event(
      sd_event_add_io(event_, &source->source_, fd, epoll_events, handler, source.get()),
      "cannot watch a file descriptor");
  return source;
}

std::unique_ptr<EventSource> EventLoop::on_signal(int signal, Task task) {
  auto source = std::make_unique<EventSource>(std::move(task));
  const auto handler = [](sd_event_source*, const signalfd_siginfo*, void* self) {
    return EventSource::dispatch(self);
  };
  require_sd_event(sd_event_add_signal(event_, &source->source_, signal, handler, source.get()),
                   "cannot watch a signal");
  return source;
}

void EventLoop::run() { require_sd_event(sd_event_loop(event_), "the event loop failed"); }

void EventLoop::quit() { sd_event_exit(event_, 0); }

Timer::Timer(EventLoop& loop, Task task) : source_(std::move(task)) {
  const auto handler = [](sd_event_source*, std::uint64_t, void* self) {
    return EventSource::dispatch(self);
  };
  require_sd_event(sd_event_add_time(loop.event_, &source_.source_, CLOCK_MONOTONIC, UINT64_MAX,
                                     kTimerAccuracy.count(), handler, &source_),
                   "cannot make a timer");
}

void Timer::set(Instant when) {
  sd_event_source_set_time(source_.source_, std::max(when.time_since_epoch(), Duration(1)).count());
  sd_event_source_set_enabled(source_.source_, SD_EVENT_ONESHOT);
}

void Timer::cancel() { sd_event_source_set_enabled(source_.source_, SD_EVENT_OFF); }

}  // namespace barostat::daemon
