#include "agent/policy/eviction/explanation.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"

namespace barostat::policy {
namespace {

constexpr std::size_t kPodsShown = 5;
constexpr std::size_t kFoldersShown = 3;
constexpr const char* kDataStays = ". The data stays: the eviction only stops the fall";

std::string describe_growth(const Suspect& cause, Resource resource) {
  const Growth& growth = cause.growth;
  const bool from_start = cause.is_new || growth.size == Amount();
  std::string text = fmt::format(
      "grew by {}", format_amount(resource, from_start ? growth.rise : cause.use - growth.usual));
  if (cause.id.is_folder() || cause.id.kind == Kind::Rest) return text;
  if (from_start) return text + " since it started";
  return text + " beyond its usual " + format_amount(resource, growth.usual);
}

std::string describe_cause(const Suspect& cause, const Situation& situation) {
  const Resource resource = situation.measured.resource;
  const bool is_protected = cause.ranked && cause.ranked->standing == Standing::Protected;
  const bool is_pod = cause.id.kind == Kind::Pod;
  if (cause.id.kind == Kind::Rest) {
    for (const RankedPod& one : situation.measured.ranking) {
      if (!one.usage || !situation.use_of({Kind::Pod, one.pod->host_uid}).partial) continue;
      return fmt::format(
          "the growth is outside pods, or in {}, which has too many files to measure",
          full_name(one.pod->ref));
    }
    if (!has_last_resort(resource)) return "the growth is outside pods";
    return "the growth is outside pods, and no cgroup accounts for its " +
           format_amount(resource, cause.use - cause.growth.usual);
  }
  if (cause.id.kind == Kind::Leftover) {
    return fmt::format("{} take {}, and only deleting them frees that",
                       describe_consumer(cause.id, nullptr), format_amount(resource, cause.use));
  }
  std::string text = fmt::format(
      "the growth is {}in {}{}, which {}", is_pod || cause.ranked ? "" : "outside pods, ",
      is_pod && is_protected ? "the protected " : "", describe_consumer(cause.id, cause.pod()),
      describe_growth(cause, resource));
  const std::string& spared = situation.use_of(cause.id).why_untouchable;
  if (!spared.empty()) return text + " and is never killed: " + spared;
  const auto blame = situation.history.blamed.find(cause.owner);
  if (situation.shortage.ahead && blame != situation.history.blamed.end() &&
      blame->second.writer_returns) {
    return text +
           ". The taint stays until there is room, or the writer's replacement would fill the "
           "rest";
  }
  if (has_last_resort(resource) || !cause.ranked || cause.is_within_request()) return text;
  if (is_protected) return is_pod ? text : text + ". That pod is protected";
  return text + ". That pod goes only if it is seen to go on filling the disk";
}

std::string describe_reclaimable(const Ranking& ranking, const Shortage& shortage) {
  Amount by_all;
  Amount by_candidates;
  bool is_any_measured = false;
  for (const RankedPod& ranked : ranking) {
    is_any_measured |= ranked.usage.has_value();
    by_all += ranked.reclaimable;
    if (ranked.is_in_the_order()) by_candidates += ranked.reclaimable;
  }
  if (ranking.empty()) return "no pod is known on this node";
  if (!is_any_measured) return "no pod's use can be measured; `barostat rank` says why";
  if (by_all < shortfall_of(shortage)) {
    return fmt::format("all pods together hold {}: the rest is held outside pods",
                       format_amount(resource_of(shortage.signal), by_all));
  }
  return fmt::format(
      "the pods that may be evicted hold {}, which is not enough; the others are protected, within "
      "their requests or going already",
      format_amount(resource_of(shortage.signal), by_candidates));
}

std::string describe_skip(const Choice& choice, const Situation& situation) {
  const std::string pod =
      choice.victims.empty() ? "the pods to go" : full_name(choice.victims.front()->pod->ref);
  std::string cause = choice.cause ? describe_cause(*choice.cause, situation)
                                   : "nothing has grown enough to be the cause";
  switch (choice.skip) {
    case Skip::None:
    case Skip::Dip: return "it may be only a dip";
    case Skip::Burst: return "a burst is given a minute, and " + cause;
    case Skip::NoCause:
      return has_last_resort(situation.measured.resource)
                 ? cause + ", and the threshold was not given to barostat itself"
                 : cause;
    case Skip::CauseOutOfReach: return cause;
    case Skip::WithinRequest: return cause + " but is within its request";
    case Skip::TooLittleToReclaim:
      return describe_reclaimable(situation.measured.ranking, situation.shortage);
    case Skip::ReclaimDue:
      return situation.limiter.migrations.empty()
                 ? "pods that are terminating will free enough"
                 : "pods that are migrating or terminating will free enough";
    case Skip::Stuck: return pod + " should have terminated long ago; look at the kubelet";
    case Skip::Refused:
      return "a disruption budget shields " + pod + ", or a webhook or policy does";
    case Skip::BackOff: return "the workload of " + pod + " lost a pod a short while ago";
    case Skip::RateLimited:
      return fmt::format("{} pods were evicted within {}; {} is next", kMostEvictionsInWindow,
                         format_duration(kRateLimitWindow), pod);
    case Skip::TaintsNotPermitted:
      return "barostat cannot taint the node, so a replacement for " + pod +
             " could land here again; `barostat status` says why";
    case Skip::Fault:
      return fmt::format("the filesystem {}, which no eviction mends",
                         describe_fault(situation.shortage.fault));
  }
  return "";
}

// In brackets; empty if there are none.
std::string describe_largest_folders(const Situation& situation) {
  std::multimap<Amount, const Suspect*, std::greater<>> by_size;
  for (const Suspect& one : situation.suspects) {
    if (one.id.is_folder()) by_size.emplace(one.use, &one);
  }
  std::vector<std::string> largest;
  for (const auto& [size, one] : by_size) {
    if (largest.size() == kFoldersShown) break;
    largest.push_back(format_amount(situation.measured.resource, size) + " in " +
                      describe_consumer(one->id, one->pod()));
  }
  return largest.empty() ? "" : " (" + join(largest, ", ") + ")";
}

}  // namespace

std::string consumer_name(const ConsumerId& id, const Pod* pod) {
  if (pod != nullptr) return full_name(pod->ref);
  if (id.kind == Kind::Service) return id.name.substr(id.name.rfind('/') + 1);
  if (id.kind == Kind::DeletedFiles) return "(deleted, held by " + id.name + ")";
  if (id.kind == Kind::Leftover) return "(left by ended pods)";
  if (id.is_folder()) return id.name;
  return id.kind == Kind::Rest ? "(the rest)" : "(UID " + id.name + ")";
}

std::string describe_consumer(const ConsumerId& id, const Pod* pod) {
  if (pod != nullptr) {
    return (id.is_folder() ? "the volume " + id.name + " of pod " : "pod ") + full_name(pod->ref);
  }
  switch (id.kind) {
    case Kind::Rest: return "the use outside all pods, services and measured folders";
    case Kind::Pod: return "a pod that the API has not listed, with the UID " + id.name;
    case Kind::Service: return consumer_name(id);
    case Kind::Leftover: return "the files that ended pods have left in /dev/shm or another tmpfs";
    case Kind::Images: return "the image store " + id.name;
    case Kind::DeletedFiles: return "the deleted data that " + id.name + " holds open";
    case Kind::Folder: break;
  }
  return (id.name.ends_with("/log/journal") ? "the journal " : "the folder ") + id.name;
}

std::string describe_shortage(const Shortage& shortage) {
  const Resource resource = resource_of(shortage.signal);
  const std::string available = format_amount(resource, shortage.available);
  if (shortage.thrashing) return fmt::format("the node is thrashing with {} available", available);
  if (shortage.ahead) {
    return fmt::format("{} is {}, only {} above the hard threshold of {}", name_of(shortage.signal),
                       available, format_amount(resource, shortage.available - shortage.threshold),
                       format_amount(resource, shortage.threshold));
  }
  return fmt::format("{}, {} short of the {} threshold of {}{}",
                     describe_available(shortage.signal, shortage.available, shortage.limits),
                     format_amount(resource, shortfall_of(shortage)),
                     shortage.hard ? "hard" : "soft", format_amount(resource, shortage.threshold),
                     shortage.minimum_reclaim > Amount() ? " plus the minimum reclaim" : "");
}

std::string describe_choice(const Choice& choice, const Situation& situation) {
  const Resource resource = situation.measured.resource;
  const Suspect* cause = choice.cause;
  if (choice.skip != Skip::None) {
    const bool names_none = (!cause || cause->id.kind == Kind::Rest) && choice.skip != Skip::Fault;
    return describe_skip(choice, situation) +
           (names_none ? describe_largest_folders(situation) : "");
  }
  if (choice.victims.empty()) return "its unit " + describe_growth(*cause, resource);
  const std::string standing = explain_standing(*choice.victims.front(), resource);
  if (!choice.cause_pays) {
    return fmt::format("it is the first in the eviction order that is needed ({}){}{}", standing,
                       cause ? "; " + describe_cause(*cause, situation) : "",
                       choice.makes_room ? ", but ranks higher" : "");
  }
  if (cause->id.is_folder()) {
    return fmt::format("it is filling its volume {}, which {}{}", cause->id.name,
                       describe_growth(*cause, resource), kDataStays);
  }
  const char* kind = cause->leaks()          ? ", and leaks"
                     : cause->growth.goes_on ? ", and still grows"
                                             : "";
  return fmt::format("it {}{} ({})", describe_growth(*cause, resource), kind, standing);
}

std::string describe_to_tenant(const Choice& choice, const Situation& situation) {
  const Suspect* cause = choice.cause;
  if (cause == nullptr) return describe_choice(choice, situation);
  if (cause->id.is_folder()) {
    return "it is filling a volume, which " + describe_growth(*cause, situation.measured.resource) +
           kDataStays;
  }
  const std::string& own = choice.victims.front()->pod->ref.namespace_name;
  if (cause->pod() && cause->pod()->ref.namespace_name == own)
    return describe_choice(choice, situation);
  return describe_choice({.victims = choice.victims}, situation) +
         "; the growth is outside this namespace";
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
