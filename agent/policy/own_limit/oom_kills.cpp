#include "agent/policy/own_limit/oom_kills.h"

#include <algorithm>
#include <utility>

namespace barostat::policy {
namespace {

// For the kubelet to report a container's end. It looks once a second.
constexpr Duration kPatienceWithStatus = 10s;
// A report may come before the node's counter is next read, and its time is in whole seconds.
constexpr Duration kReportLifetime = 20s;
// Longer than two measurements at rest lie apart.
constexpr Duration kSightingLifetime = 45s;
// More than the fastest leak takes between two samples, near the end.
constexpr Amount kLeftAtKill = amount_of(mebibytes(100));

OomCounts beyond(const OomCounts& more, const OomCounts& less) {
  const auto rise = [](Amount to, Amount from) { return std::max(to - from, Amount()); };
  return {rise(more.processes, less.processes), rise(more.groups, less.groups),
          rise(more.limits_met, less.limits_met)};
}

OomCounts sum_of(const OomCounts& a, const OomCounts& b) {
  return {a.processes + b.processes, a.groups + b.groups, a.limits_met + b.limits_met};
}

// Since Kubernetes 1.28, one kill on cgroup v2 takes all of a container's processes. The kernel
// counts each of them, and the first of them twice.
std::int64_t kills_in(const OomCounts& rise) {
  const Amount occasions = rise.groups > Amount() ? rise.groups : rise.limits_met;
  return (occasions > Amount() ? std::min(rise.processes, occasions) : rise.processes).count();
}

std::optional<Amount> lower_limit(std::optional<Amount> a, std::optional<Amount> b) {
  return a && b ? std::min(a, b) : a ? a : b;
}

std::optional<Pod> listed_pod(const ConsumerId& id, const std::vector<Pod>& pods) {
  const auto pod = std::ranges::find(pods, id.name, &Pod::host_uid);
  return id.kind == Kind::Pod && pod != pods.end() ? std::optional(*pod) : std::nullopt;
}

// On a node with room, only a limit of its own kills a process, if it can have one.
OomScope likeliest_scope(const OomKill& kill, const Scarcity& scarcity) {
  if (scarcity.ran_out) return *scarcity.ran_out;
  if (kill.limit || kill.consumer.kind == Kind::Rest) return OomScope::Limit;
  return kill.consumer.kind == Kind::Pod && scarcity.pods_bind ? OomScope::Pods : OomScope::Node;
}

bool has_part(const std::string& cgroup_name, const std::string& id) {
  return cgroup_name.find(id) != std::string::npos;
}

}  // namespace

std::string_view name_of(OomScope scope) {
  return scope == OomScope::Limit ? "limit" : scope == OomScope::Pods ? "pods" : "node";
}

std::optional<OomScope> limit_that_ran_out(const SignalVerdict& memory) {
  if (!memory.level || memory.level->available > std::min(kLeftAtKill, memory.level->capacity / 20))
    return std::nullopt;
  return memory.limits.pods_bind ? OomScope::Pods : OomScope::Node;
}

void OomLedger::note_containers(const Usage& usage, Instant now) {
  for (const auto& [id, use] : usage) {
    if (!use || (!use->limit && use->container_limits.empty())) continue;
    for (const auto& [name, size] : use->containers) {
      const auto own = use->container_limits.find(name);
      const bool has_own = own != use->container_limits.end();
      seen_[id][name] = {
          lower_limit(has_own ? std::optional(own->second) : std::nullopt, use->limit), now};
    }
  }
  std::erase_if(seen_, [&](auto& pod) { return !usage.contains(pod.first) && pod.second.empty(); });
  for (auto& [id, containers] : seen_) {
    std::erase_if(containers, [&](const auto& one) {
      return now - one.second.at > kSightingLifetime + kPatienceWithStatus;
    });
  }
}

void OomLedger::note_statuses(const std::vector<Pod>& pods, Instant now, WallTime wall) {
  for (const Pod& pod : pods) {
    for (const Container& container : pod.containers) {
      if (container.oom_killed_id.empty() || container.oom_killed_at < wall - kReportLifetime)
        continue;
      reports_.try_emplace(container.oom_killed_id, Report{pod, now});
    }
  }
}

// Returns what it accounts for.
OomCounts OomLedger::count_consumer(const ConsumerId& id, const ConsumerOoms& ooms,
                                    const Pending& common) {
  ConsumerOoms& before = census_.consumers[id];
  if (before.inode != ooms.inode) before = {};
  OomCounts rise = beyond(ooms.whole.counts, before.whole.counts);
  std::vector<Pending> named;
  OomCounts of_containers;
  for (const auto& [name, container] : ooms.containers) {
    const auto known = before.containers.find(name);
    const OomCounts own = beyond(
        container.counts, known == before.containers.end() ? OomCounts() : known->second.counts);
    if (own.processes == Amount()) continue;
    of_containers = sum_of(of_containers, own);
    OomKill& kill = named.emplace_back(common).kill;
    kill.container = name;
    kill.limit = lower_limit(container.limit, ooms.whole.limit);
    kill.count = kills_in(own);
  }
  // On cgroup v1 the whole has lost the counts of the containers that were removed.
  rise.processes = std::max(rise.processes, of_containers.processes);
  if (rise.processes == Amount()) return {};
  named.push_back(common);
  named.back().kill.limit = ooms.whole.limit;
  named.back().kill.count = INT64_MAX;
  // The last census came in the middle of a long kill of a whole container.
  const bool is_tail = before.whole.counts.groups > Amount() && rise.groups == Amount() &&
                       rise.limits_met == Amount();
  std::int64_t left = is_tail ? 0 : kills_in(rise);
  for (Pending& one : named) {
    left -= one.kill.count = std::min(one.kill.count, left);
    if (rise.limits_met > Amount()) one.kill.scope = OomScope::Limit;
    if (one.kill.count > 0) pending_.push_back(std::move(one));
  }
  return rise;
}

void OomLedger::count(OomCensus census, const std::vector<Pod>& pods, Scarcity scarcity,
                      Instant now) {
  const Amount pods_limit_met = std::max(census.pods_limit_met - census_.pods_limit_met, Amount());
  const OomScope outer = pods_limit_met > Amount() ? OomScope::Pods : OomScope::Node;
  const Pending common{{.scope = outer, .at = now}, scarcity, census.counts_limits};
  OomCounts explained{.processes = counted_early_};
  for (auto& [id, ooms] : census.consumers) {
    Pending of_consumer = common;
    of_consumer.kill.consumer = id;
    if (id.kind != Kind::Pod) of_consumer.kill.scope = OomScope::Node;
    const OomCounts rise = count_consumer(id, ooms, of_consumer);
    explained = sum_of(explained, rise);
    // A limit is met before its victim is chosen, so that count waits for the kill.
    if (rise.processes == Amount())
      ooms.whole.counts.limits_met = census_.consumers[id].whole.counts.limits_met;
  }
  const OomCounts all = beyond(census.all, census_.all);
  counted_early_ = beyond(explained, all).processes;
  const OomCounts rest = beyond(all, explained);
  if (rest.processes > Amount()) pending_.emplace_back(common).kill.count = kills_in(rest);
  for (Pending& one : pending_) {
    OomKill& kill = one.kill;
    if (!kill.pod) kill.pod = listed_pod(kill.consumer, pods);
    // That of a slice, or of a cgroup that is gone.
    const bool met_other_limit =
        kill.at == now && kill.consumer.kind != Kind::Pod && rest.limits_met > pods_limit_met;
    if (!met_other_limit || kill.scope == OomScope::Limit) continue;
    kill.scope = OomScope::Limit;
    kill.limit.reset();  // its own is not the one that was met
  }
  census_ = std::move(census);
}

// On cgroup v2, the counter of a pod that is still there would have shown the kill.
bool OomLedger::may_be_in(const OomKill& kill, const ConsumerId& pod) const {
  if (kill.consumer != ConsumerId()) return kill.consumer == pod;
  return !census_.counts_limits || !census_.consumers.contains(pod);
}

bool OomLedger::name_by_report(OomKill& kill) const {
  for (const auto& [id, report] : reports_) {
    const ConsumerId consumer{Kind::Pod, report.pod.host_uid};
    const auto is_it = [&id = id](const auto& told) { return has_part(told.first, id); };
    const bool was_told = told_.contains(consumer.name) || std::ranges::any_of(told_, is_it);
    if (was_told || !may_be_in(kill, consumer) || report.at < kill.at - kReportLifetime) continue;
    std::tie(kill.consumer, kill.pod, kill.container) = std::tie(consumer, report.pod, id);
    return true;
  }
  return false;
}

// One whose end the pod list has already told, and not as a kill, is no candidate.
bool OomLedger::name_by_absence(OomKill& kill, const std::vector<Pod>& pods) const {
  std::vector<OomKill> candidates;
  for (const auto& [id, containers] : seen_) {
    if (!may_be_in(kill, id)) continue;
    const auto present = census_.consumers.find(id);
    for (const auto& [name, seen] : containers) {
      const bool is_there =
          present != census_.consumers.end() && present->second.containers.contains(name);
      if (is_there || seen.at > kill.at || told_.contains(name)) continue;
      const auto pod = listed_pod(id, pods);
      if (!pod || pod->terminating) continue;
      const auto runs_in_it = [&name = name](const Container& one) {
        return !one.has_ended && has_part(name, one.id);
      };
      if (std::ranges::none_of(pod->containers, runs_in_it)) continue;
      candidates.push_back({id, pod, name, seen.limit, kill.scope, kill.count, kill.at});
    }
  }
  if (candidates.size() == 1) kill = candidates.front();
  return candidates.size() == 1;
}

OomKill OomLedger::settle(Pending pending, Instant now) {
  OomKill& kill = pending.kill;
  // Its report may yet come, with an ID that is not known here, and must name no other kill.
  if (kill.container.empty()) told_[kill.consumer.name] = now;
  if (kill.pod) {
    const Container* listed = find_container(kill.pod->containers, kill.container);
    if (listed && kill.container.empty()) kill.container = listed->id;
    // The cgroup's name finds its history.
    for (const auto& [name, seen] : seen_[kill.consumer]) {
      if (kill.container.empty() || !has_part(name, kill.container)) continue;
      kill.container = name;
      kill.limit = lower_limit(kill.limit, seen.limit);
    }
    for (const auto& limit :
         {listed ? listed->memory_limit : std::nullopt, kill.pod->memory_limit}) {
      if (limit && !kill.limit) kill.limit = amount_of(*limit);
    }
  }
  if (!kill.container.empty()) told_[kill.container] = now;
  if (!pending.scope_is_known) kill.scope = likeliest_scope(kill, pending.scarcity);
  return kill;
}

std::vector<OomKill> OomLedger::take_kills(const std::vector<Pod>& pods, Instant now) {
  std::erase_if(reports_,
                [&](const auto& one) { return now - one.second.at > 2 * kReportLifetime; });
  std::erase_if(told_, [&](const auto& one) { return now - one.second > 2 * kSightingLifetime; });
  std::vector<OomKill> kills;
  // Those that the counters have named go first, so that their reports name no other.
  std::stable_partition(pending_.begin(), pending_.end(),
                        [](const Pending& one) { return !one.kill.container.empty(); });
  for (Pending& pending : pending_) {
    while (pending.kill.count > 0) {
      Pending one = pending;
      OomKill& kill = one.kill;
      const bool is_overdue = now - kill.at >= kPatienceWithStatus;
      const bool is_named = !kill.container.empty() || kill.consumer.kind == Kind::Service;
      // A container ends only once.
      if (!is_named &&
          (name_by_report(kill) || ((kill.pod || is_overdue) && name_by_absence(kill, pods)))) {
        kill.count = 1;
      } else if (!is_named && !is_overdue && !(kill.pod && kill.pod->containers.size() == 1)) {
        break;
      }
      pending.kill.count -= kill.count;
      if (kill.consumer != ConsumerId() || !census_.counts_strangers)
        kills.push_back(settle(std::move(one), now));
    }
  }
  std::erase_if(pending_, [](const Pending& one) { return one.kill.count == 0; });
  return kills;
}

}  // namespace barostat::policy
