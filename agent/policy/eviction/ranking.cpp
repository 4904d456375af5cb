#include "agent/policy/eviction/ranking.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "agent/model/marks.h"

namespace barostat::policy {
namespace {

constexpr std::int64_t kUnderEveryPriority = std::int64_t{INT32_MIN} - 1;

bool is_in(const NamespacePatterns& patterns, const Pod& pod) {
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), pod.ref.namespace_name.c_str(), 0) == 0;
  });
}

Amount request_for(const Pod& pod, Resource resource) {
  if (resource == Resource::Memory) return amount_of(pod.memory_request);
  return resource == Resource::Disk ? amount_of(pod.storage_request) : Amount();
}

Standing standing_of(const RankedPod& ranked, const EvictionSettings& settings) {
  if (ranked.protection != Protection::None) return Standing::Protected;
  if (!ranked.usage) return Standing::Unmeasured;
  const bool over = *ranked.usage > ranked.request;
  return over || settings.evict_within_request ? Standing::Candidate : Standing::WithinRequest;
}

// The smaller goes first.
std::array<std::int64_t, 6> rank_key(const RankedPod& ranked, Resource resource,
                                     EvictionOrder order) {
  const Pod& pod = *ranked.pod;
  const bool exact = order == EvictionOrder::Kubelet;
  const std::int64_t shielded = ranked.standing == Standing::Protected ? 2 : ranked.shielded;
  const std::int64_t qos = exact ? 0 : static_cast<std::int64_t>(pod.qos);
  const std::int64_t measured = ranked.usage ? 1 : 0;
  const Amount usage = ranked.usage.value_or(Amount());
  if (resource == Resource::Pids)
    return {shielded, qos, ranked.priority, measured, -usage.count(), 0};

  // The kubelet takes a request for bytes from a count of inodes. Only its exact order copies that.
  const Amount allowance =
      exact && resource == Resource::Inodes ? amount_of(pod.storage_request) : ranked.request;
  const std::int64_t within = ranked.usage && usage <= ranked.request ? 1 : 0;
  const std::int64_t room = ranked.usage ? (allowance - usage).count() : 0;
  return {shielded, qos, measured, within, ranked.priority, room};
}

std::string explain_own_use(const RankedPod& ranked, Resource resource) {
  switch (ranked.protection) {
    case Protection::None: break;
    case Protection::Static: return "protected: static pod";
    case Protection::Critical: return "protected: critical priority";
    case Protection::Namespace: return "protected: in protect-namespaces";
    case Protection::Annotated: return fmt::format("protected: annotated {}", kProtectAnnotation);
  }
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

// Anyone can annotate a pod as the mirror of a static one. But the kubelet never runs a mirror
// itself, and a UID on the host has one pod: the one that it was given to, or that has started.
std::set<const Pod*> false_mirrors(const std::vector<Pod>& pods, const Usage& usage) {
  std::set<const Pod*> found;
  for (const Pod& pod : pods) {
    const auto has_better_claim = [&](const Pod& other) {
      return other.ref.uid == pod.host_uid ||
             (other.host_uid == pod.host_uid && other.started_at && !pod.started_at);
    };
    if (pod.is_static &&
        (usage.contains({Kind::Pod, pod.ref.uid}) || std::ranges::any_of(pods, has_better_claim))) {
      found.insert(&pod);
    }
  }
  return found;
}

}  // namespace

bool is_shielded(const Pod& pod, const EvictionSettings& settings) {
  return pod.annotated && settings.annotation_shields_elsewhere &&
         protection_of(pod, settings) < Protection::Annotated;
}

Protection protection_of(const Pod& pod, const EvictionSettings& settings) {
  if (is_in(settings.protect_namespaces, pod)) return Protection::Namespace;
  if (pod.annotated && is_in(settings.protect_annotation_namespaces, pod)) {
    return Protection::Annotated;
  }
  if (pod.is_static) return Protection::Static;
  const bool critical =
      pod.priority >= std::min(kCriticalPriority, settings.protect_priority.value_or(INT32_MAX));
  return critical ? Protection::Critical : Protection::None;
}

Ranking rank_pods(const std::vector<Pod>& pods, const Usage& usage, Resource resource,
                  const EvictionSettings& settings) {
  std::map<std::string, Amount> in_volumes;
  for (const auto& [consumer, use] : usage) {
    if (!use) continue;
    for (const auto& [uid, share] : use->shares) in_volumes[uid] += share;
  }
  Ranking ranking;
  ranking.reserve(pods.size());
  const std::set<const Pod*> impostors = false_mirrors(pods, usage);
  for (const Pod& listed : pods) {
    if (listed.finished) continue;
    const auto corrected = impostors.contains(&listed) ? std::make_shared<Pod>(listed) : nullptr;
    if (corrected) {
      corrected->host_uid = listed.ref.uid;
      corrected->is_static = false;
    }
    const Pod& pod = corrected ? *corrected : listed;
    const bool goes_first = is_in(settings.evict_first_namespaces, pod);
    RankedPod ranked{.pod = &pod,
                     .protection = protection_of(pod, settings),
                     .priority = goes_first ? kUnderEveryPriority : pod.priority,
                     .request = request_for(pod, resource),
                     .shielded = is_shielded(pod, settings),
                     .corrected = corrected};
    if (const auto found = usage.find({Kind::Pod, pod.host_uid}); found == usage.end()) {
      ranked.why_unmeasured = "it is not on this host";
    } else if (!found->second) {
      ranked.why_unmeasured = found->second.why();
    } else {
      const Use& use = *found->second;
      ranked.reclaimable = use.reclaimable;
      if (in_volumes.contains(pod.host_uid)) ranked.in_volumes = in_volumes.at(pod.host_uid);
      ranked.usage = settings.order == EvictionOrder::Kubelet ? use.by_kubelet : use.size();
    }
    ranked.standing = standing_of(ranked, settings);
    ranking.push_back(std::move(ranked));
  }
  std::ranges::sort(ranking, {}, [&](const RankedPod& one) {
    const PodRef& ref = one.pod->ref;
    return std::pair(rank_key(one, resource, settings.order),
                     std::tie(ref.name, ref.namespace_name, ref.uid));
  });
  return ranking;
}

std::string explain_standing(const RankedPod& ranked, Resource resource) {
  std::string own = explain_own_use(ranked, resource);
  if (ranked.in_volumes > Amount()) {
    own += fmt::format(", beside {} in volumes", format_amount(resource, ranked.in_volumes));
  }
  if (ranked.shielded) {
    own += fmt::format("; outside kube-system, {} protects it only from others' growth",
                       kProtectAnnotation);
  }
  return ranked.pod->slip.empty() ? own : own + "; " + ranked.pod->slip;
}

}  // namespace barostat::policy
