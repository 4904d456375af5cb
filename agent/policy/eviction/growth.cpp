#include "agent/policy/eviction/growth.h"

#include <algorithm>
#include <tuple>

namespace barostat::policy {
namespace {

constexpr int kSteps = 4;               // with 3, a warming heap passes for even
constexpr Duration kShortestStep = 2s;  // each next one is longer by the root of 2
constexpr float kEachStep = 0.5F;       // of an even share
constexpr float kLatestStep = 0.9F;     // of an even share: what warms up slows down

Amount hourly(Amount rise, Duration in) { return scaled(rise, 3600 / seconds_of(in)); }

struct Past {
  const Spans& spans;
  bool is_newborn;  // until then it used nothing; otherwise, as much as in its first span

  // The lowest use in the `length` before `end`.
  [[nodiscard]] float trough(Duration length, Instant end) const {
    if (is_newborn && end - length < spans.front().start) return 0;
    const Span* span = &span_at(spans, end - length);
    float low = span->low;
    while (span != &spans.back() && (++span)->start <= end) low = std::min(low, span->low);
    return low;
  }

  // The most that it held for `length` before `end`. A span too coarse to tell counts by its peak.
  [[nodiscard]] float most_held(Duration length, Instant end) const {
    float most = trough(length, end);
    for (std::size_t at = 0; at + 1 < spans.size() && spans[at].start + length <= end; ++at) {
      const Span& span = spans[at];
      if (span.high <= most) continue;
      const bool coarse = spans[at + 1].start - span.start >= length;
      most = std::max(most, coarse ? span.high : trough(length, span.start + length));
    }
    return most;
  }

  [[nodiscard]] bool rose_evenly(Duration step, Instant now) const {
    const auto at = [&](int back) { return trough(step, now - step * back); };
    const float even = (at(0) - at(kSteps)) / kSteps;
    for (int back = 0; back < kSteps; ++back) {
      if (at(back) - at(back + 1) <= even * (back == 0 ? kLatestStep : kEachStep)) return false;
    }
    return true;
  }

  [[nodiscard]] Amount pace(Duration step, Instant now) const {
    const Span& from = span_at(spans, now - step * kSteps);
    const Span& to = span_at(spans, now - step);
    return hourly(unpacked(to.low - from.low), std::max(to.start - from.start, step));
  }
};

}  // namespace

const Span& span_at(const Spans& spans, Instant time) {
  const auto next = std::ranges::upper_bound(spans, time, {}, &Span::start);
  return next == spans.begin() ? *next : next[-1];
}

Growth growth_of(const Grower& grower, Amount threshold, Amount least, Instant now) {
  const Spans& spans = grower.spans;
  Growth best{.usual = grower.use};
  if (spans.empty()) return best;
  const Past past{spans, grower.born_at > now - kShortestStep * kSteps};
  const float lowest = past.is_newborn ? 0 : std::ranges::min(spans, {}, &Span::low).low;
  if (grower.use - unpacked(lowest) <= least) return best;

  Amount average;
  const Duration longest = std::min<Duration>(now - spans.front().start, 48h);
  // The first step has no length: the latest reading alone, against every earlier peak.
  for (Duration step = grower.is_rest ? kShortestStep : 0s; step <= longest;
       step = std::max(kShortestStep, step * 1414 / 1000)) {
    const Duration window = std::max(step, kShortestStep) * kSteps;
    const Amount latest = step == 0s ? grower.use : unpacked(past.trough(step, now));
    if (latest - unpacked(past.trough(step, now - window)) <= least) continue;
    const Amount held = unpacked(past.most_held(step, now - window));
    const Amount usual = std::max(held, grower.allowance);
    best.rise = std::max(best.rise, latest - held);
    if (step <= kShortestStep) best.lately = best.rise;
    const bool is_even = latest > usual && past.rose_evenly(step, now);
    best.is_even |= is_even;
    if (is_even) best.per_hour = past.pace(step, now);
    const bool leaks = is_even && window >= kProofOfLeak;
    const bool weighs = !grower.is_job && (leaks || (window < kProofOfLeak && !grower.is_new));
    const Amount score = (latest - usual) * (weighs ? kWeight : 1);
    if (score <= best.score) continue;
    std::tie(best.size, best.score, best.usual) = std::tuple(latest - usual, score, usual);
    best.leaks = leaks && weighs;
    average = hourly(best.size, std::max<Duration>(window, 1h));
  }
  if (best.per_hour == Amount()) best.per_hour = average;
  const auto held_for = [&](Duration time) { return unpacked(past.trough(time, now)); };
  const Amount risen_from = grower.use - least_rise_at(grower.use, threshold);
  best.goes_on = held_for(kShortestStep) < risen_from;
  const bool doubled = held_for(kShortestStep) > best.usual * 2;
  best.runs_away = !grower.is_job && doubled && held_for(1s) < risen_from;
  return best;
}

}  // namespace barostat::policy
