#include "agent/policy/eviction/disk.h"

#include <algorithm>
#include <set>

namespace barostat::policy {
namespace {

// A writer may pause for this long, and the shortage goes on.
constexpr Duration kLongestPause = 10s;

struct DiskCause {
  const Suspect* suspect = nullptr;
  Instant since;     // it has grown by T/5 from about then
  Amount reach;      // what its workload would take in the next ten minutes
  Amount by_others;  // in the last ten, by those that have not yet grown enough for a cause
};

Amount reach_at(Amount rise, Duration time) {
  return scaled(rise, seconds_of(kDiskLookAhead) / seconds_of(std::max<Duration>(time, 1ms)));
}

// Its pace is the slowest of three: over that growth, and in each of its last two rises. So one
// large file has no pace, and neither has a short burst in a slow writer.
DiskCause weigh(const Suspect& one, const Spans& spans, const Measurement& measured) {
  const double share = ratio_of(one.growth.size, one.workload.size);
  const Amount before =
      one.use - scaled(least_cause_at(measured.resource, measured.threshold), share);
  std::size_t from = spans.size() - 1;
  while (from > 0 && unpacked(spans[from - 1].low) > before) --from;
  DiskCause cause{&one, spans[from].start};
  if (spans.size() < 3) return cause;
  const auto reach_since = [&](const Span& span) {
    return reach_at(one.use - unpacked(span.low), measured.now - span.start);
  };
  const Span& earlier = spans.end()[-3];
  const Span& previous = spans.end()[-2];
  const Amount own =
      std::min({reach_since(spans[std::min(from, spans.size() - 2)]), reach_since(previous),
                reach_at(unpacked(previous.low - earlier.low), previous.start - earlier.start)});
  cause.reach = scaled(own, 1 / share);
  return cause;
}

bool has_been_stopped(const Suspect& volume, const History& history) {
  const auto blame = history.blamed.find(volume.owner);
  return blame != history.blamed.end() && blame->second.writer_was_evicted &&
         (!volume.ranked || volume.pod()->terminating);
}

// The last to have grown by T/5. So an earlier image pull is no cover for a pod that writes now,
// and a later one is not charged to a pod that has written a little all day.
DiskCause find_disk_cause(const History& history, const Measurement& measured,
                          const std::vector<Suspect>& suspects) {
  DiskCause latest;
  std::set<std::string> seen;
  for (const Suspect& one : suspects) {
    if (!one.is_cause || has_been_stopped(one, history) || !seen.insert(one.workload_key).second)
      continue;
    const DiskCause cause = weigh(one, history.tracks.at(one.id).spans, measured);
    if (!latest.suspect || cause.since > latest.since) latest = cause;
  }
  for (const Suspect& one : suspects) {
    if (one.is_cause || one.growth.size == Amount()) continue;
    const Span& then = span_at(history.tracks.at(one.id).spans, measured.now - kDiskLookAhead);
    latest.by_others += std::clamp(one.use - unpacked(then.high), Amount(), one.growth.size);
  }
  return latest;
}

// To mount a volume is not to write it: its pod must have written the latest, and enough for a
// cause.
bool is_its_pods_doing(const Suspect& one, const History& history, const Measurement& measured) {
  if (!one.id.is_folder()) return true;
  const Writers& writers = history.writers.at(one.id);
  return measured.usage.at(one.id)->writer == writers.pod &&
         writers.grown_by.contains(writers.pod) &&
         writers.grown_by.at(writers.pod) >= least_cause_at(measured.resource, measured.threshold);
}

// `room` is what is left above the threshold. A cause has grown by T/2, as for memory. But a disk
// often rests nearer the threshold than that, so T/5 is enough for a pod that is just crossing it.
Skip why_spared(const DiskCause& cause, Amount room, const History& history,
                const Measurement& measured) {
  if (!cause.suspect) return Skip::NoCause;
  const Suspect& one = *cause.suspect;
  const bool is_crossing = room <= measured.threshold / 10 && Amount() - room <= cause.reach;
  if (!one.ranked || one.ranked->standing == Standing::Protected ||
      !is_its_pods_doing(one, history, measured) ||
      room + cause.by_others > std::max(cause.reach, Amount()) ||
      (one.workload.size < measured.threshold / 2 && !is_crossing)) {
    return Skip::CauseOutOfReach;
  }
  const bool is_promised = !one.id.is_folder() && one.ranked->standing == Standing::WithinRequest;
  return is_promised && !one.leaks() ? Skip::WithinRequest : Skip::None;
}

// The latest measurement has found more. Under the threshold an earlier one must have too; above
// it, the pace has shown that.
bool still_writes(const Suspect& one, const Situation& situation) {
  const Instant now = situation.measured.now;
  const Spans& spans = situation.history.tracks.at(one.id).spans;
  const Span& first = span_at(spans, situation.shortage.first_measured_at.value_or(now));
  const Span& later = situation.shortage.ahead ? spans.back() : span_at(spans, now - 1us);
  return one.growth.goes_on && (!situation.waits || later.low > first.high);
}

// To name a folder costs no pod, so that takes less growth than a cause has.
const Suspect* find_one_to_name(const Suspect* cause, const Situation& situation) {
  if (cause && still_writes(*cause, situation)) return cause;
  for (const Suspect& one : situation.suspects) {
    if (!one.id.is_folder() || one.growth.size == Amount()) continue;
    if (still_writes(one, situation)) return &one;
    if (cause == nullptr) cause = &one;
  }
  return cause;
}

}  // namespace

void look_ahead(History& history, const Measurement& measured,
                const std::vector<Suspect>& suspects) {
  const Amount available = measured.level.available;
  const bool is_near = available < ahead_level_of(measured.threshold);
  // Without the taint, the writer's replacement would fill the rest of the same volume.
  bool goes_on = false;
  for (auto& [owner, blame] : history.blamed) goes_on |= blame.writer_returns &= is_near;
  const DiskCause cause = find_disk_cause(history, measured, suspects);
  const Amount room = available - measured.threshold;
  goes_on |=
      is_near && room >= Amount() && why_spared(cause, room, history, measured) == Skip::None;
  auto& ahead = history.ahead;
  if (goes_on) ahead = {ahead ? ahead->since : measured.now, measured.now};
  if (ahead && (!is_near || measured.now - ahead->latest > kLongestPause)) ahead.reset();
}

Choice choose_for_disk(const Situation& situation) {
  const Shortage& shortage = situation.shortage;
  if (shortage.read_only) return {.skip = Skip::ReadOnly};
  const DiskCause cause =
      find_disk_cause(situation.history, situation.measured, situation.suspects);
  const Amount room = shortage.ahead ? shortage.available - shortage.threshold
                                     : std::min(shortage.available - shortage.threshold, Amount());
  Choice choice{.cause = cause.suspect,
                .skip = why_spared(cause, room, situation.history, situation.measured)};
  if (choice.skip == Skip::None && still_writes(*cause.suspect, situation)) {
    choice = the_cause_itself(*cause.suspect);
    // The signal's own rate can miss a pod that writes in bursts.
    const double windows =
        ratio_of(shortage.available - shortage.floor, std::max(cause.reach, Amount(1)));
    choice.time_left =
        std::chrono::floor<Duration>(kDiskLookAhead * std::clamp(windows, 0.0, 100.0));
  } else if (choice.skip != Skip::WithinRequest) {
    choice.cause = find_one_to_name(cause.suspect, situation);
    choice.skip = choice.cause ? Skip::CauseOutOfReach : Skip::NoCause;
  }
  return after_waiting(std::move(choice), true, situation);
}

}  // namespace barostat::policy
