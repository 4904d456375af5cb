// Finds whom the kernel's OOM killer has hit, and at whose limit. The node's counter says how many
// processes died, and the cgroups' counters say where. A cgroup may be removed before it is read:
// then the runtime's word in the pod's status counts, or else that only one container has vanished.
#pragma once

#include <array>
#include <vector>

#include "agent/model/pod.h"
#include "agent/policy/eviction/usage.h"
#include "agent/policy/verdict.h"

namespace barostat::policy {

// Whose limit was met: the victim's own, that of all pods, or the node's.
enum class OomScope { Limit, Pods, Node };
inline constexpr std::array kOomScopes{OomScope::Limit, OomScope::Pods, OomScope::Node};
std::string_view name_of(OomScope scope);

struct OomCounts {
  Amount processes;
  Amount groups;  // kills of all of a container's processes at once
  Amount limits_met;
};

struct CgroupOoms {
  OomCounts counts;  // with the cgroups below it
  std::optional<Amount> limit;
};

struct ConsumerOoms {
  CgroupOoms whole;
  std::map<std::string, CgroupOoms> containers;  // by the names of their cgroups
  std::uint64_t inode = 0;  // a service that restarts has a new cgroup of the same name
};

struct OomCensus {
  bool counts_limits = false;  // cgroup v2: it says whose limit was met, and remembers what is gone
  bool counts_strangers = false;  // the node is a container, and `all` has its host's kills too
  OomCounts all;
  Amount pods_limit_met;
  std::map<ConsumerId, ConsumerOoms> consumers;
};

struct OomKill {
  ConsumerId consumer;  // the rest, if the victim is not known
  std::optional<Pod> pod;
  std::string container;  // its cgroup's name or its ID; empty if not known
  std::optional<Amount> limit;
  OomScope scope = OomScope::Limit;
  std::int64_t count = 1;
  Instant at;
};

// What barostat's own readings say, for cgroup v1.
struct Scarcity {
  std::optional<OomScope> ran_out;  // within the last few seconds
  bool pods_bind = false;
};

// The limit that binds, if so little is left under it that the kernel may kill.
std::optional<OomScope> limit_that_ran_out(const SignalVerdict& memory);

class OomLedger {
 public:
  // The kills in `first` are not counted.
  explicit OomLedger(OomCensus first) : census_(std::move(first)) {}

  void note_containers(const Usage& usage, Instant now);
  void note_statuses(const std::vector<Pod>& pods, Instant now, WallTime wall);
  void count(OomCensus census, const std::vector<Pod>& pods, Scarcity scarcity, Instant now);
  // The kills whose victims are known by now, or will never be.
  std::vector<OomKill> take_kills(const std::vector<Pod>& pods, Instant now);

 private:
  struct SeenContainer {
    std::optional<Amount> limit;
    Instant at;
  };
  // A container that the runtime says was killed.
  struct Report {
    Pod pod;
    Instant at;
  };
  struct Pending {
    OomKill kill;
    Scarcity scarcity;
    bool scope_is_known = false;
  };

  OomCounts count_consumer(const ConsumerId& id, const ConsumerOoms& ooms, const Pending& common);
  [[nodiscard]] bool may_be_in(const OomKill& kill, const ConsumerId& pod) const;
  bool name_by_report(OomKill& kill) const;
  bool name_by_absence(OomKill& kill, const std::vector<Pod>& pods) const;
  OomKill settle(Pending pending, Instant now);

  OomCensus census_;
  Amount counted_early_;  // processes that a cgroup showed before the node's counter did
  std::map<ConsumerId, std::map<std::string, SeenContainer>> seen_;  // of pods that have a limit
  std::map<std::string, Report> reports_;                            // by the container's ID
  std::map<std::string, Instant> told_;  // by ID, cgroup's name, or else UID
  std::vector<Pending> pending_;
};

}  // namespace barostat::policy
