// Who goes for a disk. No eviction frees a folder, and a disk has no last resort.
//
//   The cause is     Who goes
//   a pod's files    that pod: at once while it still writes, or else after a burst's minute
//   a pod's volume   that pod, only while it still writes
//   anything else    nobody
//   there is none    pods by the order, under a threshold that was given to barostat itself
#include <algorithm>
#include <tuple>

#include "agent/policy/eviction/choice.h"

namespace barostat::policy {
namespace {

// It has grown since the first measurement under the threshold, and again in the latest.
// A volume's pod must itself have written the latest, and enough for a cause.
bool still_writes(const Suspect& one, const Situation& situation) {
  const Amount threshold = situation.shortage.threshold;
  const Instant now = situation.measured.now;
  const Spans& spans = situation.history.tracks.at(one.id).spans;
  const Span& first = span_at(spans, situation.shortage.first_measured_at.value_or(now));
  if (!one.growth.goes_on || span_at(spans, now - 1us).low <= first.high) return false;
  if (!one.id.is_folder() || one.ranked == nullptr) return true;
  const Writers& writers = situation.history.writers.at(one.id);
  return situation.use_of(one.id).writer == writers.pod && writers.grown_by.contains(writers.pod) &&
         writers.grown_by.at(writers.pod) >= least_cause_at(Resource::Disk, threshold);
}

// An earlier image pull is no cover for a pod that writes now. To name a folder costs no pod, so
// that takes less growth than a cause has.
const Suspect* find_disk_cause(const Situation& situation) {
  const Suspect* best = nullptr;
  int most = 0;
  for (const Suspect& one : situation.suspects) {
    const bool is_named = one.is_cause || (one.id.is_folder() && one.growth.size > Amount());
    const bool writes = is_named && still_writes(one, situation);
    const bool may_go = one.is_cause && one.ranked && one.ranked->standing != Standing::Protected;
    const int weight = writes && may_go ? 4 : writes ? 3 : one.is_cause ? 2 : is_named ? 1 : 0;
    if (weight > most) std::tie(best, most) = std::pair(&one, weight);
  }
  return best;
}

// The growth may be older than the history, as after a reboot. A pod's volume is then a likelier
// cause than a smaller pod, and any folder is likelier than a pod that is too small to be one.
Choice for_disk_with_no_cause(const Situation& situation) {
  Choice choice = by_order(situation);
  if (choice.skip != Skip::None) return choice;
  if (!situation.shortage.given) return {.skip = Skip::NoCause};
  const Amount size = choice.victims.front()->reclaimable;
  const bool is_small = size < situation.shortage.threshold / 4;
  for (const Suspect& one : situation.suspects) {
    if (one.id.is_folder() && one.use > size && (is_small || one.ranked)) {
      return {.skip = Skip::FolderIsLarger};
    }
  }
  return choice;
}

}  // namespace

Choice choose_for_disk(const Situation& situation) {
  if (situation.shortage.read_only) return {.skip = Skip::ReadOnly};
  const Suspect* cause = find_disk_cause(situation);
  if (cause == nullptr) return after_waiting(for_disk_with_no_cause(situation), false, situation);
  const bool writes = still_writes(*cause, situation);
  Choice choice = the_cause_itself(*cause);
  if (!cause->is_cause || !cause->ranked || cause->ranked->standing == Standing::Protected ||
      (cause->id.is_folder() && !writes)) {
    choice = {.skip = Skip::CauseOutOfReach};
  } else if (!cause->id.is_folder() && situation.settings.order == EvictionOrder::Kubelet) {
    choice = by_order(situation);
  } else if (!cause->id.is_folder() && !cause->leaks() &&
             cause->ranked->standing == Standing::WithinRequest) {
    choice = {.skip = Skip::WithinRequest};
  }
  choice.cause = cause;
  return after_waiting(std::move(choice), writes || cause->leaks(), situation);
}

}  // namespace barostat::policy
