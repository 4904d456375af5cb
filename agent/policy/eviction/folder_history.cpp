#include "agent/policy/eviction/folder_history.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace barostat::policy {
namespace {

// `change` is that since the last measurement.
void record_growth(std::map<std::string, Amount>& grown_by, const Use& folder, Amount change,
                   Amount threshold) {
  std::erase_if(grown_by, [&](const auto& entry) {
    return !entry.first.empty() && !folder.shares.contains(entry.first);
  });
  if (change > Amount()) grown_by[folder.writer] += change;
  Amount total;
  for (const auto& [uid, growth] : grown_by) total += growth;
  const Amount kept =
      std::min(std::max(total + std::min(change, Amount()), Amount()), latest_growth_at(threshold));
  if (kept == total) return;
  for (auto& [uid, growth] : grown_by) growth = scaled(growth, ratio_of(kept, total));
}

// The pod that has grown it most, or else has most of it; but none whose share is too small for a
// cause.
std::string pod_behind(const Track& folder, Amount threshold) {
  std::tuple<Amount, Amount, std::string> first;
  for (const auto& [uid, share] : folder.shares) {
    const Amount half = folder.use / 2;
    if (uid.empty() || share < std::min(threshold / kCauseOneIn, half)) continue;
    const auto grown = folder.grown_by.find(uid);
    first =
        std::max(first, {grown == folder.grown_by.end() ? Amount() : grown->second, share, uid});
  }
  return std::get<std::string>(first);
}

}  // namespace

void record_folder(Track& track, const Use& use, Amount before, Amount threshold) {
  record_growth(track.grown_by, use, track.use - before, threshold);
  if (track.rose_at == track.seen_at && std::exchange(track.writer, use.writer) != use.writer) {
    track.rose_earlier_at.reset();
  }
  track.shares = use.shares;
  track.pod = pod_behind(track, threshold);
}

}  // namespace barostat::policy
