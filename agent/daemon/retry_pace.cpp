#include "agent/daemon/retry_pace.h"

#include <sys/random.h>

#include <algorithm>

namespace barostat::daemon {

Duration with_jitter(Duration duration) {
  std::uint8_t random = 0;
  if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) return duration;
  return duration - duration * random / 1024;
}

void RetryPace::delay(Instant now, Duration at_least) {
  last_ = std::clamp(last_ * 2, first_, longest_);
  not_before_ = now + std::max(with_jitter(last_), at_least);
}

void RetryPace::reset() {
  last_ = {};
  not_before_ = {};
}

}  // namespace barostat::daemon
