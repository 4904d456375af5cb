#include "agent/policy/eviction/blame.h"

#include <algorithm>
#include <map>

namespace barostat::policy {
namespace {

// Use above every peak before the last ten minutes counts this many times more, so that a leak
// of today outweighs a cache that warmed to three times its size.
constexpr Duration kLately = 10min;
constexpr int kWeightOfNewHighs = 3;
// Older growth counts only above the request, which tells a leak that paused from a warm cache.
constexpr Duration kLongAgo = 1h;
// The least lead that counts, where there is no time for more.
constexpr int kLeadOneIn = 16;
// To overtake a cause takes this much of a threshold. Every pod grows as it starts, so then it
// takes a whole one.
constexpr int kOvertakerOneIn = 2;
// Growth by under a fifth of its usual use may be a swing that the history has not seen yet.
constexpr int kSwingOneIn = 5;
// Fewer owners have no meaningful median.
constexpr std::size_t kOwnersForMedian = 4;
// A leak in steps, or a slow one, is still growing this long after its last rise.
constexpr Duration kStillGrowing = 10s;
// A job takes what it needs within this time, and a leak goes on.
constexpr Duration kLongestBurst = 2s;
// How long a shortage may wait for someone who is growing to overtake the cause.
constexpr Duration kLongestDoubt = 1min;
// And to become the cause, where there is none: as long as growth counts as new.
constexpr Duration kLongestDoubtWithNoCause = kLately;
// Time for a leak that was under way before the first measurement to show itself, even at the
// floor.
constexpr Duration kShortestEvidence = 300ms;

struct Baseline {
  Amount usual;    // the lowest of its old peaks, so that a swing is no growth
  Amount highest;  // of them
  bool starting = false;
  bool provisional =
      false;  // it rests on one measurement, which may have caught the bottom of a swing
};

Baseline baseline_of(const Track& track, Amount request, Instant now) {
  std::optional<Baseline> old;
  for (const Span& span : track.spans) {
    if (now - span.start < kLately) break;
    const Amount low = std::max(span.lowest_peak, now - span.start > kLongAgo ? request : Amount());
    old = Baseline{std::min(low, old ? old->usual : low),
                   std::max(span.peak, old ? old->highest : span.peak)};
  }
  if (old) return {old->usual, std::max(old->usual, old->highest)};
  if (track.settled) return {track.first_peak, track.first_peak};
  const Amount usual = std::max(track.first_use, track.born ? request : Amount());
  return {usual, std::max(usual, track.first_peak), track.born, true};
}

struct Member {
  const std::string* consumer;
  const Track* track;
  const RankedPod* ranked;
  Baseline baseline;
  const RankedPod* behind_folder;
};

struct Owner {
  std::string name;
  std::vector<Member> members;
  Amount use;
  Amount usual;
  Amount lead;       // its part of the latest new highs
  Amount live_lead;  // of those that are still making new highs
  // These two leave out the growth that all owners share.
  Amount growth;  // above its usual use
  Amount score;   // the same, with more weight on what is above its old peaks

