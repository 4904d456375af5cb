#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "agent/base/files.h"
#include "agent/base/units.h"

struct sd_event;
struct sd_event_source;

namespace barostat::daemon {

using Task = std::function<void()>;

// One of sd-event's sources with its callback, which is not called once this is gone.
class EventSource {
 public:
  explicit EventSource(Task task) : task_(std::move(task)) {}
  EventSource(const EventSource&) = delete;
  EventSource& operator=(const EventSource&) = delete;
  ~EventSource();

 private:
  friend class EventLoop;
  friend class Timer;
  static int dispatch(void* self);

  Task task_;
  sd_event_source* source_ = nullptr;
};

// All of the daemon's state belongs to the thread that runs this. Only post() is for others.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  void post(Task task);
  [[nodiscard]] std::unique_ptr<EventSource> on_ready(int fd, std::uint32_t epoll_events,
                                                      Task task);
  // The signal must be blocked in every thread.
  [[nodiscard]] std::unique_ptr<EventSource> on_signal(int signal, Task task);

  void run();
  void quit();

 private:
  friend class Timer;
  void run_posted();

  sd_event* event_ = nullptr;
  Fd wake_;
  std::unique_ptr<EventSource> wake_source_;
  std::mutex mutex_;
  std::vector<Task> posted_;
};

// Fires once for each setting.
class Timer {
 public:
  Timer(EventLoop& loop, Task task);

  void set(Instant when);
  void cancel();

 private:
  EventSource source_;
};

}  // namespace barostat::daemon
