#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <compare>
#include <cstdint>

namespace barostat {

// A whole number that mixes only with its own kind.
template <class Tag>
class Measure {
 public:
  constexpr Measure() = default;
  constexpr explicit Measure(std::int64_t count) : count_(count) {}

  [[nodiscard]] constexpr std::int64_t count() const { return count_; }
  constexpr auto operator<=>(const Measure&) const = default;

  // Arithmetic saturates: a threshold of 8Ei is valid input, and must not wrap when doubled.
  friend constexpr Measure operator+(Measure a, Measure b) {
    std::int64_t sum = 0;
    return __builtin_add_overflow(a.count_, b.count_, &sum) ? limit(b.count_ > 0) : Measure(sum);
  }
  friend constexpr Measure operator-(Measure a, Measure b) {
    std::int64_t rest = 0;
    return __builtin_sub_overflow(a.count_, b.count_, &rest) ? limit(b.count_ < 0) : Measure(rest);
  }
  friend constexpr Measure operator*(Measure a, std::int64_t factor) {
    std::int64_t product = 0;
    return __builtin_mul_overflow(a.count_, factor, &product)
               ? limit((a.count_ > 0) == (factor > 0))
               : Measure(product);
  }
  friend constexpr Measure operator/(Measure a, std::int64_t divisor) {
    return Measure(a.count_ / divisor);
  }
  constexpr Measure& operator+=(Measure other) { return *this = *this + other; }
  constexpr Measure& operator-=(Measure other) { return *this = *this - other; }

 private:
  static constexpr Measure limit(bool upper) { return Measure(upper ? INT64_MAX : INT64_MIN); }

  std::int64_t count_ = 0;
};

// `factor` times as much, to the nearest whole number.
template <class Tag>
Measure<Tag> scaled(Measure<Tag> measure, double factor) {
  constexpr double kMost = 9e18;  // short of what 64 bits can count
  return Measure<Tag>(std::llround(std::min(static_cast<double>(measure.count()) * factor, kMost)));
}

template <class Tag>
constexpr double ratio_of(Measure<Tag> part, Measure<Tag> whole) {
  return static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

using Bytes = Measure<struct BytesTag>;
// Bytes, inodes or PIDs: the signal or resource that it goes with says which.
using Amount = Measure<struct AmountTag>;

constexpr Bytes kibibytes(std::int64_t count) { return Bytes(count) * 1024; }
constexpr Bytes mebibytes(std::int64_t count) { return kibibytes(count) * 1024; }
constexpr Bytes gibibytes(std::int64_t count) { return mebibytes(count) * 1024; }
constexpr Amount amount_of(Bytes bytes) { return Amount(bytes.count()); }

using Duration = std::chrono::microseconds;
// On the monotonic clock. Every timer and grace period uses this.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
// On the wall clock, which may jump. Only for timestamps that others read.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

constexpr double seconds_of(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

using namespace std::chrono_literals;

}  // namespace barostat
