#include "agent/policy/stall.h"

#include <algorithm>

namespace barostat::policy {
namespace {

constexpr Duration kStallSampleSpacing = 250ms;
// Two samples close together would turn one slow page fault into a large share.
constexpr Duration kShortestStallSpan = kStallWindow / 2;
// A stall that has ended stays in the window for a while, and must not cost another pod.
constexpr Duration kRecentReclaimWindow = 1500ms;
constexpr int kThrashingHeadroomFactor = 4;

// The newest sample that is at least `age` old, else the oldest.
const StallSample& sample_aged(const StallState& state, Instant now, Duration age) {
  std::size_t at = 0;
  while (at + 1 < state.history_size && now - state.history.at(at + 1).taken_at >= age) ++at;
  return state.history.at(at);
}

void remember_stall(StallState& state, const StallSample& sample) {
  if (state.history_size > 0) {
    const StallSample& last = state.history.at(state.history_size - 1);
    if (sample.counters.full_total < last.counters.full_total) {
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

}  // namespace

bool memory_is_short(const SignalVerdict& memory) {
  const auto& threshold = memory.hard ? memory.hard : memory.soft;
  return memory.level && threshold &&
         memory.level->available < threshold->value * kThrashingHeadroomFactor;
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
  remember_stall(state, {now, *reading});
  const StallSample& start = sample_aged(state, now, kStallWindow);
  const Duration span = now - start.taken_at;
  StallVerdict verdict{.status = SignalStatus::Ok};
  if (span >= kShortestStallSpan) {
    const Duration stalled = reading->full_total - start.counters.full_total;
    verdict.share = std::min(1.0, seconds_of(stalled) / seconds_of(span));
  }

  const bool reclaiming = reading->pages_reclaimed >
                          sample_aged(state, now, kRecentReclaimWindow).counters.pages_reclaimed;
  const bool suspect = threshold_share && verdict.share && *verdict.share > *threshold_share &&
                       memory_is_short(memory);
  if (suspect && !reading->reclaim_known) {
    state.thrashing_since.reset();
    verdict = {
        .why_absent =
            "the node stalls, but /proc/vmstat does not say whether the kernel is reclaiming"};
  } else if (suspect && reclaiming) {
    state.thrashing_since = state.thrashing_since.value_or(now);
    verdict.status = SignalStatus::Low;
    verdict.thrashing_for = now - *state.thrashing_since;
  } else {
    state.thrashing_since.reset();
  }
  return {state, verdict};
}

}  // namespace barostat::policy
