#include "agent/policy/own_limit/outlook.h"

#include <algorithm>
#include <tuple>

#include "agent/policy/forecast/forecast.h"

namespace barostat::policy {
namespace {

// Longer than a collector's cycle.
constexpr Duration kRecently = 10min;
// Three measurements at rest.
constexpr Duration kJustNow = 90s;
// Of a limit: less growth is drift.
constexpr int kDriftOneIn = 50;
// A leak has grown by this much of its limit, and one and a half times the room that is left. The
// margin is for heaps that warm up, or that follow day and night near their limits.
constexpr int kLeastLeakOneIn = 16;
// Of a limit, in a second. After a faster leak has passed its mark, no eviction comes in time.
constexpr double kFastestShareToCatch = 0.05;

struct Bound {
  std::string container;
  Amount limit;
  Amount use;
  bool is_part = false;  // it has spans of its own
};

std::vector<Bound> bounds_of(const Use& use, const Track& track) {
  std::vector<Bound> bounds;
  for (const auto& [name, limit] : use.container_limits) {
    if (use.limit && *use.limit < limit) continue;
    const bool is_part = track.containers.contains(name) || use.needs_container_history();
    bounds.push_back({name, limit, is_part ? use.containers.at(name) : use.size(), is_part});
  }
  if (use.limit && std::ranges::all_of(bounds, &Bound::is_part)) {
    bounds.push_back({"", *use.limit, use.size() - use.outside});
  }
  return bounds;
}

Amount peak_between(const Spans& spans, Instant from, Instant to) {
  float peak = 0;
  for (const Span* span = &span_at(spans, from); span <= &spans.back() && span->start <= to;
       ++span) {
    peak = std::max(peak, span->high);
  }
  return unpacked(peak);
}

Amount peak_until(const Spans& spans, Instant end) {
  return peak_between(spans, Instant::min(), end);
}

// It is a collector's peaks that meet the limit, and they may do so before its troughs have passed
// its old peaks. So growth is measured on the line of its recent peaks.
Spans line_of_peaks(const Spans& spans, Instant began_at, Instant now) {
  // The climb to its first peak is no growth.
  const Instant start = std::max(spans.front().start, began_at);
  const Instant first_cycle_end = start + std::min(kRecently, (now - start) / 8);
  Spans line;
  for (const Span& span : spans) {
    const float peak =
        packed(peak_between(spans, span.start - kRecently, std::max(span.start, first_cycle_end)));
    line.push_back({span.start, std::min(line.empty() ? peak : line.back().high, peak), peak});
  }
  return line;
}

// The measure of growth lags by a step, in which a heap that levels off has slowed down.
bool keeps_pace(const Growth& growth, const Spans& line, Instant now) {
  const Duration time = time_to_grow(growth.size / 2, growth.per_hour);
  return unpacked(line.back().high - span_at(line, now - time).high) >=
         scaled(growth.size / 2, 0.9);
}

// One step past the mark is no growth, and nor is a return to an earlier peak.
bool grows_past(Amount mark, const Bound& bound, const Spans& spans, Instant now) {
  const auto first =
      std::ranges::find_if(spans, [&](const Span& span) { return span.high >= packed(mark); });
  if (first == spans.end()) return false;
  const Amount before = std::max(unpacked(first->high), peak_until(spans, now - kRecently));
  return bound.use - before >= std::min(bound.limit / 100, (bound.limit - mark) / 4);
}

struct Subject {
  const Pod* pod = nullptr;
  std::optional<double> eviction_share;
  bool warned = false;  // within half an hour, so that a leak's pause does not clear it
  bool closely = false;
  Instant history_began_at;
};

OwnLimit judge_bound(const Bound& bound, const Spans& spans, const Subject& subject, Instant now) {
  const Amount peak = std::max(peak_between(spans, now - kRecently, now), bound.use);
  OwnLimit own{bound.container, bound.limit, bound.use, std::max(bound.limit - peak, Amount())};
  const Amount mark = scaled(bound.limit, subject.eviction_share.value_or(1));
  const bool is_past_mark = subject.eviction_share && bound.use >= mark;
  const Amount drift = bound.limit / kDriftOneIn;
  const Amount least_leak =
      (subject.warned ? Amount() : own.room * 3 / 2) + bound.limit / kLeastLeakOneIn;
  const Spans line = line_of_peaks(spans, subject.history_began_at, now);
  // A request or a sibling's size excuses nothing here: the limit kills all the same.
  const Growth growth =
      growth_of({.spans = line, .use = peak, .is_job = subject.pod && subject.pod->is_job},
                bound.limit, subject.closely || is_past_mark ? drift : least_leak, now);
  own.per_hour = growth.per_hour;
  own.leaks = subject.pod && growth.leaks && growth.size >= least_leak &&
              (subject.warned || keeps_pace(growth, line, now));
  const bool rises =
      growth.leaks || (growth.is_even && bound.use > peak_until(spans, now - kJustNow));
  if (rises && growth.size >= drift) own.time_left = time_to_grow(own.room, growth.per_hour);
  if (is_past_mark && (own.leaks || grows_past(mark, bound, spans, now))) {
    own.due_at_share = subject.eviction_share;
  }
  return own;
}

bool is_nearer(const OwnLimit& a, const OwnLimit& b) {
  const auto distance = [](const OwnLimit& own) {
    return std::tuple(!own.due_at_share, !own.leaks, own.time_left.value_or(Duration::max()),
                      own.room);
  };
  return distance(a) < distance(b);
}

// Measurements at rest are too far apart to show a fast rise, or to act on one.
std::optional<Peek> peek_at(const Bound& bound, const Spans& spans, const Subject& subject,
                            const OwnLimit& own, Instant now) {
  const Amount peak = peak_between(spans, now - kRecently, now);
  const Amount step = step_toward(bound.limit, peak);
  const bool has_just_started = spans.front().start > now - kJustNow;
  const bool rushes = has_just_started || peak > peak_until(spans, now - kJustNow) + step;
  if (!subject.pod || (!rushes && !subject.eviction_share)) return std::nullopt;
  const double share_left = subject.eviction_share.value_or(1) - ratio_of(peak, bound.limit);
  const auto period = std::chrono::round<Duration>(1s * (share_left / kFastestShareToCatch));
  return Peek{.container = bound.is_part ? bound.container : "",
              .level = peak + step,
              .floor = scaled(bound.limit, own.due_at_share.value_or(0)),
              .period = rushes ? Duration() : period};
}

}  // namespace

Spans spans_toward_limit(const Track& track, const std::string& container) {
  const auto own = track.containers.find(container);
  const bool in_part = container.empty() && !track.inside.empty();
  Spans spans = own != track.containers.end() ? own->second : in_part ? track.inside : track.spans;
  // What it was killed for is no measure of what is usual. The latest span is its use now.
  const auto killed = track.oom_killed_at.find(own != track.containers.end() ? container : "");
  if (killed == track.oom_killed_at.end() || spans.empty()) return spans;
  const auto is_before = [&](const Span& span) { return span.start < killed->second; };
  spans.erase(spans.begin(), std::find_if_not(spans.begin(), spans.end() - 1, is_before));
  return spans;
}

std::optional<double> eviction_share_of(const Pod& pod, const EvictionSettings& settings) {
  const double share = pod.evict_at_limit_share.value_or(settings.evict_at_limit_share);
  const bool may_go = owner_of(pod) && protection_of(pod, settings) == Protection::None;
  return share > 0 && may_go ? std::optional(share) : std::nullopt;
}

LimitOutlook look_at_limits(History& history, const std::vector<Pod>& pods, const Usage& usage,
                            const EvictionSettings& settings, bool closely) {
  const Instant now = history.measured_at.value_or(Instant());
  std::erase_if(history.neared_limit_at,
                [&](const auto& entry) { return now - entry.second > kWarningLifetime; });
  std::map<std::string_view, const Pod*> listed;
  for (const Pod& pod : pods) listed[pod.host_uid] = &pod;
  LimitOutlook outlook;
  for (const auto& [id, use] : usage) {
    const auto track = history.tracks.find(id);
    if (!use || track == history.tracks.end()) continue;
    const std::vector<Bound> bounds = bounds_of(*use, track->second);
    if (bounds.empty()) continue;
    Subject subject{.pod = id.kind == Kind::Pod ? listed[id.name] : nullptr,
                    .closely = closely,
                    .history_began_at = history.began_at};
    const std::string owner = subject.pod ? owner_key_of(*subject.pod) : "";
    const auto warned = history.neared_limit_at.find(owner);
    const bool is_known = warned != history.neared_limit_at.end();
    subject.warned = is_known && now - warned->second < kProofOfLeak;
    if (subject.pod) subject.eviction_share = eviction_share_of(*subject.pod, settings);

    std::vector<OwnLimit> limits;
    for (const Bound& bound : bounds) {
      Spans spans = spans_toward_limit(track->second, bound.container);
      // One that uses no more than a sandbox has no history yet.
      if (spans.empty()) spans = {{now - kRecently, packed(bound.use), packed(bound.use)}};
      // A container that ran before barostat did has not just started.
      if (spans.front().start == history.began_at) spans.front().start -= kRecently;
      limits.push_back(judge_bound(bound, spans, subject, now));
      if (const auto peek = peek_at(bound, spans, subject, limits.back(), now))
        outlook.peeks.emplace_back(*peek).consumer = id;
    }
    OwnLimit& nearest = outlook.nearest[id] = *std::ranges::min_element(limits, is_nearer);
    nearest.is_news = nearest.leaks && !is_known;
    if (nearest.leaks) history.neared_limit_at[owner] = now;
  }
  return outlook;
}

std::vector<const Pod*> pods_due(const LimitOutlook& outlook, const std::vector<Pod>& pods) {
  std::multimap<double, const Pod*, std::greater<>> by_share;
  for (const auto& [id, own] : outlook.nearest) {
    if (!own.due_at_share) continue;
    const auto pod = std::ranges::find(pods, id.name, &Pod::host_uid);
    if (pod != pods.end() && !pod->terminating)
      by_share.emplace(ratio_of(own.use, own.limit), &*pod);
  }
  std::vector<const Pod*> due;
  for (const auto& [share, pod] : by_share) due.push_back(pod);
  return due;
}

}  // namespace barostat::policy
