#include "agent/policy/eviction/disk.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace barostat::policy {
namespace {

// A writer may pause for this long, and the shortage goes on.
constexpr Duration kLongestPause = 10s;

Amount reach_at(Amount rise, Duration time) {
  return scaled(rise, seconds_of(kDiskLookAhead) / seconds_of(std::max<Duration>(time, 1ms)));
}

// One measurement of a disk, with `room` left above the threshold.
struct Disk {
  const History& history;
  const Measurement& measured;
  const std::vector<Suspect>& suspects;
  Amount room;
  std::optional<Instant> under_since;  // the first measurement under the threshold

  [[nodiscard]] const Spans& spans_of(const Suspect& one) const {
    return history.tracks.at(one.id).spans;
  }
  [[nodiscard]] Amount least() const {
    return least_cause_at(measured.resource, measured.threshold);
  }

  [[nodiscard]] Amount rise_since(const Suspect& one, Instant then) const {
    return one.use - unpacked(span_at(spans_of(one), then).high);
  }

  // A workload's pods count together, each at the pace of this one.
  [[nodiscard]] static Amount of_workload(Amount own, const Suspect& one) {
    return scaled(own, ratio_of(one.workload.size, one.growth.size));
  }

  // With which its last T/5 began, but not the latest span.
  [[nodiscard]] const Span& start_of_climb(const Suspect& one) const {
    const Spans& spans = spans_of(one);
    std::size_t from = std::max<std::size_t>(spans.size(), 2) - 2;
    while (from > 0 && of_workload(one.use - unpacked(spans[from - 1].low), one) < least()) --from;
    return spans[from];
  }

  // What it would take in the next ten minutes, at the slowest of three paces: over that climb, and
  // in each of its last two rises. So one large file has no pace, nor has a slow writer's burst.
  [[nodiscard]] Amount reach_of(const Suspect& one) const {
    const Spans& spans = spans_of(one);
    if (spans.size() < 3) return {};
    const auto since = [&](const Span& span) {
      return reach_at(one.use - unpacked(span.low), measured.now - span.start);
    };
    const Span& earlier = spans.end()[-3];
    const Span& previous = spans.end()[-2];
    const Amount before =
        reach_at(unpacked(previous.low - earlier.low), previous.start - earlier.start);
    return of_workload(std::min({since(start_of_climb(one)), since(previous), before}), one);
  }

  // It has a third of what the disk has lost lately. So an earlier image pull is no cover for a pod
  // that writes now, and a present one is not charged to a pod that has written a little all day.
  [[nodiscard]] bool leads_the_fall(const Suspect& one) const {
    const Instant then = std::max(start_of_climb(one).start, measured.now - kDiskLookAhead);
    Amount fall;
    for (const Suspect& other : suspects) fall += rise_since(other, then);
    return of_workload(rise_since(one, then), one) * 3 >= fall;
  }

  // A cause has grown by T/2, as for memory. But a disk often rests nearer the threshold than that,
  // so from 1.1 T on, T/5 is enough.
  [[nodiscard]] bool is_filled_by(const Suspect& one) const {
    if (under_since && of_workload(rise_since(one, *under_since), one) >= least()) return true;
    const bool has_grown =
        one.workload.size >= measured.threshold / 2 || room <= measured.threshold / 10;
    return has_grown && std::max(room, Amount() - room) <= reach_of(one) && leads_the_fall(one);
  }

  // To mount a volume is not to write it: its pod must have written the latest, and T/5 in all.
  [[nodiscard]] bool is_its_pods_doing(const Suspect& one) const {
    if (!one.id.is_folder()) return true;
    const Writers& writers = history.writers.at(one.id);
    return measured.usage.at(one.id)->writer == writers.pod &&
           writers.grown_by.contains(writers.pod) && writers.grown_by.at(writers.pod) >= least();
  }

