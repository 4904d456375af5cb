#include "agent/daemon/own_limit/limit_watcher.h"

#include <fmt/core.h>
#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include "agent/base/text.h"
#include "agent/policy/own_limit/words.h"
#include "agent/sampling/own_limits.h"

namespace barostat::daemon {
namespace {

// Near the node's threshold, samples and measurements come far more often than this.
constexpr Duration kShortestLimitPeriod = 900ms;
// The node's share is a mean over its busy CPUs, so one pod's is that much larger.
constexpr double kLeastNodeStallShare = 0.001;

// Of all that bears on its limits. None if it has none.
std::optional<std::size_t> fingerprint_of(const Pod& pod,
                                          const policy::EvictionSettings& settings) {
  bool has_limit = pod.memory_limit.has_value();
  std::string text = fmt::format("{} {}", pod.memory_limit.value_or(Bytes()).count(),
                                 eviction_share_of(pod, settings).value_or(0));
  for (const Container& container : pod.containers) {
    has_limit |= container.memory_limit.has_value();
    text += fmt::format(" {} {} {}", container.id, container.has_ended,
                        container.memory_limit.value_or(Bytes()).count());
  }
  return has_limit ? std::optional(std::hash<std::string>()(text)) : std::nullopt;
}

}  // namespace

LimitWatcher::LimitWatcher(const Services& services, policy::Round& round, const PodCache& cache)
    : services_(services),
      round_(round),
      cache_(cache),
      pods_at_limit_(services.registry, "barostat_pods_at_limit",
                     "Pods that are leaking toward their own memory limits, or thrashing at them."),
      warnings_(prometheus::BuildCounter()
                    .Name("barostat_limit_warnings_total")
                    .Help("Leaks toward a pod's own memory limit that were warned of.")
                    .Register(services.registry)
                    .Add({})) {}

void LimitWatcher::find_changed_pods(std::vector<policy::ConsumerId>& movers) {
  std::map<std::string, std::size_t> fingerprints;
  for (const Pod& pod : cache_.pods()) {
    const auto fingerprint = fingerprint_of(pod, round_.eviction_settings);
    if (fingerprint) fingerprints[pod.host_uid] = *fingerprint;
    const auto known = fingerprints_.find(pod.host_uid);
    if (known == fingerprints_.end() ? !fingerprint : known->second == fingerprint) continue;
    // No verdict on it stands until then.
    const auto own = outlook_.nearest.find(
        movers.emplace_back(policy::ConsumerId{policy::Kind::Pod, pod.host_uid}));
    if (own != outlook_.nearest.end()) own->second.due_at_share.reset();
  }
  fingerprints_ = std::move(fingerprints);
}

std::vector<policy::ConsumerId> LimitWatcher::take_movers(const probes::HostLayout& host) {
  const Instant now = round_.now();
  std::vector<policy::ConsumerId> movers;
  if (now < next_peek_at_) return movers;
  next_peek_at_ = now + kShortestLimitPeriod;
  if (std::exchange(pods_have_changed_, false)) find_changed_pods(movers);
  for (Watch& watch : watches_) {
    if (now < watch.due_at) continue;
    watch.due_at = now + watch.peek.period;
    const auto use = sampling::peek_at_memory(host, watch.cgroup, watch.peek.container);
    if (use > watch.peek.level || use.value_or(Amount()) < watch.peek.floor)
      movers.push_back(watch.peek.consumer);
  }
  if (!movers.empty()) next_look_at_ = {};
  return movers;
}

void LimitWatcher::measured(const sampling::Cgroups& cgroups, const policy::Usage& usage) {
  const Instant now = round_.now();
  if (now < next_look_at_) return;
  next_look_at_ = now + kShortestLimitPeriod;
  outlook_ = policy::look_at_limits(round_.histories()[Signal::MemoryAvailable], cache_.pods(),
                                    usage, round_.eviction_settings);
  publish_counts();
  watches_.clear();
  for (policy::Peek& peek : std::exchange(outlook_.peeks, {})) {
    const Instant due_at = now + peek.period;
    const probes::PodCgroup& cgroup = cgroups.at(peek.consumer);
    watches_.push_back({std::move(peek), cgroup, due_at});
  }
  for (const auto& [id, own] : outlook_.nearest) {
    if (!own.is_news) continue;
    const Pod& pod = *std::ranges::find(cache_.pods(), id.name, &Pod::host_uid);
    warn(pod, "NearingLimit", describe_nearing(pod, own),
         {{"OUTCOME", "nearing-limit"},
          {"GROWTH_PER_HOUR", std::to_string(own.per_hour.count())},
          {"SECONDS_LEFT", std::to_string(own.time_left.value_or(Duration()) / 1s)}});
    warnings_.Increment();
  }
}

void LimitWatcher::look_for_thrashing(const probes::HostLayout& host,
                                      const sampling::HostSample& sample) {
  const Instant now = round_.now();
  const Duration since = now - thrashing_.read_at;
  if (since < policy::kThrashingPeriod) return;
  const Duration before =
      std::exchange(node_stalled_, sample.stall ? sample.stall->some_total : Duration());
  const bool stalls = node_stalled_ - before > since * kLeastNodeStallShare;
  auto of_pods = stalls ? sampling::read_pod_stalls(host, stall_totals_)
                        : std::map<std::string, policy::PodStall>();
  thrashing_ = follow_thrashing(std::move(thrashing_), std::move(of_pods), now);

  std::erase_if(thrashed_at_,
                [&](const auto& entry) { return now - entry.second > policy::kWarningLifetime; });
  thrashing_pods_ = 0;
  for (const auto& [uid, state] : thrashing_.pods) {
    const auto pod = std::ranges::find(cache_.pods(), uid, &Pod::host_uid);
    if (!state.is_proven() || pod == cache_.pods().end()) continue;
    ++thrashing_pods_;
    if (!thrashed_at_.insert_or_assign(owner_key_of(*pod), now).second) continue;
    warn(*pod, "Thrashing", describe_thrashing(*pod, state), {{"OUTCOME", "thrashing"}});
  }
  publish_counts();
}

void LimitWatcher::publish_counts() {
  const auto nearing =
      std::ranges::count_if(outlook_.nearest, [](const auto& one) { return one.second.leaks; });
  pods_at_limit_.replace({{{{"state", "nearing"}}, static_cast<double>(nearing)},
                          {{{"state", "thrashing"}}, static_cast<double>(thrashing_pods_)}});
}

bool LimitWatcher::thrashes(const policy::ConsumerId& id) const {
  const auto found = thrashing_.pods.find(id.name);
  return found != thrashing_.pods.end() && found->second.is_proven();
}

Json LimitWatcher::warnings(const policy::LimitOutlook& outlook) const {
  Json list = Json::array();
  for (const Pod& pod : cache_.pods()) {
    const policy::ConsumerId id{policy::Kind::Pod, pod.host_uid};
    const auto own = outlook.nearest.find(id);
    if (own != outlook.nearest.end() && own->second.leaks)
      list.push_back(describe_nearing(pod, own->second));
    if (thrashes(id)) list.push_back(describe_thrashing(pod, thrashing_.pods.at(id.name)));
  }
  return list;
}

Warned LimitWatcher::warned() const {
  Warned warned;
  for (const Pod& pod : cache_.pods()) {
    const policy::ConsumerId id{policy::Kind::Pod, pod.host_uid};
    const auto own = outlook_.nearest.find(id);
    if (own != outlook_.nearest.end() && own->second.leaks)
      warned.emplace(full_workload_name(pod), "own-limit");
    if (thrashes(id)) warned.emplace(full_workload_name(pod), "thrashing");
  }
  return warned;
}

void LimitWatcher::warn(const Pod& pod, const char* reason, const std::string& message,
                        LogFields fields) {
  fields.emplace_back("POD", full_name(pod.ref));
  log(Severity::Warning, message, fields);
  services_.record_event({.pod = pod.ref,
                          .warning = true,
                          .reason = reason,
                          .message = printable(message),
                          .owner = owner_of(pod)});
}

}  // namespace barostat::daemon
