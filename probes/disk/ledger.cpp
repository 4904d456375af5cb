#include "probes/disk/ledger.h"

#include <cmath>
#include <vector>

namespace barostat::probes {
namespace {

using Gains = std::map<std::string, DiskUse>;  // by party

// So that empty files count too.
Bytes weight_of(DiskUse use) {
  constexpr Bytes kBlock = kibibytes(4);
  return std::max(use.bytes, kBlock * use.inodes.count());
}

template <class M>
M part_of(M whole, M part, M of) {
  if (part >= of) return whole;
  return M(std::llround(static_cast<double>(whole.count()) * static_cast<double>(part.count()) /
                        static_cast<double>(of.count())));
}

template <class Map>
auto value_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type() : found->second;
}

// Takes it from `growth`. A file that was not open before may be an old one, so it comes last.
Gains take_open_growth(DiskUse& growth, const Ledger& ledger, const TreeUse& tree,
                       const Activity& activity) {
  Gains gains;
  for (const bool was_open : {true, false}) {
    for (const auto& [id, use] : tree.found) {
      if (ledger.open_files.contains(id) != was_open) continue;
      const DiskUse gain = least_of(most_of(use - value_in(ledger.open_files, id), {}), growth);
      gains[activity.files.at(id).party] += gain;
      growth -= gain;
    }
  }
  return gains;
}

// Preallocation shows in no counter, so a lone mounter is also the one if nobody has written
// enough.
std::optional<std::string> closed_file_writer(Bytes growth, const Ledger& ledger,
                                              const Gains& gains,
                                              const std::set<std::string>& mounters,
                                              const Activity& activity) {
  const auto wrote_enough = [&](const std::string& party) {
    const Bytes written = value_in(activity.written, party) - value_in(ledger.written, party);
    // A ledger that was recalled has its size, but not the counters that go with it.
    const bool is_known = !ledger.use || !ledger.written.empty();
    return is_known && (written - value_in(gains, party).bytes) * 2 >= growth;
  };
  std::vector<std::string> suspects;
  std::copy_if(mounters.begin(), mounters.end(), std::back_inserter(suspects), wrote_enough);
  if (suspects.empty() && !wrote_enough(kHostParty))
    suspects.assign(mounters.begin(), mounters.end());
  return suspects.size() == 1 ? std::optional(suspects.front()) : std::nullopt;
}

void fade(std::map<std::string, Bytes>& latest, Bytes window) {
  Bytes total;
  for (const auto& [party, weight] : latest) total += weight;
  for (auto& [party, weight] : latest) weight = part_of(weight, window, total);
}

}  // namespace

void enter_walk(Ledger& ledger, const TreeUse& tree, const std::set<std::string>& mounters,
                const Activity& activity, Bytes window) {
  const DiskUse before = ledger.use.value_or(DiskUse());
  // Nobody knows whose files were deleted.
  for (auto& [party, share] : ledger.shares) {
    share = {part_of(share.bytes, tree.use.bytes, before.bytes),
             part_of(share.inodes, tree.use.inodes, before.inodes)};
  }
  DiskUse closed = most_of(tree.use - before, {});
  Gains gains = take_open_growth(closed, ledger, tree, activity);
  const auto writer = closed_file_writer(weight_of(closed), ledger, gains, mounters, activity);
  if (writer) gains[*writer] += closed;
  for (const auto& [party, gain] : gains) ledger.shares[party] += gain;
  if (ledger.use) {
    if (!writer) gains[kHostParty] += closed;
    for (const auto& [party, gain] : gains) ledger.latest[party] += weight_of(gain);
    fade(ledger.latest, std::max(window, Bytes(1)));
  }
  DiskUse unclaimed = tree.use;
  for (const auto& [party, share] : ledger.shares) unclaimed -= share;
  if (!mounters.empty()) {
    ledger.shares[mounters.size() == 1 ? *mounters.begin() : kHostParty] += most_of(unclaimed, {});
  }
  std::erase_if(ledger.shares, [](const auto& share) { return share.second == DiskUse(); });
  ledger.use = tree.use;
  ledger.open_files = tree.found;
  ledger.written = {{kHostParty, value_in(activity.written, kHostParty)}};
  for (const std::string& pod : mounters) ledger.written[pod] = value_in(activity.written, pod);
}

void enter_departures(Ledger& ledger, const std::set<std::string>& running) {
  const auto runs = [&](const auto& entry) { return running.contains(entry.first); };
  const auto has_left = [&](const auto& entry) {
    return entry.first != kHostParty && !runs(entry);
  };
  DiskUse left;
  for (const auto& share : ledger.shares) left += has_left(share) ? share.second : DiskUse();
  std::erase_if(ledger.shares, has_left);
  std::erase_if(ledger.latest, has_left);
  if (left != DiskUse() && std::any_of(ledger.written.begin(), ledger.written.end(), runs)) {
    ledger.shares[kHostParty] += left;
  }
}

std::string writer_in(const Ledger& ledger) {
  Bytes total;
  for (const auto& [party, weight] : ledger.latest) total += weight;
  for (const auto& [party, weight] : ledger.latest) {
    if (weight * 2 > total) return party;
  }
  return "";
}

}  // namespace barostat::probes