  // The likeliest of those that may be evicted. A volume's writer that is leaving hides no other.
  [[nodiscard]] const Suspect* find_filler() const {
    std::set<std::string> seen;
    for (const Suspect& one : suspects) {
      if (!one.is_cause || !one.ranked || !seen.insert(one.workload_key).second) continue;
      const bool is_promised = one.is_within_request() && !one.leaks();
      const bool has_left = one.id.is_folder() && one.pod()->terminating;
      if (one.ranked->standing >= Standing::Unmeasured || is_promised || has_left) continue;
      if (is_its_pods_doing(one) && is_filled_by(one)) return &one;
    }
    return nullptr;
  }
};

// The latest measurement has found more. Under the threshold an earlier one must have too; above
// it, the pace has shown that.
bool still_writes(const Suspect& one, const Situation& situation) {
  const Instant now = situation.measured.now;
  const Spans& spans = situation.history.tracks.at(one.id).spans;
  const Span& first = span_at(spans, situation.shortage.first_measured_at.value_or(now));
  const Span& later = situation.shortage.ahead ? spans.back() : span_at(spans, now - 1us);
  return one.growth.goes_on && (!situation.waits || later.low > first.high);
}

// One that still writes comes first. To name a folder costs no pod, so that takes less growth than
// a cause has.
const Suspect* find_one_to_name(const Situation& situation) {
  const auto weight = [&](const Suspect& one) {
    const bool is_named = one.is_cause || (one.id.is_folder() && one.growth.size > Amount());
    return std::tuple(is_named, is_named && still_writes(one, situation), one.is_cause);
  };
  const auto top = std::ranges::max_element(situation.suspects, {}, weight);
  return top != situation.suspects.end() && std::get<0>(weight(*top)) ? &*top : nullptr;
}

}  // namespace

void look_ahead(History& history, const Measurement& measured,
                const std::vector<Suspect>& suspects) {
  const Amount available = measured.level.available;
  const bool is_near = available < ahead_level_of(measured.threshold);
  // Without the taint, the writer's replacement would fill the rest of the same volume.
  bool goes_on = false;
  for (auto& [owner, blame] : history.blamed) {
    if (!is_near) blame.writer_returns = false;
    goes_on |= blame.writer_returns;
  }
  const Disk disk{history, measured, suspects, available - measured.threshold};
  goes_on |= is_near && disk.room >= Amount() && disk.find_filler() != nullptr;
  auto& ahead = history.ahead;
  if (goes_on) ahead = {ahead ? ahead->since : measured.now, measured.now};
  if (ahead && (!is_near || measured.now - ahead->latest > kLongestPause)) ahead.reset();
}

Choice choose_for_disk(const Situation& situation) {
  const Shortage& shortage = situation.shortage;
  if (shortage.fault != FilesystemFault::None) return {.skip = Skip::Fault};
  const Amount room = shortage.available - shortage.threshold;
  const Disk disk{situation.history, situation.measured, situation.suspects, room,
                  shortage.ahead ? std::nullopt : shortage.first_measured_at};
  const Suspect* filler = disk.find_filler();
  Choice choice{.cause = filler ? filler : find_one_to_name(situation),
                .skip = Skip::CauseOutOfReach};
  if (filler && still_writes(*filler, situation)) {
    choice = the_cause_itself(*filler);
    // The signal's own rate can miss a pod that writes in bursts.
    const double windows =
        ratio_of(shortage.available - shortage.floor, std::max(disk.reach_of(*filler), Amount(1)));
    choice.time_left =
        std::chrono::floor<Duration>(kDiskLookAhead * std::clamp(windows, 0.0, 100.0));
  } else if (filler && shortage.ahead) {
    choice.skip = Skip::Dip;  // it goes at its next write, or else loses its pace
  } else if (choice.cause == nullptr) {
    choice.skip = Skip::NoCause;
  } else if (choice.cause->is_within_request()) {
    choice.skip = Skip::WithinRequest;
  }
  return after_waiting(std::move(choice), true, situation);
}

}  // namespace barostat::policy
