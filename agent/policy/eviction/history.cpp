#include "agent/policy/eviction/history.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "agent/policy/eviction/folder_history.h"

namespace barostat::policy {
namespace {

// Between these, 30 spans cover the whole history.
constexpr Duration kShortestSpan = 1min;
constexpr Duration kLongestSpan = 6h;
// A span this long has seen the top of any garbage collector's swing.
constexpr Duration kLongestSwing = 8min;
// Growth that a node has lived with for more than a day is how things are.
constexpr Duration kHistoryLength = 36h;
// A consumer that cannot be read for a moment keeps its past.
constexpr Duration kTrackLifetime = 1min;
// After a longer gap between measurements, nobody knows when a new consumer started.
constexpr Duration kLongestGap = 10min;
// A climb that stands still for longer has ended.
constexpr Duration kLongestPause = 2s;
// The kernel counts memory in batches for each CPU. The bound keeps noise well under any floor.
constexpr int kNoiseOneIn = 32;
constexpr Amount kMostNoise = amount_of(mebibytes(12));
// A new high is finer than noise, so that a slow leak shows itself within seconds.
constexpr int kHighsInNoise = 8;
// What a consumer has freed shows in the signal within this time.
constexpr Duration kLongestLag = 10s;

Track begin_track(Amount first_use, bool born, Instant now) {
  return {.spans = {{now, first_use, first_use}},
          .use = first_use,
          .born = born,
          .first_use = first_use,
          .first_peak = first_use,
          .lead = {.high = first_use},
          .high_at = now,
          .climbs_since = now,
          .trough = first_use};
}

// A folder neither swings nor warms up, so its first size is its usual one.
Track begin_folder_track(Amount first_use, Instant now) {
  Track track = begin_track(first_use, false, now);
  track.spans.front().start = std::max(now - kLongestSwing, Instant());
  return track;
}

// Two spans become one when they are older than they are long: 30 are left at most.
void coarsen(std::vector<Span>& spans, Instant now) {
  if (now - spans[1].start > kHistoryLength && spans.size() > 2) spans.erase(spans.begin());
  for (auto older = spans.begin(); spans.end() - older > 2;) {
    const Span newer = older[1];
    const Duration length = older[2].start - older->start;
    if (length > std::min(now - older[2].start, kLongestSpan)) {
      ++older;
      continue;
    }
    older->peak = std::max(older->peak, newer.peak);
    older->lowest_peak =
        length < kLongestSwing ? older->peak : std::min(older->lowest_peak, newer.lowest_peak);
    older = spans.erase(older + 1) - 1;
  }
}

void record_use(std::vector<Span>& spans, Amount use, Instant now) {
  if (now - spans.back().start >= kShortestSpan) {
    spans.push_back({now});
    coarsen(spans, now);
  }
  Span& open = spans.back();
  open.lowest_peak = open.peak = std::max(open.peak, use);
}

void extend(Track& track, Amount use, Amount threshold, Instant now) {
  // What we killed starts afresh, or a leak that keeps coming back would pass for a swing.
  const bool ended = track.killed_with && !is_at_least_half_of(use, *track.killed_with);
  if (ended || (track.born && !track.settled && use < track.first_use)) {
    track = begin_track(use, true, now);
  }
  track.use = use;
  track.seen_at = now;
  const bool settles = !track.settled && now - track.high_at >= kShortestSpan;
  if ((settles && track.born) || now - track.high_at > kHistoryLength) track.lead.share = {};
  track.settled = track.settled || settles;
  if (use > track.trough + noise_at(threshold)) {
    track.rose_earlier_at = std::exchange(track.rose_at, now);
    track.killed_with.reset();
  }
  if (track.rose_at == now || use < track.trough) track.trough = use;
  if (track.killed_with) track.lead.high = std::min(track.lead.high, use);

  record_use(track.spans, use, now);
  if (track.spans.size() == 1) track.first_peak = track.spans.front().peak;
}

// How far `use` is above the high, which it then becomes.
Amount raise_high(Lead& lead, Amount use, Amount threshold) {
  if (use < lead.high / kRestartLeavesOneIn) lead = {.high = use};
  // It has given back what it took.
  if (lead.high - use > lead.share) lead.share = {};
  if (use <= lead.high + noise_at(threshold) / kHighsInNoise) return {};
  return use - std::exchange(lead.high, use);
}

using Gains = std::vector<std::pair<Lead*, Amount>>;

void share_out(const Gains& gains, Amount threshold) {
  double total = 0;
  for (const auto& [lead, gain] : gains) total += static_cast<double>(gain.count());
  if (total == 0) return;
  const double whole =
      static_cast<double>(std::max(latest_growth_at(threshold), Amount(1)).count());
  const double kept = std::exp(-total / whole);
  for (const auto& [lead, gain] : gains) {
    const double won = whole * (1 - kept) * static_cast<double>(gain.count()) / total;
    lead->share = Amount(std::llround(static_cast<double>(lead->share.count()) * kept + won));
  }
}

void record_containers(Track& track, const Use& use, bool found_running, Amount threshold) {
  std::erase_if(track.containers,
                [&](const auto& entry) { return !use.containers.contains(entry.first); });
  Gains gains;
  for (const auto& [name, size] : use.containers) {
    const Lead fresh{.high = found_running ? size : Amount()};
    Lead& lead = track.containers.try_emplace(name, fresh).first->second;
    gains.emplace_back(&lead, raise_high(lead, size, threshold));
  }
  share_out(gains, threshold);
}

// What a newcomer may have taken over, and so has not grown by.
struct Released {
  Amount by_pods;     // or services, that have gone
  Amount by_folders;  // as when a volume is set apart from the folder around it
};

Released released_since_last_measured(const History& history, const Usage& usage) {
  Released released;
  for (const auto& [consumer, track] : history.tracks) {
    if (consumer == kRemainder || track.seen_at != history.measured_at) continue;
    const auto found = usage.find(consumer);
    if (found == usage.end()) {
      (names_folder(consumer) ? released.by_folders : released.by_pods) += track.use;
    } else if (names_folder(consumer) && found->second) {
      released.by_folders += std::max(track.use - found->second->size(), Amount());
    }
  }
  return released;
}

Amount measure_remainder(History& history, const Usage& usage, const Level& level, Instant now) {
  Amount rest = level.capacity - level.available;
  for (const auto& [consumer, use] : usage) rest -= use ? use->reclaimable : Amount();
  const auto before = history.tracks.find(kRemainder);
  if (before == history.tracks.end()) return rest;
  // What a pod has freed takes a moment to show in the signal, and is no growth of the host's.
  const Amount fall = std::max(history.available - level.available, Amount());
  const Amount explained = before->second.use + fall;
  auto& since = history.signal_lags_since;
  since = since.value_or(now);
  if (rest > explained && now - *since < kLongestLag) return explained;
  since.reset();
  return rest;
}

}  // namespace

Amount noise_at(Amount threshold) { return std::min(threshold / kNoiseOneIn, kMostNoise); }

void record_usage(History& history, const Usage& usage, const Level& level, Amount threshold,
                  Instant now) {
  const bool watched = history.measured_at && now - *history.measured_at <= kLongestGap;
  if (!history.measured_at) history.began_at = now;
  Released released = released_since_last_measured(history, usage);
  Gains gains;
  const auto record = [&](const std::string& consumer, const Reading<Use>& use) {
    Track& track =
        history.tracks.try_emplace(consumer, Track{.seen_at = now, .born = watched}).first->second;
    if (!use) return;
    const Amount size = use->size();
    const bool found_running = track.spans.empty() && !track.born;
    if (track.spans.empty()) {
      const bool is_folder = names_folder(consumer);
      Amount& taken_over = is_folder ? released.by_folders : released.by_pods;
      const Amount first_use = track.born ? std::min(taken_over, size) : size;
      track =
          is_folder ? begin_folder_track(first_use, now) : begin_track(first_use, track.born, now);
      taken_over -= std::min(taken_over, size);
    }
    const Amount before = track.use;
    extend(track, size, threshold, now);
    record_containers(track, *use, found_running, threshold);
    if (names_folder(consumer)) record_folder(track, *use, before, threshold);
    const Amount gain = raise_high(track.lead, size, threshold);
    const bool dropped = size < track.lead.high - noise_at(threshold);
    if (dropped || now - track.high_at > kLongestPause) track.climbs_since = Instant::max();
    if (gain > Amount()) {
      track.high_at = now;
      track.climbs_since = std::min(track.climbs_since, now);
    }
    gains.emplace_back(&track.lead, gain);
  };
  if (!usage.contains(kRemainder)) {
    record(kRemainder, Use{.reclaimable = measure_remainder(history, usage, level, now)});
  }
  for (const auto& [consumer, use] : usage) record(consumer, use);
  share_out(gains, threshold);

  std::erase_if(history.tracks, [&](const auto& entry) {
    return now - entry.second.seen_at > kTrackLifetime && !usage.contains(entry.first);
  });
  std::erase_if(history.reprieves,
                [&](const auto& entry) { return now - entry.second.at > kReprieveLifetime; });
  for (auto& [owner, reprieve] : history.reprieves) {
    reprieve.recovered = reprieve.recovered || level.available >= reprieve.threshold;
  }
  history.measured_at = now;
  history.available = level.available;
}

void record_kill(History& history, const std::string& consumer) {
  const auto found = history.tracks.find(consumer);
  if (found == history.tracks.end()) return;
  Track& track = found->second;
  track.killed_with = track.use;
  track.trough = track.use;
  track.rose_at.reset();
  track.lead.share = {};
}

std::string container_that_grew(const Track& track, const Use& use) {
  const auto weight = [&](const auto& container) {
    const auto lead = track.containers.find(container.first);
    return std::pair(lead == track.containers.end() ? Amount() : lead->second.share,
                     container.second);
  };
  const auto top =
      std::max_element(use.containers.begin(), use.containers.end(),
                       [&](const auto& a, const auto& b) { return weight(a) < weight(b); });
  return top == use.containers.end() ? "" : top->first;
}

}  // namespace barostat::policy
