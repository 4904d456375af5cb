#include "agent/policy/eviction/history.h"

#include <algorithm>
#include <tuple>

namespace barostat::policy {
namespace {

constexpr Duration kHistoryLength = 48h;  // a daily peak must have been seen before
constexpr int kDetail = 8;                // a span is at least this many times as old as it is long
constexpr int kStartOneIn = 16;           // of its history
constexpr Duration kTrackLifetime = 1min;  // for a consumer that has gone
// After a longer gap between measurements, nobody knows when a new consumer started.
constexpr Duration kLongestGap = 10min;
constexpr std::size_t kMostPeaks = 2000;

// A pod that uses less is only a sandbox, which waits for its image.
Amount sandbox_of(Resource resource) {
  if (resource == Resource::Memory) return amount_of(mebibytes(1));
  return Amount(resource == Resource::Pids ? 2 : 0);
}

void coarsen(Spans& spans, Instant now) {
  std::size_t kept = 0;
  for (std::size_t at = 1; at < spans.size(); ++at) {
    Span& older = spans[kept];
    const Instant end = at + 1 < spans.size() ? spans[at + 1].start : Instant::max();
    if (end < now && (end - older.start) * kDetail <= now - end) {
      older = {older.start, std::min(older.low, spans[at].low),
               std::max(older.high, spans[at].high)};
    } else {
      spans[++kept] = spans[at];
    }
  }
  spans.resize(kept + 1);
  if (spans.size() > 1 && spans[1].start < now - kHistoryLength) spans.erase(spans.begin());
  if (spans.size() == 1) return;
  // A start is forgiven as it ages: the first span counts by its peak, and by what soon follows.
  Span& first = spans.front();
  const bool follows_soon = (spans[1].start - first.start) * kStartOneIn <= now - first.start;
  first.low = first.high = std::max(first.high, follows_soon ? spans[1].low : first.high);
}

void add_use(Spans& spans, Amount use, const Measurement& measured) {
  const float flat = packed(least_rise_at(use, measured.threshold));
  const float value = packed(use);
  Span* last = spans.empty() ? nullptr : &spans.back();
  if (last && std::max(last->high, value) - std::min(last->low, value) <= flat) {
    *last = {last->start, std::min(last->low, value), std::max(last->high, value)};
  } else {
    if (spans.size() == spans.capacity()) spans.reserve(spans.size() * 17 / 16 + 2);
    spans.push_back({measured.now, value, value});
  }
  coarsen(spans, measured.now);
}

void forget_what_it_reached(Track& track, Amount use, Amount threshold) {
  const float most = packed(std::max(use, track.usual_when_ended));
  for (Spans* spans : {&track.spans, &track.inside}) {
    for (Span& span : *spans)
      span = {span.start, std::min(span.low, most), std::min(span.high, most)};
  }
  if (use < track.ended_with && use > track.use + noise_at(threshold)) track.ended_with = {};
}

// What is only now counted is no growth.
void take_new_measure(Track& track, const Use& use) {
  const float more = packed(std::clamp(use.size() - track.use, Amount(), use.locked + use.outside));
  for (Span& span : track.spans) span = {span.start, span.low + more, span.high + more};
  track.by_old_measure = false;
}

void record_writers(Writers& writers, const Use& use, const Track& track, Amount threshold) {
  const Amount change = track.spans.empty() ? Amount() : use.size() - track.use;
  std::erase_if(writers.grown_by, [&](const auto& entry) {
    return !entry.first.empty() && !use.shares.contains(entry.first);
  });
  if (change > Amount()) writers.grown_by[use.writer] += change;
  Amount total;
  for (const auto& [uid, growth] : writers.grown_by) total += growth;
  const Amount kept = std::clamp(total + std::min(change, Amount()), Amount(), threshold / 2);
  for (auto& [uid, growth] : writers.grown_by) {
    if (kept < total) growth = scaled(growth, ratio_of(kept, total));
  }
  // The pod that has grown it most, or else has most of it; but none with too small a share.
  std::tuple<Amount, Amount, std::string> first;
  for (const auto& [uid, share] : writers.shares = use.shares) {
    if (uid.empty() || share < std::min(threshold / 4, use.size() / 2)) continue;
    const Amount grown = writers.grown_by.contains(uid) ? writers.grown_by.at(uid) : Amount();
    first = std::max(first, {grown, share, uid});
  }
  writers.pod = std::get<std::string>(first);
}

// One that has ended uses nothing, and is kept for a while: it may have been killed.
void record_containers(Track& track, const Use& use, const Measurement& measured) {
  if (use.needs_container_history()) {
    for (const auto& [name, size] : use.containers) track.containers.try_emplace(name);
  }
  for (auto& [name, spans] : track.containers) {
    add_use(spans, use.containers.contains(name) ? use.containers.at(name) : Amount(), measured);
  }
  std::erase_if(track.containers, [&](const auto& entry) {
    return !use.containers.contains(entry.first) &&
           measured.now - entry.second.back().start > kTrackLifetime;
  });
  std::erase_if(track.oom_killed_at, [&](const auto& entry) {
    return !entry.first.empty() && !track.containers.contains(entry.first);
  });
}

void extend(History& history, const ConsumerId& id, const Reading<Use>& use,
            const Measurement& measured) {
  const Instant now = measured.now;
  const auto [place, is_new] = history.tracks.try_emplace(id);
  Track& track = place->second;
  const bool watched = history.measured_at >= now - kLongestGap && (is_new || track.born_at);
  const bool waits = id.kind == Kind::Pod && use && use->size() < sandbox_of(measured.resource);
  if (track.spans.empty() && (waits || (watched && !id.is_files()))) track.born_at = now;
  if (!use) return;
  const Amount size = use->size();
  if (id.is_folder()) record_writers(history.writers[id], *use, track, measured.threshold);
  if (track.by_old_measure) take_new_measure(track, *use);
  if (track.ended_with) forget_what_it_reached(track, size, measured.threshold);
  track.use = size;
  track.seen_at = now;
  if (track.spans.empty()) {
    if (waits) return;
    // Otherwise there is no start to forgive, so the first span is too long to merge. A folder
    // that a walk has just found has grown by no more than the disk has lost.
    const Amount lost = watched ? history.available - measured.level.available : Amount();
    const float before = packed(size - std::clamp(lost, Amount(), std::max(size, Amount())));
    if (!track.born_at) track.spans = {{now - kHistoryLength / kDetail, before, before}};
  }
  if (use->outside > Amount() && track.inside.empty()) track.inside = track.spans;
  if (use->outside > Amount() || !track.inside.empty())
    add_use(track.inside, size - use->outside, measured);
  add_use(track.spans, size, measured);
  record_containers(track, *use, measured);
}

// All inherit before any adds its own use, so the order of pods changes nothing. A workload that
// has leaked, or has caused a shortage and is no Job, passes nothing on.
void record_peaks(History& history, const Ranking& ranking, Instant now) {
  auto& peaks = history.peaks;
  std::vector<std::pair<std::string, Amount>> uses;
  for (const RankedPod& ranked : ranking) {
    const Pod& pod = *ranked.pod;
    const auto found = history.tracks.find({Kind::Pod, pod.host_uid});
    if (pod.owner.empty() || found == history.tracks.end() || found->second.spans.empty()) continue;
    Track& track = found->second;
    const std::string key = workload_of(pod);
    if (!track.inherited) track.inherited = peaks.contains(key) ? peaks.at(key).use : Amount();
    const bool has_leaked = track.ended_with || history.leaked_at.contains(owner_key_of(pod)) ||
                            (!pod.is_job && history.blamed.contains(owner_key_of(pod)));
    if (!has_leaked && !pod.terminating) uses.emplace_back(key, track.use);
  }
  for (const auto& [key, use] : uses) {
    if (Peak& peak = peaks[key]; use >= peak.use) peak = {use, now};
  }
  // Jobs that each have a name of their own must not fill the memory.
  const Duration kept = peaks.size() < kMostPeaks ? kHistoryLength : 10min;
  std::erase_if(peaks, [&](const auto& peak) { return now - peak.second.at > kept; });
}

}  // namespace

void record_usage(History& history, const Measurement& measured) {
  if (!history.measured_at) history.began_at = measured.now;
  const Level whole = measured.node_level.value_or(measured.level);
  Use rest{.reclaimable = whole.capacity - whole.available};
  for (const auto& [id, use] : measured.usage) {
    extend(history, id, use, measured);
    rest.reclaimable -= use ? use->reclaimable : Amount();
  }
  if (!measured.usage.contains({})) extend(history, {}, rest, measured);
  std::erase_if(history.tracks, [&](const auto& one) {
    const bool is_old = measured.now - one.second.seen_at > kTrackLifetime;
    if (!is_old || measured.usage.contains(one.first)) return false;
    history.writers.erase(one.first);
    return true;
  });
  record_peaks(history, measured.ranking, measured.now);
  history.measured_at = measured.now;
  history.available = measured.level.available;
}

void record_oom_kill(History& history, const ConsumerId& victim, const std::string& container,
                     Instant at) {
  const auto found = history.tracks.find(victim);
  if (found == history.tracks.end()) return;
  found->second.oom_killed_at[""] = found->second.oom_killed_at[container] = at;
}

void record_end(History& history, const ConsumerId& cause, Amount usual) {
  const auto found = history.tracks.find(cause);
  if (found == history.tracks.end()) return;
  found->second.ended_with = found->second.use;
  found->second.usual_when_ended = usual;
}

}  // namespace barostat::policy
