#include "agent/policy/eviction/explanation.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/policy/eviction/rate_limiter.h"

namespace barostat::policy {
namespace {

constexpr std::size_t kPodsShown = 5;
constexpr std::size_t kFoldersShown = 3;

std::string describe_growth(const Cause& cause, Resource resource) {
  std::string text = "grew by " + format_amount(resource, cause.growth);
  if (names_folder(cause.consumer)) return text;
  if (cause.starting || cause.usual <= Amount()) return text + " since it started";
  return text + " beyond its usual " + format_amount(resource, cause.usual);
}

std::string describe_reclaimable(const Ranking& ranking, const Shortage& shortage) {
  const Resource resource = resource_of(shortage.signal);
  Amount by_all;
  Amount by_candidates;
  for (const RankedPod& ranked : ranking) {
    by_all += ranked.use.reclaimable;
    if (ranked.standing == Standing::Candidate) by_candidates += ranked.use.reclaimable;
  }
  const auto measured = [](const RankedPod& ranked) { return ranked.usage.has_value(); };
  if (ranking.empty()) return "no pod is known on this node";
  if (std::none_of(ranking.begin(), ranking.end(), measured)) {
    return "no pod's use can be measured; `barostat rank` says why";
  }
  if (by_all < shortfall_of(shortage)) {
    return fmt::format("all pods together hold {}: the rest is held outside pods",
                       format_amount(resource, by_all));
  }
  return fmt::format(
      "the pods that may be evicted hold {}, which is not enough; the others are protected, within "
      "their requests or going already",
      format_amount(resource, by_candidates));
}

std::string describe_folder_cause(const Cause& cause, const std::string& growth) {
  if (cause.ranked == nullptr) {
    return fmt::format("the growth is outside pods, in {}, which {}",
                       describe_folder(cause.consumer, nullptr), growth);
  }
  return fmt::format(
      "the growth is in {}, which {}. {}", describe_folder(cause.consumer, cause.ranked->pod),
      growth,
      cause.ranked->standing == Standing::Protected
          ? "That pod is protected"
          : "The data would stay, so that pod goes only if it is seen to go on filling it");
}

// Where the growth is.
std::string describe_cause(const Cause& cause, const Ranking& ranking, Resource resource) {
  const std::string growth = describe_growth(cause, resource);
  if (names_folder(cause.consumer)) return describe_folder_cause(cause, growth);
  if (cause.ranked != nullptr) {
    return fmt::format("the growth is in the {}pod {}, which {}",
                       cause.ranked->standing == Standing::Protected ? "protected " : "",
                       full_name(cause.ranked->pod->ref), growth);
  }
  if (is_service(cause.consumer)) {
    return fmt::format(
        "the growth is outside pods, in {}, which {}{}", unit_of(cause.consumer), growth,
        cause.why_untouchable.empty() ? "" : " and is never killed: " + cause.why_untouchable);
  }
  if (cause.consumer != kRemainder) {
    return "the growth is in a pod that the API has not listed, with the UID " + cause.consumer;
  }
  const auto unbounded = std::find_if(ranking.begin(), ranking.end(),
                                      [](const RankedPod& ranked) { return ranked.use.partial; });
  if (unbounded != ranking.end()) {
    return fmt::format("the growth is outside pods, or in {}, which has too many files to measure",
                       full_name(unbounded->pod->ref));
  }
  if (!has_last_resort(resource)) return "the growth is outside pods";
  return fmt::format("the growth is outside pods, and no cgroup accounts for its {}",
                     format_amount(resource, cause.growth));
}

std::string describe_skip(const Choice& choice, const Ranking& ranking, const Shortage& shortage) {
  const RankedPod* subject = choice.victims.empty() ? nullptr : choice.victims.front();
  if (choice.cause_pays) subject = choice.cause->ranked;
  const std::string pod = subject != nullptr ? full_name(subject->pod->ref) : "the pods to go";
  switch (choice.skip) {
    case Skip::None:
    case Skip::TooEarly: return "it is too early to tell which pod is growing";
    case Skip::ReclaimDue: return "pods that are terminating will free enough";
    case Skip::Steady:
      return "no pod is growing, and the threshold was not given to barostat itself";
    case Skip::CauseOutOfReach:
      return describe_cause(choice.cause.value(), ranking, resource_of(shortage.signal));
    case Skip::TooLittleToReclaim: return describe_reclaimable(ranking, shortage);
    case Skip::FolderIsLarger:
      return "no pod is growing, and the one that would go holds less than a folder that no "
             "eviction frees";
    case Skip::ImageCleanUp: return "the kubelet's image clean-up gets a minute first";
    case Skip::Refused:
      return "a disruption budget shields " + pod + ", or a webhook or policy does";
    case Skip::Stuck:
      if (!choice.cause_pays)
        return "pods that would free enough are long overdue to terminate; look at the kubelet";
      return pod + " is the cause, and is long overdue to terminate; look at the kubelet";
    case Skip::BackOff: return "the owner of " + pod + " lost a pod a short while ago";
    case Skip::RateLimited:
      return fmt::format("{} pods were evicted within {}; {} is next", kMostEvictionsInWindow,
                         format_duration(kRateLimitWindow), pod);
    case Skip::TaintsNotPermitted:
      return "barostat cannot taint the node, so a replacement for " + pod +
             " could land here again; `barostat status` says why";
    case Skip::ReadOnly: return "the filesystem is read-only, which no eviction mends";
  }
  return "";
}

// Empty if there are none.
std::string describe_largest_folders(const Usage& usage, const Ranking& ranking,
                                     Resource resource) {
  std::multimap<Amount, std::string, std::greater<>> by_size;
  for (const auto& entry : usage) {
    const Reading<Use>& use = entry.second;
    if (!names_folder(entry.first) || !use) continue;
    const auto owner = std::find_if(ranking.begin(), ranking.end(), [&](const RankedPod& ranked) {
      const auto share = use->shares.find(ranked.pod->host_uid);
      return share != use->shares.end() && is_most_of(share->second, use->reclaimable);
    });
    by_size.emplace(use->reclaimable,
                    describe_folder(entry.first, owner == ranking.end() ? nullptr : owner->pod));
  }
  std::vector<std::string> largest;
  for (const auto& [size, folder] : by_size) {
    if (largest.size() == kFoldersShown) break;
    largest.push_back(fmt::format("{} in {}", format_amount(resource, size), folder));
  }
  return join(largest, ", ");
}

}  // namespace

std::string_view name_of(Method method) {
  switch (method) {
    case Method::Evict: return "evict";
    case Method::Kill: return "kill";
  }
  return "";
}

std::string unit_of(const std::string& service) { return service.substr(service.rfind('/') + 1); }

std::string consumer_name(const std::string& consumer, const Pod* pod) {
  if (pod != nullptr) return full_name(pod->ref);
  if (is_service(consumer)) return unit_of(consumer);
  if (consumer.starts_with(kDeletedPrefix)) return "(deleted, held by " + folder_of(consumer) + ")";
  if (names_folder(consumer)) return folder_of(consumer);
  return consumer == kRemainder ? "(the rest)" : "(UID " + consumer + ")";
}

std::string describe_folder(const std::string& consumer, const Pod* pod) {
  const std::string name = folder_of(consumer);
  if (pod != nullptr) return fmt::format("the volume {} of pod {}", name, full_name(pod->ref));
  if (consumer.starts_with(kDeletedPrefix)) return "the deleted data that " + name + " holds open";
  if (consumer.starts_with(kImagesPrefix)) return "the image store " + name;
  return (name.ends_with("/log/journal") ? "the journal " : "the folder ") + name;
}

std::string describe_target(const Action& action) {
  if (is_service(action.consumer)) return "the largest process of " + unit_of(action.consumer);
  return "pod " + full_name(action.pod.ref);
}

std::string describe_shortage(const Shortage& shortage) {
  const Resource resource = resource_of(shortage.signal);
  const std::string available = format_amount(resource, shortage.available);
  if (shortage.thrashing) return fmt::format("the node is thrashing with {} available", available);
  return fmt::format("{} is {}, {} short of the {} threshold of {}{}", name_of(shortage.signal),
                     available, format_amount(resource, shortfall_of(shortage)),
                     shortage.hard ? "hard" : "soft", format_amount(resource, shortage.threshold),
                     shortage.minimum_reclaim > Amount() ? " plus the minimum reclaim" : "");
}

std::string describe_emergency(Emergency emergency) {
  switch (emergency) {
    case Emergency::None: return "";
    case Emergency::AboutToRunOut: return "it would run out within a second";
    case Emergency::NearlyOut: return "too little is left to wait for an eviction";
    case Emergency::Thrashing: return "it has done so for " + format_duration(kThrashingEmergency);
  }
  return "";
}

std::string describe_choice(const Choice& choice, const Situation& situation) {
  const Ranking& ranking = situation.ranking;
  const Resource resource = resource_of(situation.shortage.signal);
  if (choice.skip != Skip::None) {
    const std::string why = describe_skip(choice, ranking, situation.shortage);
    const bool names_none = !choice.cause || choice.cause->consumer == kRemainder;
    const std::string largest = names_none && choice.skip != Skip::ReadOnly
                                    ? describe_largest_folders(situation.usage, ranking, resource)
                                    : "";
    return largest.empty() ? why : fmt::format("{} ({})", why, largest);
  }
  const auto& cause = choice.cause;
  if (choice.victims.empty()) return "its unit " + describe_growth(cause.value(), resource);
  const std::string standing = explain_standing(*choice.victims.front(), resource);
  if (choice.cause_pays && names_folder(cause->consumer)) {
    return fmt::format(
        "it is filling its volume {}, which {}. The data stays: the eviction only stops the fall",
        folder_of(cause->consumer), describe_growth(*cause, resource));
  }
  if (choice.cause_pays)
    return fmt::format("it {} ({})", describe_growth(*cause, resource), standing);
  std::string text =
      fmt::format("it is the first in the eviction order that is needed ({})", standing);
  if (!cause) return text;
  return fmt::format("{}; {}{}", text, describe_cause(*cause, ranking, resource),
                     choice.grants_reprieve ? ", but ranks higher" : "");
}

std::string describe_top(const Ranking& ranking, Resource resource) {
  std::vector<std::string> lines;
  for (const RankedPod& ranked : ranking) {
    if (lines.size() == kPodsShown) break;
    lines.push_back(fmt::format("{} ({}, priority {}, {})", full_name(ranked.pod->ref),
                                name_of(ranked.pod->qos), ranked.pod->priority,
                                explain_standing(ranked, resource)));
  }
  return join(lines, "; ");
}

}  // namespace barostat::policy
