#include "agent/base/back_off.h"

#include <sys/random.h>

namespace barostat {

Duration with_jitter(Duration duration) {
  std::uint8_t random = 0;
  if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) return duration;
  return duration - duration * random / 1024;
}

}  // namespace barostat
