#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/reading.h"
#include "agent/model/pod.h"
#include "agent/model/signal.h"
#include "agent/policy/settings.h"

namespace barostat::policy {

// How much of one resource a pod has.
struct PodUse {
  Amount held;           // what evicting it would free
  Amount by_kubelet;     // the kubelet's measure: working set, or processes
  Amount outlives_kill;  // the part of `held` that stays when only its processes end
  bool partial = false;  // not all of it could be measured
};

// Every pod that is on the host, by its UID there, whether or not the API lists it.
using Usage = std::map<std::string, Reading<PodUse>>;

enum class Standing { Candidate, WithinRequest, Unmeasured, Protected };

struct RankedPod {
  const Pod* pod = nullptr;
  Standing standing = Standing::Unmeasured;
  Amount request;
  std::optional<Amount> usage;  // the measure that the order goes by
  PodUse use;                   // zero when unmeasured
  std::string why_unmeasured;
};

using Ranking = std::vector<RankedPod>;

// First to go first, protected pods last, finished pods left out. Points into `pods`.
Ranking rank_pods(const std::vector<Pod>& pods, const Usage& usage, Resource resource,
                  const EvictionSettings& settings);

// Why a pod stands where it does, in a few words.
std::string explain_standing(const RankedPod& ranked, Resource resource);

}  // namespace barostat::policy