  [[nodiscard]] const RankedPod* pod() const { return members.front().ranked; }
};

Amount above(Amount use, Amount base, double ratio) {
  const auto allowed = static_cast<std::int64_t>(static_cast<double>(base.count()) * ratio);
  return std::max(use - Amount(allowed), Amount());
}

Amount score_of(const Member& member, double ratio) {
  return above(member.track->use, member.baseline.usual, ratio) +
         above(member.track->use, member.baseline.highest, ratio) * kWeightOfNewHighs;
}

std::vector<Owner> group_by_owner(const History& history, const Ranking& ranking, Instant now) {
  std::map<std::string_view, const RankedPod*> listed;
  for (const RankedPod& ranked : ranking) listed[ranked.pod->host_uid] = &ranked;
  std::map<std::string, Owner> by_name;
  for (const auto& [consumer, track] : history.tracks) {
    if (track.spans.empty() || track.seen_at != now) continue;
    const RankedPod* ranked = listed[consumer];
    const Baseline baseline = baseline_of(track, ranked ? ranked->request : Amount(), now);
    Owner& owner = by_name[ranked ? workload_of(*ranked->pod) : consumer];
    owner.members.push_back(
        {&consumer, &track, ranked, baseline, track.pod.empty() ? nullptr : listed[track.pod]});
    owner.use += track.use;
    owner.usual += baseline.usual;
    owner.lead += track.lead.share;
    if (now - track.high_at < kStillGrowing) owner.live_lead += track.lead.share;
  }
  std::vector<Owner> owners;
  for (auto& [name, owner] : by_name) {
    owner.name = name;
    owners.push_back(std::move(owner));
  }
  return owners;
}

// By how much the median workload has grown; 1 if it has not.
double shared_ratio(const std::vector<Owner>& owners) {
  std::vector<double> ratios;
  for (const Owner& owner : owners) {
    if (!owner.pod() || owner.members.front().baseline.provisional || owner.usual <= Amount())
      continue;
    ratios.push_back(ratio_of(owner.use, owner.usual));
  }
  if (ratios.size() < kOwnersForMedian) return 1;
  std::sort(ratios.begin(), ratios.end());
  return std::max(1.0, ratios[ratios.size() / 2]);
}

bool is_growing(const Track& track) { return track.rose_at > track.seen_at - kStillGrowing; }

// Its pod has itself written what a cause must, and has added to that from one measurement under
// the threshold to this one.
bool is_still_written(const Track& folder, const Shortage& shortage) {
  const auto grown = folder.grown_by.find(folder.pod);
  return grown != folder.grown_by.end() && grown->second * kCauseOneIn >= shortage.threshold &&
         folder.writer == folder.pod && folder.rose_at == folder.seen_at &&
         folder.rose_earlier_at >= shortage.began_at;
}

Cause cause_from(const Owner& owner, const Usage& usage, const Shortage& shortage) {
  const Amount threshold = shortage.threshold;
  const auto weight = [](const Member& one) {
    return std::tuple(!one.track->killed_with, score_of(one, 1), one.track->lead.share);
  };
  const Member& top =
      *std::max_element(owner.members.begin(), owner.members.end(),
                        [&](const Member& a, const Member& b) { return weight(a) < weight(b); });
  const Track& track = *top.track;
  const Amount growth = std::max(track.use - top.baseline.usual, track.lead.share);
  const auto use = usage.find(*top.consumer);
  return {.consumer = *top.consumer,
          .ranked = top.ranked ? top.ranked : top.behind_folder,
          .why_untouchable = use == usage.end() ? "" : use->second->why_untouchable,
          .growth = growth,
          .usual = track.use - growth,
          .rose_at = track.rose_at,
          .growing = is_growing(track),
          .killed = track.killed_with.has_value(),
          .leads = owner.lead * kLeadOneIn >= threshold,
          .starting = top.baseline.starting,
          .sustained = track.climbs_since < track.high_at - kLongestBurst,
          .still_written = top.behind_folder != nullptr && growth * kCauseOneIn >= threshold &&
                           is_still_written(track, shortage),
          .owner = owner.name,
          .owner_use = owner.use};
}

// All owners, and what they come to together.
struct Owners {
  std::vector<Owner> owners;
  Amount score;  // of all growth, shared or not

