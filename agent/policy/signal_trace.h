// A signal over time, in a bounded number of points, each the lowest of its stretch.
#pragma once

#include <vector>

#include "agent/base/units.h"

namespace barostat::policy {

struct TracePoint {
  Instant time;
  Amount available;

  bool operator==(const TracePoint&) const = default;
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
