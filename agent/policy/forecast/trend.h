// Whether the highest use so far keeps rising at an even pace.
#pragma once

#include <optional>
#include <vector>

#include "agent/policy/eviction/history.h"

namespace barostat::policy {

struct Trend {
  Amount rise;  // since it began
  Amount per_hour;
  Amount yet_to_come{INT64_MAX};  // if it goes on slowing down as it has

  [[nodiscard]] Duration age() const;
};

// Saturates at a year, as with no growth.
Duration time_to_grow(Amount amount, Amount per_hour);

// The highest use over time. A swing under it is no growth.
class Highs {
 public:
  // Since the consumer last restarted, or on a disk, since half a threshold was last cleaned up.
  Highs(const Track& track, Signal signal, Amount threshold);

  // The longest that goes on until now, and has risen by more than `noise`.
  [[nodiscard]] std::optional<Trend> trend(Amount noise) const;
  // Even or not, over the last hour or what there is of it. None in the first seconds.
  [[nodiscard]] std::optional<Amount> rise_per_hour() const;

 private:
  struct Point {
    Instant time;
    Amount high;
  };

  [[nodiscard]] Amount high_at(Instant time) const;

  std::vector<Point> points_;  // oldest first
};

}  // namespace barostat::policy
