#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/base/reading.h"

namespace barostat::policy {

constexpr bool is_most_of(Amount part, Amount whole) { return part * 2 > whole; }
constexpr bool is_at_least_half_of(Amount part, Amount whole) { return part * 2 >= whole; }

// How much of one resource a pod, a host service or a folder has.
struct Use {
  Amount reclaimable;    // what ending it would free
  Amount by_kubelet;     // the kubelet's measure: working set, or processes; only for its order
  Amount outlives_kill;  // the part of `reclaimable` that stays when only its processes end
  Amount swapped;        // in zram, beside `reclaimable`; how much RAM that takes is not known
  bool partial = false;  // not all of it could be measured
  std::map<std::string, Amount> containers;  // their sizes, by cgroup name, without the sandbox
  std::string why_untouchable;               // a service's; empty if it may be killed
  // A folder's, by UID: the pods' parts of it, and the pod behind its latest growth. The empty UID
  // is the host.
  std::map<std::string, Amount> shares;
  std::string writer;

  // What it answers for: a leak cannot hide in zram, and a return from there is no growth.
  [[nodiscard]] Amount size() const { return reclaimable + swapped; }
  // Shared memory stays, so there a kill is worth it only to stop the writer.
  [[nodiscard]] bool kill_frees_most() const { return !is_most_of(outlives_kill, reclaimable); }
};

// By consumer: a pod's UID on the host, whether or not the API lists it; a service's cgroup; or a
// folder's path after a prefix.
using Usage = std::map<std::string, Reading<Use>>;

inline bool is_service(const std::string& consumer) { return consumer.starts_with('/'); }

// No eviction frees these. A volume is a folder too, so that its history outlasts its pods.
inline const std::string kFolderPrefix = "folder:";
inline const std::string kImagesPrefix = "images:";
inline const std::string kDeletedPrefix = "deleted:";  // before the host's process that holds them

inline bool names_folder(const std::string& consumer) {
  return consumer.starts_with(kFolderPrefix) || consumer.starts_with(kImagesPrefix) ||
         consumer.starts_with(kDeletedPrefix);
}
inline std::string folder_of(const std::string& consumer) {
  return consumer.substr(consumer.find(':') + 1);
}

// The consumer that has what no other accounts for.
inline const std::string kRemainder;

}  // namespace barostat::policy
