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

StarvedCgroups track_starved(StarvedCgroups known,
                             const std::shared_ptr<const CgroupStalls>& reading) {
  if (!reading || !known.last_reading) return {reading};
  const CgroupStalls& last = *known.last_reading;
  if (reading->taken_at <= last.taken_at) return known;
  StarvedCgroups starved{reading};
  for (const auto& [folder, counters] : reading->by_folder) {
    const auto before = last.by_folder.find(folder);
    if (before == last.by_folder.end() || before->second.limit_hits != counters.limit_hits)
      continue;
    const Duration stalled = counters.full_total - before->second.full_total;
    if (stalled <= (reading->taken_at - last.taken_at) * kStarvedStallShare) continue;
    starved.since[folder] = known.since.contains(folder) ? known.since.at(folder) : last.taken_at;
  }
  return starved;
}

bool several_starve(const StarvedCgroups& starved) {
  const auto for_long = [&](const auto& cgroup) {
    return starved.last_reading->taken_at - cgroup.second >= kStarvedForAtLeast;
  };
  return std::count_if(starved.since.begin(), starved.since.end(), for_long) >=
         kStarvedCgroupsInThrashing;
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
  figures.needs_cgroups = stalling && reclaiming && watched && !memory_is_short(memory);
  state.starved = figures.needs_cgroups ? track_starved(std::move(state.starved), reading->cgroups)
                                        : StarvedCgroups{};
  const bool suspect = stalling && (memory_is_short(memory) || several_starve(state.starved));
  if (suspect && !reading->reclaim_known) {
    state.thrashing_since.reset();
    figures = {};
    verdict = {
        .why_absent =
            "the node stalls, but /proc/vmstat does not say whether the kernel is reclaiming"};
  } else if (suspect && reclaiming) {
    state.thrashing_since = state.thrashing_since.value_or(now);
    verdict.status = SignalStatus::Low;
    figures.thrashing_for = now - *state.thrashing_since;
  } else {
    state.thrashing_since.reset();
  }
  return {state, verdict, figures};
}

}  // namespace barostat::policy
