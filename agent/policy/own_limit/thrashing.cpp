#include "agent/policy/own_limit/thrashing.h"

namespace barostat::policy {
namespace {

// As for the node. A pod that only streams files through its cache stays under it.
constexpr double kThrashingShare = 0.2;
// So that a pause between two passes over its files does not end it.
constexpr Duration kLongestPause = 30s;

// The container that has hit its limit most, unless the pod's own was hit more. None if none was.
std::optional<std::string> limit_that_was_hit(const PodStall& before, const PodStall& now) {
  std::map<std::string, Amount> hits;
  Amount of_containers;
  for (const auto& [name, own] : now.limit_hits) {
    const auto known = before.limit_hits.find(name);
    hits[name] = own.count - (known == before.limit_hits.end() ? Amount() : known->second.count);
    if (!name.empty()) of_containers += hits[name];
  }
  hits[""] -= of_containers;
  const auto most = std::ranges::max_element(hits, {}, [](const auto& one) { return one.second; });
  return most->second > Amount() ? std::optional(most->first) : std::nullopt;
}

}  // namespace

ThrashingState follow_thrashing(ThrashingState last, std::map<std::string, PodStall> stalls,
                                Instant now) {
  for (const auto& [uid, stall] : stalls) {
    const auto before = last.stalls.find(uid);
    if (before == last.stalls.end() || now <= last.read_at) continue;
    const double share =
        seconds_of(stall.full_total - before->second.full_total) / seconds_of(now - last.read_at);
    const auto container = limit_that_was_hit(before->second, stall);
    if (share <= kThrashingShare || !container) continue;
    const Instant since = last.pods.contains(uid) ? last.pods.at(uid).since : last.read_at;
    last.pods[uid] = {std::min(share, 1.0), *container, stall.limit_hits.at(*container).limit,
                      since, now};
  }
  std::erase_if(last.pods, [&](const auto& pod) {
    return now - pod.second.latest > (pod.second.is_proven() ? kLongestPause : Duration());
  });
  return {now, std::move(stalls), std::move(last.pods)};
}

}  // namespace barostat::policy
