#include "agent/policy/eviction/growth.h"

#include <algorithm>
#include <utility>

namespace barostat::policy {
namespace {

// A fall that began longer ago than this may be several falls, so its later parts are tried too.
constexpr Duration kOneFall = 10min;
// Growth that ended this soon before the threshold was crossed has a part in the crossing.
constexpr Duration kRecentGrowth = 30s;
// A fall counts as going on for at least this long after its last step.
constexpr Duration kFallPause = 10s;
// A pod that cannot be read for a moment keeps its past.
constexpr Duration kTrackLifetime = 1min;

}  // namespace

// Who has taken what since one look.
struct GrowthLog::Shares {
  Amount net;           // unprotected pods together
  Amount beyond_peaks;  // the same, counting only new highs
  std::optional<Grower> top_candidate;
  std::optional<Grower> top_protected;
};

void GrowthLog::record(Amount available, Amount threshold, const Usage& usage, Instant now) {
  const Amount fall = looks_.empty() ? Amount() : looks_.back().available - available;
  const Amount replaced = held_by_departed(usage);
  looks_.push_back({now, available});
  const std::set<std::string> was_unreadable = std::exchange(unreadable_, {});
  for (const auto& [uid, use] : usage) {
    if (!use) {
      unreadable_.insert(uid);
      continue;
    }
    Track& track = tracks_[uid];
    // A pod that has started since the last look grew from nothing: by no more than was lost, and
    // not by what it took over from pods that have left.
    if (track.marks.empty() && fall > Amount() && !was_unreadable.contains(uid)) {
      track.risen_to = std::max(use->held - fall, std::min(replaced, use->held));
      track.marks.assign(looks_.size() - 1, {track.risen_to, track.risen_to});
    }
    extend(track, use->held, threshold, now);
  }
  std::erase_if(tracks_,
                [&](const auto& entry) { return now - entry.second.seen_at > kTrackLifetime; });
  for (auto& [uid, track] : tracks_) {
    if (track.marks.size() < looks_.size()) track.marks.push_back(track.marks.back());
  }
  paused_ = false;
  thin_out();
}

Amount GrowthLog::held_by_departed(const Usage& usage) const {
  Amount held;
  for (const auto& [uid, track] : tracks_) {
    if (track.seen_at == looks_.back().time && !usage.contains(uid)) held += track.marks.back().use;
  }
  return held;
}

void GrowthLog::forget(const std::string& host_uid) {
  tracks_.erase(host_uid);
  unreadable_.insert(host_uid);
}

void GrowthLog::extend(Track& track, Amount use, Amount threshold, Instant now) const {
  track.seen_at = now;
  // A pod that was there already counts from its first look. One that has given up a quarter of
  // its peak has restarted or finished a job, and counts from here.
  if (track.marks.empty() || use < track.marks.back().peak - track.marks.back().peak / 4) {
    track.marks.resize(looks_.size(), {use, use});
    for (Mark& mark : track.marks) mark.peak = std::min(mark.peak, use);
    track.risen_to = use;
    track.rose_at.reset();
    return;
  }
  // What a pod took while there was plenty has no part in the next fall.
  const Amount depth = std::max(threshold * 2 - looks_.back().available, Amount());
  if (const Amount unseen = use - track.marks.back().peak - depth;
      paused_ && unseen >= threshold / 4) {
    for (Mark& mark : track.marks) mark.peak += unseen;
  }
  track.marks.push_back({use, std::max(use, track.marks.back().peak)});
  if (use > track.risen_to + threshold / 32) {
    track.risen_to = use;
    track.rose_at = paused_ ? std::nullopt : std::optional(now);
  }
}

// Leaves about two looks for each doubling of age: some 60 after a month.
void GrowthLog::thin_out() {
  for (std::size_t look = looks_.size() - 1; look-- > 1;) {
    if (age_of(look - 1) > 2 * age_of(look + 1)) continue;
    const auto offset = static_cast<std::ptrdiff_t>(look);
    looks_.erase(looks_.begin() + offset);
    for (auto& [uid, track] : tracks_) track.marks.erase(track.marks.begin() + offset);
  }
}

Duration GrowthLog::age_of(std::size_t look) const {
  return looks_.back().time - looks_[look].time;
}

Amount GrowthLog::fall_since(std::size_t look) const {
  return looks_[look].available - looks_.back().available;
}

std::size_t GrowthLog::oldest_within(Duration age) const {
  std::size_t look = 0;
  while (age_of(look) > age) ++look;
  return look;
}

std::size_t GrowthLog::highest_within(Duration age) const {
  std::size_t highest = oldest_within(age);
  for (std::size_t look = highest; look < looks_.size(); ++look) {
    if (looks_[look].available > looks_[highest].available) highest = look;
  }
  return highest;
}

// The newest look from which the signal has fallen by `least`, if it has not levelled off since.
std::optional<std::size_t> GrowthLog::start_of_present_fall(Amount least) const {
  for (std::size_t look = looks_.size() - 1; look-- > 0;) {
    if (fall_since(look) < least) continue;
    const std::size_t lately =
        std::max(look, oldest_within(std::max(age_of(look) / 2, kFallPause)));
    return fall_since(lately) >= least / 8 ? std::optional(look) : std::nullopt;
  }
  return std::nullopt;
}

GrowthLog::Shares GrowthLog::shares_since(std::size_t look,
                                          const std::vector<Tracked>& pods) const {
  Shares shares;
  for (const auto& [ranked, track] : pods) {
    const Mark& then = track->marks[look];
    const Grower grower{ranked, ranked->use.held - then.use, fall_since(look)};
    const bool shielded = ranked->standing == Standing::Protected;
    if (!shielded) {
      shares.net += grower.growth;
      shares.beyond_peaks += std::max(ranked->use.held - then.peak, Amount());
    }
    if (ranked->standing == Standing::WithinRequest || grower.growth < grower.fall / 3) continue;
    auto& top = shielded ? shares.top_protected : shares.top_candidate;
    if (grower.growth > (top ? top->growth : Amount())) top = grower;
  }
  return shares;
}

std::vector<Grower> GrowthLog::causes_since(std::size_t look, const std::vector<Tracked>& pods,
                                            const Inquiry& inquiry) const {
  const Amount fall = fall_since(look);
  const Amount least = std::max({fall / 3, inquiry.threshold / 4, Amount(1)});
  const Instant recent =
      inquiry.crossed_at - std::max(kRecentGrowth, (inquiry.crossed_at - looks_[look].time) / 4);
  // Less than the growth, for a pod that has dropped and come back.
  const auto gain_of = [&](const Tracked& pod) {
    const Mark& then = pod.track->marks[look];
    const bool counts = pod.ranked->standing == Standing::Candidate && pod.track->rose_at >= recent;
    return counts ? pod.ranked->use.held - std::max(then.peak, then.use) : Amount();
  };

  std::vector<Grower> causes;
  for (const Tracked& pod : pods) {
    const Amount growth = pod.ranked->use.held - pod.track->marks[look].peak;
    if (pod.ranked->standing != Standing::Candidate || growth < least) continue;
    if (pod.track->rose_at < recent) continue;
    // A gain that is a mere swing for the pod's size counts only by comparison with the others'.
    Amount rival;
    if (gain_of(pod) < pod.ranked->use.held / 5) {
      for (const Tracked& other : pods) {
        if (&other != &pod) rival = std::max(rival, gain_of(other));
      }
    }
    if (rival >= least && rival > gain_of(pod)) continue;
    causes.push_back({pod.ranked, growth, fall, rival > growth / 2});
  }
  return causes;
}

std::vector<Grower> GrowthLog::find_causes(const std::vector<Tracked>& pods,
                                           const Inquiry& inquiry) const {
  for (std::size_t look = 0; look + 1 < looks_.size(); ++look) {
    if (looks_[look].time < inquiry.not_before) continue;
    std::vector<Grower> causes = causes_since(look, pods, inquiry);
    if (!causes.empty() || age_of(look) < kOneFall) return causes;
  }
  return {};
}

// One candidate's new highs make most of the last quarter of a threshold that was lost.
bool GrowthLog::one_pod_leads(const std::vector<Tracked>& pods, Amount threshold) const {
  const auto look = start_of_present_fall(std::max(threshold / 4, Amount(1)));
  return look && std::any_of(pods.begin(), pods.end(), [&](const Tracked& pod) {
           const Amount gain = pod.ranked->use.held - pod.track->marks[*look].peak;
           return pod.ranked->standing == Standing::Candidate && gain >= threshold / 4 &&
                  gain * 4 >= fall_since(*look) * 3;
         });
}

Evidence GrowthLog::weigh(const Ranking& ranking, const Inquiry& inquiry) const {
  if (looks_.empty()) return {};
  std::vector<Tracked> pods;
  for (const RankedPod& ranked : ranking) {
    const auto found = tracks_.find(ranked.pod->host_uid);
    if (ranked.usage && found != tracks_.end()) pods.push_back({&ranked, &found->second});
  }
  Evidence evidence{.causes = find_causes(pods, inquiry), .watched_for = age_of(0)};

  const Amount least = std::max(inquiry.threshold / (inquiry.pressing ? 8 : 4), Amount(1));
  const auto start = start_of_present_fall(least);
  const std::size_t look = start.value_or(highest_within(kRecentGrowth));
  const Shares latest = shares_since(look, pods);
  evidence.suspect = latest.top_candidate;

  // A fall that has stopped still counts if it is what crossed the threshold.
  const bool crossed = looks_.front().available >= inquiry.threshold &&
                       looks_.back().available < inquiry.threshold &&
                       fall_since(0) >= inquiry.threshold / 4;
  if (!start && !crossed) return evidence;

  // Pods that swing may fill the latest stretch of a fall that is the host's as a whole. It is no
  // cover for a leak that came later.
  const std::size_t first = start ? std::min(look, oldest_within(kOneFall)) : 0;
  const Shares whole = shares_since(first, pods);
  const bool whole_is_outside = fall_since(first) >= least && whole.net * 2 < fall_since(first) &&
                                !one_pod_leads(pods, inquiry.threshold);
  if (whole_is_outside || (start && latest.net * 2 < fall_since(look))) {
    evidence.source = FallSource::Outside;
    evidence.protected_grower = whole_is_outside ? whole.top_protected : latest.top_protected;
  } else if (start) {
    const bool new_highs = latest.beyond_peaks * 2 >= fall_since(look);
    evidence.source = new_highs ? FallSource::PodGrowth : FallSource::PodSwing;
  }
  return evidence;
}

bool GrowthLog::rose_after(const std::string& host_uid, Instant time) const {
  const auto found = tracks_.find(host_uid);
  return found != tracks_.end() && found->second.rose_at > time;
}

}  // namespace barostat::policy
