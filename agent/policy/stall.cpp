#include "agent/policy/stall.h"

#include <algorithm>

namespace barostat::policy {
namespace {

constexpr Duration kStallSampleSpacing = 250ms;
// Two samples close together would turn one slow page fault into a large share.
constexpr Duration kShortestStallSpan = kStallWindow / 2;
// A stall that has ended stays in the window for a while, and must not cost another pod.
constexpr Duration kRecentReclaimWindow = 1500ms;
// Most of the time.
constexpr double kStarvedStallShare = 0.5;
// One or two may only be streaming files that are larger than RAM.
constexpr int kStarvedCgroupsInThrashing = 3;
// memory.high puts a task to sleep for up to 2 s with no new event, so a shorter time without one
// proves nothing.
constexpr Duration kStarvedForAtLeast = 5s;

// The newest sample that is at least `age` old, else the oldest.
const StallSample& sample_aged(const StallState& state, Instant now, Duration age) {
  std::size_t at = 0;
  while (at + 1 < state.history_size && now - state.history.at(at + 1).taken_at >= age) ++at;
  return state.history.at(at);
}

void remember_stall(StallState& state, const StallSample& sample) {
  if (state.history_size > 0) {
    const StallSample& last = state.history.at(state.history_size - 1);
    if (sample.full_total < last.full_total) {
      state.history_size = 0;
    } else if (sample.taken_at - last.taken_at < kStallSampleSpacing) {
      return;
    }
  }
  if (state.history_size == state.history.size()) {
    std::shift_left(state.history.begin(), state.history.end(), 1);
    --state.history_size;
  }
  state.history.at(state.history_size++) = sample;
}

// A cgroup counts if it stalls for more than `share` of the time.
StarvedCgroups track_starved(StarvedCgroups known,
                             const std::shared_ptr<const CgroupStalls>& reading, double share) {
  if (!reading || !known.last_reading) return {reading};
  const CgroupStalls& last = *known.last_reading;
  if (reading->taken_at <= last.taken_at) return known;
  StarvedCgroups starved{reading, {}, known.limit_stalled_at};
  for (const auto& [folder, counters] : reading->by_folder) {
    const auto before = last.by_folder.find(folder);
    if (before == last.by_folder.end()) continue;
    const Duration stalled = counters.full_total - before->second.full_total;
    if (stalled <= (reading->taken_at - last.taken_at) * share) continue;
    if (before->second.limit_hits != counters.limit_hits) {
      starved.limit_stalled_at = reading->taken_at;
    } else {
      starved.since[folder] = known.since.contains(folder) ? known.since.at(folder) : last.taken_at;
    }
  }
  return starved;
}

std::ptrdiff_t count_starved(const StarvedCgroups& starved) {
  return std::ranges::count_if(starved.since, [&](const auto& cgroup) {
    return starved.last_reading->taken_at - cgroup.second >= kStarvedForAtLeast;
  });
}

// Whether a cgroup's own limit explains the node's stall, or may yet turn out to.
bool may_be_at_a_limit(const StarvedCgroups& starved, Instant suspect_since, Instant now) {
  if (count_starved(starved) > 0) return false;
  const bool none_stalls = starved.last_reading && starved.last_reading->by_folder.empty();
  return starved.limit_stalled_at > now - kStallWindow ||
         (!none_stalls && now - suspect_since < kStarvedForAtLeast);
}

}  // namespace

bool memory_is_short(const SignalVerdict& memory) {
  const auto& threshold = memory.hard ? memory.hard : memory.soft;
  return memory.level && threshold &&
         memory.level->available < threshold->value * kThresholdsOfThrashing;
}

StallStep judge_stall(std::optional<double> threshold_share, StallState state,
                      const Reading<StallCounters>& reading, const SignalVerdict& memory) {
  if (!reading) {
    const bool unsupported = reading.health() == Health::Unsupported;
    return {{},
            {.status = unsupported ? SignalStatus::Unsupported : SignalStatus::Unknown,
             .why_absent = reading.why()}};
  }
  if (!memory.level) return {{}, {.why_absent = "memory.available is not known"}};

  const Instant now = memory.taken_at;
  remember_stall(state, {now, reading->full_total, reading->pages_reclaimed});
  const StallSample& start = sample_aged(state, now, kStallWindow);
  const Duration span = now - start.taken_at;
  SignalVerdict verdict{.status = SignalStatus::Ok};
  StallFigures figures;
  if (span >= kShortestStallSpan) {
    const Duration stalled = reading->full_total - start.full_total;
    figures.share = std::min(1.0, seconds_of(stalled) / seconds_of(span));
  }

  const bool reclaiming =
      reading->pages_reclaimed > sample_aged(state, now, kRecentReclaimWindow).pages_reclaimed;
  const bool stalling = threshold_share && figures.share && *figures.share > *threshold_share;
  const bool watched = memory.hard || memory.soft;
  const bool is_short = memory_is_short(memory);
  figures.needs_cgroups = stalling && reclaiming && watched;
  state.starved = figures.needs_cgroups
                      ? track_starved(std::move(state.starved), reading->cgroups,
                                      is_short ? threshold_share.value() : kStarvedStallShare)
                      : StarvedCgroups{};
  const bool suspect =
      stalling && (is_short || count_starved(state.starved) >= kStarvedCgroupsInThrashing);
  if (suspect && !reading->reclaim_known) {
    state.suspect_since.reset();
    figures = {};
    verdict = {
        .why_absent =
            "the node stalls, but /proc/vmstat does not say whether the kernel is reclaiming"};
  } else if (suspect && reclaiming) {
    // The time for which a limit explained it does not count.
    Instant since = state.suspect_since.value_or(now);
    if (state.starved.since.empty()) {
      since = std::max(since, state.starved.limit_stalled_at.value_or(since));
    }
    state.suspect_since = since;
    if (!may_be_at_a_limit(state.starved, since, now)) {
      verdict.status = SignalStatus::Low;
      figures.thrashing_for = now - since;
    }
  } else {
    state.suspect_since.reset();
  }
  return {state, verdict, figures};
}

}  // namespace barostat::policy
