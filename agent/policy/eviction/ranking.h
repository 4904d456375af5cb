// The order in which pods go when nobody is to blame, and who may not go at all.
#pragma once

#include <memory>
#include <vector>

#include "agent/model/owner.h"
#include "agent/model/signal.h"
#include "agent/policy/eviction/usage.h"
#include "agent/policy/settings.h"

namespace barostat::policy {

// Why a pod is never evicted.
enum class Protection { None, Static, Critical, Annotated, Namespace };

enum class Standing { Candidate, WithinRequest, Unmeasured, Protected };

struct RankedPod {
  const Pod* pod = nullptr;
  Standing standing = Standing::Unmeasured;
  Protection protection = Protection::None;  // with the operator's settings applied
  std::int64_t priority = 0;                 // likewise
  Amount request;
  std::optional<Amount> usage;  // the measure that the order goes by
  Amount reclaimable;           // zero when unmeasured
  Amount in_volumes;            // beside that, and not freed by an eviction
  std::string why_unmeasured;
  bool shielded = false;  // the order never takes it, but it answers for its own growth
  std::shared_ptr<const Pod> corrected;  // holds `pod`, if that only claimed to be static

  [[nodiscard]] bool is_in_the_order() const {
    return standing == Standing::Candidate && !shielded;
  }
};

using Ranking = std::vector<RankedPod>;

// First to go first, protected pods last, finished pods left out. Points into `pods`.
Ranking rank_pods(const std::vector<Pod>& pods, const Usage& usage, Resource resource,
                  const EvictionSettings& settings);

Protection protection_of(const Pod& pod, const EvictionSettings& settings);
// Whether its annotation protects it from others' growth and no more.
bool is_shielded(const Pod& pod, const EvictionSettings& settings);

// Why a pod stands where it does, in a few words.
std::string explain_standing(const RankedPod& ranked, Resource resource);

}  // namespace barostat::policy
