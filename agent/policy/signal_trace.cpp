#include "agent/policy/signal_trace.h"

#include <algorithm>
#include <array>
#include <utility>

namespace barostat::policy {
namespace {

constexpr Duration kRecentStep = 5s;
constexpr std::size_t kRateSpans = 3;
constexpr std::size_t kRecentPoints = 36;
constexpr std::size_t kEpisodePoints = 160;

void keep_lowest(std::vector<TracePoint>& points, TracePoint point, Duration step, Instant from) {
  if (points.empty() || points.back().time < from || point.time - points.back().time >= step) {
    points.push_back(point);
  }
  points.back().available = std::min(points.back().available, point.available);
}

Duration time_to_fall(Amount fall, TracePoint from, TracePoint to) {
  if (from.available <= to.available) return kPlentyOfTime;
  const auto time =
      (to.time - from.time) * ratio_of(std::max(fall, Amount()), from.available - to.available);
  return time < kPlentyOfTime ? std::chrono::ceil<Duration>(time) : kPlentyOfTime;
}

}  // namespace

void FallRate::add(TracePoint point, Duration span) {
  if (!starts.empty() && point.time - starts.back().time < span) return;
  if (starts.size() > kRateSpans) starts.erase(starts.begin());
  starts.push_back(point);
}

Duration FallRate::at_latest_rate(Amount fall, TracePoint latest) const {
  return time_to_fall(fall, starts.size() > 1 ? starts.end()[-2] : starts.front(), latest);
}

Duration FallRate::at_median_rate(Amount fall, TracePoint latest) const {
  if (starts.size() <= kRateSpans) return at_latest_rate(fall, latest);
  std::array times{time_to_fall(fall, starts[0], starts[1]),
                   time_to_fall(fall, starts[1], starts[2]), at_latest_rate(fall, latest)};
  std::ranges::sort(times);
  return times[1];
}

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
