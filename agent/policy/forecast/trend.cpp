#include "agent/policy/forecast/trend.h"

#include <algorithm>
#include <cmath>

namespace barostat::policy {
namespace {

// Each third of a trend has this share of its rise at least: a step has none in some, and a cache
// that fills up has little in the last. The first may reach back to before the trend began.
constexpr int kRiseInLaterThirdsOneIn = 4;
constexpr int kRiseInFirstThirdOneIn = 8;
// Within a span the pace is not known, so each third needs one.
constexpr std::ptrdiff_t kFewestSpansInTrend = 3;
constexpr Duration kShortestRise = 10s;
constexpr Duration kFarFuture = 365 * 24h;

Amount hourly(Amount rise, Duration in) { return scaled(rise, seconds_of(1h) / seconds_of(in)); }

}  // namespace

Duration time_to_grow(Amount amount, Amount per_hour) {
  if (per_hour <= Amount()) return kFarFuture;
  const auto time = 1.0h * ratio_of(std::max(amount, Amount()), per_hour);
  return time < kFarFuture ? std::chrono::round<Duration>(time) : kFarFuture;
}

Duration Trend::age() const { return time_to_grow(rise, per_hour); }

Highs::Highs(const Track& track, Signal signal, Amount threshold) {
  const std::vector<Span>& spans = track.spans;
  const auto starts_afresh = [&](Amount high, Amount peak) {
    return peak < high / kRestartLeavesOneIn ||
           (condition_of(signal) == Condition::Disk && high - peak > threshold / 2);
  };
  points_.reserve(spans.size());
  for (std::size_t at = 0; at < spans.size(); ++at) {
    const Amount peak = spans[at].peak;
    if (!points_.empty() && starts_afresh(points_.back().high, peak)) points_.clear();
    points_.push_back({at + 1 < spans.size() ? spans[at + 1].start : track.seen_at,
                       points_.empty() ? peak : std::max(peak, points_.back().high)});
  }
  // Only the end of each span is a point, and that leaves a young track with too few.
  const std::size_t count = points_.size();
  if (count > 0 && count <= 2 && count == spans.size() && !track.born) {
    points_.insert(points_.begin(), {spans.front().start, track.first_use});
  }
}

Amount Highs::high_at(Instant time) const {
  const auto next = std::find_if(points_.begin(), points_.end(),
                                 [&](const Point& point) { return point.time >= time; });
  if (next == points_.begin()) return next->high;
  const Point& last = next[-1];
  return last.high + scaled(next->high - last.high,
                            seconds_of(time - last.time) / seconds_of(next->time - last.time));
}

std::optional<Trend> Highs::trend(Amount noise) const {
  for (auto from = points_.begin(); points_.end() - from > kFewestSpansInTrend; ++from) {
    const Point& to = points_.back();
    const Amount rise = to.high - from->high;
    if (rise <= noise) break;
    const Duration third = (to.time - from->time) / 3;
    const Amount after_first = high_at(from->time + third);
    const Amount in_second = high_at(to.time - third) - after_first;
    const Amount in_last = to.high - after_first - in_second;
    if ((after_first - from->high) * kRiseInFirstThirdOneIn < rise ||
        std::min(in_second, in_last) * kRiseInLaterThirdsOneIn < rise) {
      continue;
    }
    Trend trend{rise, hourly(in_second + in_last, 2 * third)};
    if (in_last < in_second) {
      // The sum of a geometric series.
      trend.yet_to_come = scaled(in_last, ratio_of(in_last, in_second - in_last));
    }
    return trend;
  }
  return std::nullopt;
}

std::optional<Amount> Highs::rise_per_hour() const {
  if (points_.empty()) return std::nullopt;
  const Point& to = points_.back();
  const Duration time = std::min<Duration>(to.time - points_.front().time, 1h);
  if (time < kShortestRise) return std::nullopt;
  return hourly(to.high - high_at(to.time - time), time);
}

}  // namespace barostat::policy
