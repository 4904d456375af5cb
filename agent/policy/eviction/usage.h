#pragma once

#include <map>
#include <string>

#include "agent/base/reading.h"

namespace barostat::policy {

// `Rest` has what no other accounts for. `Leftover` is the shared memory of pods that have gone. No
// eviction frees the last four.
enum class Kind { Rest, Pod, Service, Leftover, Folder, Images, DeletedFiles };

struct ConsumerId {
  Kind kind = Kind::Rest;
  // A pod's UID on the host, a service's cgroup, a folder's path, or who holds the deleted files.
  std::string name;

  // A volume is a folder too, so that its history outlasts its pods.
  [[nodiscard]] bool is_folder() const { return kind >= Kind::Folder; }
  // It has no process, so it neither starts nor can be ended.
  [[nodiscard]] bool is_files() const { return kind >= Kind::Leftover; }
  [[nodiscard]] bool is_under_pods_limit() const {
    return kind == Kind::Pod || kind == Kind::Leftover;
  }
  auto operator<=>(const ConsumerId&) const = default;
};

inline ConsumerId leftover_id() { return {Kind::Leftover, "shared-memory"}; }

// How much of one resource a consumer has.
struct Use {
  Amount reclaimable;    // what ending it would free
  Amount by_kubelet;     // the kubelet's measure: working set, or processes; only for its order
  Amount outlives_kill;  // the part of `reclaimable` that stays when only its processes end
  Amount swapped;        // in zram, beside `reclaimable`; how much RAM that takes is not known
  Amount outside{};      // the part of `reclaimable` that the pods' limit does not hold
  Amount locked{};       // the part of `reclaimable` that is locked in memory
  bool partial = false;  // not all of it could be measured
  std::map<std::string, Amount> containers;  // their sizes, by cgroup name, without the sandbox
  std::optional<Amount> limit{};             // its own, of memory
  std::map<std::string, Amount> container_limits{};  // of those that have one
  std::string why_untouchable;                       // a service's; empty if it may be killed
  std::map<std::string, Amount> shares;  // a folder's, by pod; the empty UID is the host
  std::string writer;                    // the pod behind a folder's latest growth

  // What it answers for: a leak cannot hide in zram, and a return from there is no growth.
  [[nodiscard]] Amount size() const { return reclaimable + swapped; }
  // Whether the whole is no measure of each container, or of the way to its limit.
  [[nodiscard]] bool needs_container_history() const {
    return containers.size() > 1 ||
           (!container_limits.empty() && container_limits.begin()->second != limit);
  }
  // Shared memory stays, so there a kill is worth it only to stop the writer.
  [[nodiscard]] bool kill_frees_most() const { return outlives_kill * 2 <= reclaimable; }
};

using Usage = std::map<ConsumerId, Reading<Use>>;

}  // namespace barostat::policy
