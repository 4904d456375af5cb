#include "probes/disk/ledger.h"

#include <cmath>
#include <utility>

namespace barostat::probes {
namespace {

using Gains = std::map<std::string, DiskUse>;  // by party

// By how much the best match of a counter must beat the next.
constexpr double kClearlyBetter = 1.25;
// A counter that is further ahead of the growth is of writes somewhere else.
constexpr double kMostRewriting = 4;

// So that empty files count too.
Bytes weight_of(DiskUse use) {
  constexpr Bytes kBlock = kibibytes(4);
  return std::max(use.bytes, kBlock * use.inodes.count());
}

template <class M>
M part_of(M whole, M part, M of) {
  return part >= of ? whole : scaled(whole, ratio_of(part, of));
}

template <class Map>
auto value_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type() : found->second;
}

// Takes it from `growth`. A file that was not open before comes last, and counts only if all
// of it can be new.
Gains take_open_growth(DiskUse& growth, const Ledger& ledger, const TreeUse& tree,
                       const Activity& activity) {
  Gains gains;
  for (const bool was_open : {true, false}) {
    for (const auto& [id, use] : tree.found) {
      if (ledger.open_files.contains(id) != was_open) continue;
      if (!was_open && use.bytes > growth.bytes) continue;
      const DiskUse gain = least_of(most_of(use - value_in(ledger.open_files, id), {}), growth);
      gains[activity.files.at(id).party] += gain;
      growth -= gain;
    }
  }
  return gains;
}

std::set<std::string> parties_with(const Access& access) {
  std::set<std::string> parties = access.suspects;
  parties.insert(access.roamers.begin(), access.roamers.end());
  parties.insert(kHostParty);
  return parties;
}

// The host and the roamers write all over, so they can only clear a suspect.
std::optional<std::string> closed_file_writer(Bytes growth, const Ledger& ledger,
                                              const Gains& gains, const Access& access,
                                              const Activity& activity) {
  // A ledger that was recalled has its size, but not the counters that go with it.
  if (growth == Bytes() || (ledger.use && ledger.written.empty())) return std::nullopt;
  std::multimap<double, std::string> by_mismatch;
  for (const std::string& party : parties_with(access)) {
    const Bytes written = value_in(activity.written, party) - value_in(ledger.written, party) -
                          value_in(gains, party).bytes;
    const double ratio = static_cast<double>(written.count()) / static_cast<double>(growth.count());
    if (written * 2 >= growth && ratio <= kMostRewriting)
      by_mismatch.emplace(std::max(ratio, 1 / ratio), party);
  }
  if (by_mismatch.empty()) return std::nullopt;
  const auto best = by_mismatch.begin();
  const bool is_clear =
      by_mismatch.size() == 1 || best->first * kClearlyBetter <= std::next(best)->first;
  return is_clear && access.suspects.contains(best->second) ? std::optional(best->second)
                                                            : std::nullopt;
}

void note_counters(Ledger& ledger, const Access& access, const Activity& activity) {
  ledger.written.clear();
  for (const std::string& party : parties_with(access))
    ledger.written[party] = value_in(activity.written, party);
}

void fade(std::map<std::string, Bytes>& latest, Bytes window) {
  Bytes total;
  for (const auto& [party, weight] : latest) total += weight;
  for (auto& [party, weight] : latest) weight = part_of(weight, window, total);
}

}  // namespace

void enter_walk(Ledger& ledger, const TreeUse& tree, const Access& access, const Activity& activity,
                Bytes window) {
  const std::set<std::string>& mounters = access.mounters;
  const DiskUse before = ledger.use.value_or(DiskUse());
  // Nobody knows whose files were deleted.
  for (auto& [party, share] : ledger.shares) {
    share = {part_of(share.bytes, tree.use.bytes, before.bytes),
             part_of(share.inodes, tree.use.inodes, before.inodes)};
  }
  DiskUse closed = most_of(tree.use - before, {});
  Gains gains = take_open_growth(closed, ledger, tree, activity);
  const auto writer = closed_file_writer(weight_of(closed), ledger, gains, access, activity);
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
  ledger.mounters = mounters;
  note_counters(ledger, access, activity);
}

void enter_rest(Ledger& ledger, DiskUse rest, const std::set<std::string>& owners,
                const Activity& activity) {
  Access access{.suspects = owners};
  for (const auto& [party, written] : activity.written) {
    if (!owners.empty()) access.roamers.insert(party);
  }
  const DiskUse before = std::exchange(ledger.use, rest).value_or(rest);
  std::erase_if(ledger.shares, [&](const auto& share) { return !owners.contains(share.first); });
  // A later walk of some folder may have explained it.
  for (auto& [party, share] : ledger.shares)
    share = most_of(share - most_of(before - rest, {}), {});
  const DiskUse growth = most_of(rest - before, {});
  const auto writer = closed_file_writer(weight_of(growth), ledger, {}, access, activity);
  if (writer && ledger.written.contains(*writer)) ledger.shares[*writer] += growth;
  note_counters(ledger, access, activity);
}

void enter_departures(Ledger& ledger, const std::set<std::string>& running) {
  const auto runs = [&](const std::string& pod) { return running.contains(pod); };
  const auto has_left = [&](const auto& entry) {
    return entry.first != kHostParty && !runs(entry.first);
  };
  DiskUse left;
  for (const auto& share : ledger.shares) left += has_left(share) ? share.second : DiskUse();
  std::erase_if(ledger.shares, has_left);
  std::erase_if(ledger.latest, has_left);
  if (left != DiskUse() && std::any_of(ledger.mounters.begin(), ledger.mounters.end(), runs)) {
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
