#include "agent/policy/signal_trace.h"

#include <algorithm>
#include <utility>

namespace barostat::policy {
namespace {

constexpr Duration kRecentStep = 5s;
constexpr std::size_t kRecentPoints = 36;
constexpr std::size_t kEpisodePoints = 160;

void keep_lowest(std::vector<TracePoint>& points, TracePoint point, Duration step, Instant from) {
  if (points.empty() || points.back().time < from || point.time - points.back().time >= step) {
    points.push_back(point);
  }
  points.back().available = std::min(points.back().available, point.available);
}

}  // namespace

void RecentTrace::add(TracePoint point) {
  keep_lowest(points_, point, kRecentStep, {});
  if (points_.size() > kRecentPoints) points_.erase(points_.begin());
}

void EpisodeTrace::add(TracePoint point) {
  latest_ = point;
  keep_lowest(points_, point, step_, began_at_);
  if (points_.size() <= kEpisodePoints) return;
  step_ *= 2;
  for (const TracePoint& old : std::exchange(points_, {}))
    keep_lowest(points_, old, step_, began_at_);
}

std::vector<TracePoint> EpisodeTrace::points() const {
  std::vector<TracePoint> all = points_;
  if (!all.empty() && latest_.time > all.back().time) all.push_back(latest_);
  return all;
}

}  // namespace barostat::policy
