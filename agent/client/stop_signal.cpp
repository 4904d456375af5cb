#include "agent/client/stop_signal.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "agent/base/clock.h"

namespace barostat::client {

StopSignal::StopSignal() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) throw std::runtime_error(errno_error("eventfd").message);
}

void StopSignal::raise() { eventfd_write(event_.get(), 1); }

bool StopSignal::raised() const {
  pollfd event{.fd = fd(), .events = POLLIN};
  return poll(&event, 1, 0) > 0;
}

void StopSignal::wait(Duration time, int other_fd) const {
  std::array<pollfd, 2> events{
      {{.fd = fd(), .events = POLLIN}, {.fd = other_fd, .events = POLLIN}}};
  const Instant until = monotonic_now() + time;
  while (poll(events.data(), events.size(), poll_timeout_ms(until - monotonic_now())) < 0) {
    if (errno != EINTR) return;
  }
}

int poll_timeout_ms(Duration time) {
  const Duration bounded = std::clamp<Duration>(time, 0s, 24h);
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(bounded).count());
}

}  // namespace barostat::client
