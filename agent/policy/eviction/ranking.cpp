#include "agent/policy/eviction/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace barostat::policy {
namespace {

Amount request_for(const Pod& pod, Resource resource) {
  if (resource == Resource::Memory) return amount_of(pod.memory_request);
  return resource == Resource::Disk ? amount_of(pod.storage_request) : Amount();
}

Standing standing_of(const RankedPod& ranked, const EvictionSettings& settings) {
  if (ranked.pod->protection != Protection::None) return Standing::Protected;
  if (!ranked.usage) return Standing::Unmeasured;
  const bool over = *ranked.usage > ranked.request;
  return over || settings.evict_within_request ? Standing::Candidate : Standing::WithinRequest;
}

// The smaller goes first.
using RankKey = std::array<std::int64_t, 6>;

RankKey rank_key(const RankedPod& ranked, Resource resource, EvictionOrder order) {
  const Pod& pod = *ranked.pod;
  const bool exact = order == EvictionOrder::Kubelet;
  const std::int64_t shielded = ranked.standing == Standing::Protected ? 1 : 0;
  const std::int64_t qos = exact ? 0 : static_cast<std::int64_t>(pod.qos);
  const std::int64_t measured = ranked.usage ? 1 : 0;
  const Amount usage = ranked.usage.value_or(Amount());
  if (resource == Resource::Pids) return {shielded, qos, pod.priority, measured, -usage.count(), 0};

  // The kubelet takes a request for bytes from a count of inodes. Only its exact order copies that.
  const Amount allowance =
      exact && resource == Resource::Inodes ? amount_of(pod.storage_request) : ranked.request;
  const std::int64_t within = ranked.usage && usage <= ranked.request ? 1 : 0;
  const std::int64_t room = ranked.usage ? (allowance - usage).count() : 0;
  return {shielded, qos, measured, within, pod.priority, room};
}

std::string explain_protection(Protection protection) {
  if (protection == Protection::Static) return "protected: static pod";
  if (protection == Protection::Critical) return "protected: critical priority";
  return fmt::format("protected: annotated {}", kProtectAnnotation);
}

}  // namespace

Ranking rank_pods(const std::vector<Pod>& pods, const Usage& usage, Resource resource,
                  const EvictionSettings& settings) {
  std::vector<std::pair<RankKey, RankedPod>> keyed;
  keyed.reserve(pods.size());
  for (const Pod& pod : pods) {
    if (pod.finished) continue;
    RankedPod ranked{.pod = &pod, .request = request_for(pod, resource)};
    if (const auto found = usage.find(pod.host_uid); found == usage.end()) {
      ranked.why_unmeasured = "it is not on this host";
    } else if (!found->second) {
      ranked.why_unmeasured = found->second.why();
    } else {
      ranked.use = *found->second;
      ranked.usage =
          settings.order == EvictionOrder::Kubelet ? ranked.use.by_kubelet : ranked.use.held;
    }
    ranked.standing = standing_of(ranked, settings);
    keyed.emplace_back(rank_key(ranked, resource, settings.order), ranked);
  }
  std::sort(keyed.begin(), keyed.end(), [](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    const PodRef& left = a.second.pod->ref;
    const PodRef& right = b.second.pod->ref;
    return std::tie(left.name, left.namespace_name, left.uid) <
           std::tie(right.name, right.namespace_name, right.uid);
  });
  Ranking ranking;
  ranking.reserve(keyed.size());
  for (const auto& entry : keyed) ranking.push_back(entry.second);
  return ranking;
}

std::string explain_standing(const RankedPod& ranked, Resource resource) {
  if (ranked.standing == Standing::Protected) return explain_protection(ranked.pod->protection);
  if (!ranked.usage) return "spared: its use cannot be measured: " + ranked.why_unmeasured;
  const Amount usage = *ranked.usage;
  const std::string spared = ranked.standing == Standing::WithinRequest ? "spared: " : "";
  if (usage == Amount()) return spared + "uses none";
  if (ranked.request == Amount()) {
    const bool can_request = resource == Resource::Memory || resource == Resource::Disk;
    return fmt::format("uses {}{}", format_amount(resource, usage),
                       can_request ? " and requests none" : "");
  }
  if (usage <= ranked.request) return spared + "within its request";
  return format_amount(resource, usage - ranked.request) + " over its request";
}

}  // namespace barostat::policy
