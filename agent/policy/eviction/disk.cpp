#include "agent/policy/eviction/disk.h"

#include <algorithm>
#include <tuple>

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
  const bool waits = situation.waits && situation.shortage.lasted < kLongestBurst;
  return waits ? Choice{.skip = Skip::ImageCleanUp} : choice;
}

}  // namespace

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

Choice choose_for_disk(const Situation& situation) {
  if (situation.shortage.read_only) return {.skip = Skip::ReadOnly};
  const Suspect* cause = find_disk_cause(situation);
  if (cause == nullptr) return after_waiting(for_disk_with_no_cause(situation), true, situation);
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
