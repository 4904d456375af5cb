#pragma once

#include <algorithm>

#include "agent/base/units.h"

namespace barostat {

// The wait after `failures` in a row: none for none, then `first`, doubling up to `longest`.
constexpr Duration back_off_after(int failures, Duration first, Duration longest) {
  constexpr int kMostDoublings = 20;  // far past any `longest`, and far short of an overflow
  if (failures <= 0) return {};
  return std::min(first * (1 << std::min(failures - 1, kMostDoublings)), longest);
}

// When something that keeps going wrong may be tried again.
class BackOff {
 public:
  using Jitter = Duration (*)(Duration);

  BackOff(Duration first, Duration longest, Jitter jitter = nullptr)
      : first_(first), longest_(longest), jitter_(jitter) {}

  void delay(Instant now, Duration at_least = {}) {
    const Duration wait = back_off_after(++failures_, first_, longest_);
    not_before_ = now + std::max(jitter_ != nullptr ? jitter_(wait) : wait, at_least);
  }
  void reset() {
    failures_ = 0;
    not_before_ = {};
  }
  [[nodiscard]] Instant not_before() const { return not_before_; }

 private:
  Duration first_;
  Duration longest_;
  Jitter jitter_;
  int failures_ = 0;
  Instant not_before_;
};

// Between three quarters of `duration` and all of it, so that the nodes of a cluster do not all
// come back at once.
Duration with_jitter(Duration duration);

}  // namespace barostat