  [[nodiscard]] Amount sum(Amount Owner::*measure, bool pods_only = false) const {
    Amount total;
    for (const Owner& owner : owners)
      total += !pods_only || owner.pod() ? owner.*measure : Amount();
    return total;
  }
  [[nodiscard]] const Owner& top(Amount Owner::*measure) const {
    return *std::max_element(owners.begin(), owners.end(), [&](const Owner& a, const Owner& b) {
      return a.*measure < b.*measure;
    });
  }
  [[nodiscard]] bool is_mostly_shared() const {
    return !is_at_least_half_of(sum(&Owner::score), score);
  }
  // The one that has most of it, if any has.
  [[nodiscard]] const Owner* majority(Amount Owner::*measure) const {
    const Owner& first = top(measure);
    return is_most_of(first.*measure, sum(measure)) ? &first : nullptr;
  }
};

Owners weigh_owners(const History& history, const Ranking& ranking, Resource resource) {
  Owners all{group_by_owner(history, ranking, history.measured_at.value())};
  // A pod's files start from nothing, so their ratios are huge and say nothing of load.
  const double ratio = has_last_resort(resource) ? shared_ratio(all.owners) : 1;
  for (Owner& owner : all.owners) {
    for (const Member& member : owner.members) {
      const double discount = member.ranked ? ratio : 1;
      owner.growth += above(member.track->use, member.baseline.usual, discount);
      owner.score += score_of(member, discount);
      all.score += score_of(member, 1);
    }
  }
  return all;
}

// The owner with a quarter of the score. Failing that, the one with most of the lead, which also
// knows growth too slow for the history. Where all have grown alike, as under load, only one that
// makes most of the new highs now.
const Owner* find_cause(const Owners& all, Amount least) {
  if (all.is_mostly_shared()) {
    const Owner* growing_now = all.majority(&Owner::live_lead);
    return growing_now && growing_now->growth >= least ? growing_now : nullptr;
  }
  const Owner& top = all.top(&Owner::score);
  if (top.growth >= least && top.score * kCauseOneIn >= all.score) return &top;
  const Owner* leader = all.majority(&Owner::lead);
  const bool leaks = leader && leader->lead >= least && !leader->members.front().baseline.starting;
  return leaks ? leader : nullptr;
}

// To name a folder costs no pod, so it takes no more than that folders made most of the new highs.
const Owner* leading_folder(const Owners& all, Amount noise) {
  const Owner* first = nullptr;
  Amount lead;
  for (const Owner& owner : all.owners) {
    if (!names_folder(owner.name)) continue;
    lead += owner.lead;
    if (first == nullptr || owner.lead > first->lead) first = &owner;
  }
  return lead > noise && is_most_of(lead, all.sum(&Owner::lead)) ? first : nullptr;
}

// Its growth is small for its size, and another's is half as large.
bool may_be_a_swing(const Owner& cause, const Owners& all) {
  return cause.growth * kSwingOneIn < cause.usual &&
         std::any_of(all.owners.begin(), all.owners.end(), [&](const Owner& other) {
           return &other != &cause && other.live_lead > Amount() &&
                  is_most_of(other.score, cause.score);
         });
}

// Growth that no eviction would undo is no cover for a leak that came later: whoever is growing
// now takes the blame from a cause that cannot be made to pay, once it has grown enough.
bool overtakes(const Owner& latest_owner, const Cause& latest, const std::optional<Cause>& cause,
               const Shortage& shortage) {
  const bool in_folder = cause && names_folder(cause->consumer);
  if (in_folder && cause->writer_may_go()) return false;
  const RankedPod* pod = cause && !in_folder ? cause->ranked : nullptr;
  if (pod && pod->standing == Standing::Candidate && !cause->killed &&
      (!shortage.at_floor() || pod->use.kill_frees_most())) {
    return false;
  }
  if (!latest.growing) return false;
  // A disk has no last resort to wait for.
  if (condition_of(shortage.signal) == Condition::Disk) {
    return names_folder(latest.consumer) ||
           (latest.ranked && latest_owner.growth * kCauseOneIn >= shortage.threshold);
  }
  if (latest.ranked &&
      latest_owner.growth >= shortage.threshold / (latest.starting ? 1 : kOvertakerOneIn))
    return true;
  const bool nearly_out = shortage.emergency == Emergency::NearlyOut ||
                          (shortage.at_floor() && shortage.available < shortage.floor);
  const int one_in = cause && cause->growing ? kCauseOneIn : kLeadOneIn;
  return nearly_out && latest_owner.live_lead * one_in >= shortage.threshold;
}

bool any_pod_rises(const Owners& all) {
  return std::any_of(all.owners.begin(), all.owners.end(), [](const Owner& owner) {
    return owner.pod() && is_growing(*owner.members.front().track);
  });
}

}  // namespace

std::vector<Suspect> line_up(const History& history, const Ranking& ranking, Resource resource) {
  const Owners all = weigh_owners(history, ranking, resource);
  std::multimap<std::tuple<Amount, Amount, Amount>, Suspect, std::greater<>> by_weight;
  for (const Owner& owner : all.owners) {
    for (const Member& member : owner.members) {
      const Track& track = *member.track;
      Amount peak;
      for (const Span& span : track.spans) peak = std::max(peak, span.peak);
      Suspect suspect{*member.consumer, member.ranked ? member.ranked->pod : nullptr, owner.name,
                      track.use};
      // Its baseline may be a request that it has never reached.
      if (!member.baseline.starting) suspect.usual = std::min(member.baseline.usual, peak);
      by_weight.emplace(std::tuple(owner.score, score_of(member, 1), track.use),
                        std::move(suspect));
    }
  }
  std::vector<Suspect> suspects;
  suspects.reserve(by_weight.size());
  for (auto& [weight, suspect] : by_weight) suspects.push_back(std::move(suspect));
  return suspects;
}

Blame assign_blame(const History& history, const Usage& usage, const Ranking& ranking,
                   const Shortage& shortage) {
  const Owners all = weigh_owners(history, ranking, resource_of(shortage.signal));
  const Amount least = std::max(shortage.threshold / kCauseOneIn, Amount(1));
  const Amount pods_lead = all.sum(&Owner::live_lead, true);
  Blame blame{.pods_are_growing =
                  pods_lead >= least && is_at_least_half_of(pods_lead, all.sum(&Owner::live_lead)),
              .pods_swing_up = shortage.at_floor() && any_pod_rises(all)};

  const bool has_time = shortage.emergency == Emergency::None && !shortage.thrashing;
  const bool may_doubt = has_time && shortage.lasted < kLongestDoubt;
  const Owner* owner = find_cause(all, least);
  if (owner == nullptr) owner = leading_folder(all, noise_at(shortage.threshold));
  if (owner != nullptr) {
    blame.cause = cause_from(*owner, usage, shortage);
    blame.too_early = may_doubt && may_be_a_swing(*owner, all);
  }
  if (const Owner* growing_now = all.majority(&Owner::live_lead);
      growing_now && growing_now != owner && !all.is_mostly_shared()) {
    const Cause latest = cause_from(*growing_now, usage, shortage);
    if (overtakes(*growing_now, latest, blame.cause, shortage)) return {.cause = latest};
    const bool may_become_cause = blame.cause
                                      ? may_doubt && latest.growing && !blame.cause->growing
                                      : has_time && shortage.lasted < kLongestDoubtWithNoCause;
    if (may_become_cause && !latest.starting) blame.too_early = true;
  }
  const Duration evidence = std::max(*history.measured_at - history.began_at, shortage.lasted);
  if (!owner && evidence < kShortestEvidence) blame.too_early = true;
  return blame;
}

}  // namespace barostat::policy
