// A signal over time, in a bounded number of points. Those of a trace are each the lowest of a
// stretch.
#pragma once

#include <vector>

#include "agent/base/units.h"

namespace barostat::policy {

struct TracePoint {
  Instant time;
  Amount available;

  bool operator==(const TracePoint&) const = default;
};

// The time to any level of a signal that is not falling.
constexpr Duration kPlentyOfTime = 24h;

// How fast a signal has fallen in each of its last three spans. The latest is up to twice as long.
struct FallRate {
  void add(TracePoint point, Duration span);
  // Until it has fallen by `fall` more. The median leaves out one step, such as a process's start.
  [[nodiscard]] Duration at_latest_rate(Amount fall, TracePoint latest) const;
  [[nodiscard]] Duration at_median_rate(Amount fall, TracePoint latest) const;

  std::vector<TracePoint> starts;  // of each span, and of the next
};

// The last few minutes.
class RecentTrace {
 public:
  void add(TracePoint point);
  [[nodiscard]] const std::vector<TracePoint>& points() const { return points_; }

 private:
  std::vector<TracePoint> points_;
};

// All of an episode, ever more coarsely. What came before `began_at` stays as it is.
class EpisodeTrace {
 public:
  EpisodeTrace() = default;
  EpisodeTrace(std::vector<TracePoint> points, Instant began_at)
      : points_(std::move(points)), began_at_(began_at) {}

  void add(TracePoint point);
  // They end with the latest reading.
  [[nodiscard]] std::vector<TracePoint> points() const;

 private:
  std::vector<TracePoint> points_;
  Instant began_at_;
  Duration step_ = 1s;
  TracePoint latest_;
};

}  // namespace barostat::policy
