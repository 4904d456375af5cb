#include "agent/daemon/own_limit/oom_watcher.h"

#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include "agent/base/clock.h"
#include "agent/sampling/own_limits.h"

namespace barostat::daemon {
namespace {

// The kernel kills a container's processes one by one, and writes a line to the console for each.
constexpr Duration kSettlingTime = 200ms;
constexpr Duration kLongestSettling = 2s;
// From the last reading before a kill to its count.
constexpr Duration kScarcityLifetime = 3s;

}  // namespace

OomWatcher::OomWatcher(const Services& services, policy::Round& round, const PodCache& cache,
                       IncidentRecorder& incidents)
    : round_(round),
      cache_(cache),
      incidents_(services, incidents),
      settling_(services.loop, services.wake) {
  auto& family = prometheus::BuildCounter()
                     .Name("barostat_oom_kills_total")
                     .Help("Kills by the kernel's OOM killer, by whose limit was met.")
                     .Register(services.registry);
  for (const policy::OomScope scope : policy::kOomScopes) {
    totals_[scope] = &family.Add({{"scope", std::string(name_of(scope))}});
  }
}

void OomWatcher::step(const probes::HostLayout& host, std::optional<Amount> processes_killed,
                      Mode mode) {
  if (!processes_killed) return;
  if (!ledger_) {
    ledger_.emplace(sampling::take_oom_census(host, *processes_killed));
    counted_ = latest_ = *processes_killed;
  }
  const Instant now = round_.now();
  note_scarcity();
  if (*processes_killed != counted_ && has_settled(*processes_killed)) {
    policy::Scarcity scarcity{
        .pods_bind = round_.pressure().signals[Signal::MemoryAvailable].limits.pods_bind};
    if (ran_out_ && ran_out_->second > uncounted_since_.value_or(now) - kScarcityLifetime)
      scarcity.ran_out = ran_out_->first;
    ledger_->count(sampling::take_oom_census(host, *processes_killed), cache_.pods(), scarcity,
                   now);
    counted_ = *processes_killed;
    uncounted_since_.reset();
  }
  for (const policy::OomKill& kill : ledger_->take_kills(cache_.pods(), now)) tell(kill, mode);
  incidents_.step(now);
}

void OomWatcher::note_scarcity() {
  const policy::SignalVerdict& memory = round_.pressure().signals[Signal::MemoryAvailable];
  if (const auto scope = policy::limit_that_ran_out(memory)) ran_out_ = {*scope, round_.now()};
}

bool OomWatcher::has_settled(Amount processes_killed) {
  const Instant now = round_.now();
  if (std::exchange(latest_, processes_killed) != processes_killed) moved_at_ = now;
  if (!uncounted_since_) uncounted_since_ = now;
  const Instant due = std::min(moved_at_ + kSettlingTime, *uncounted_since_ + kLongestSettling);
  if (now < due) settling_.set(due);
  return now >= due;
}

void OomWatcher::tell(const policy::OomKill& kill, Mode mode) {
  policy::History& history = round_.histories()[Signal::MemoryAvailable];
  totals_.at(kill.scope)->Increment(static_cast<double>(kill.count));
  kills_[kill.consumer] += kill.count;
  incidents_.add(kill, curve_before(kill, history), mode);
  if (kill.scope == policy::OomScope::Limit)
    record_oom_kill(history, kill.consumer, kill.container, kill.at);
}

void OomWatcher::measured(const policy::Usage& usage) {
  if (ledger_) ledger_->note_containers(usage, round_.now());
  // A service's cgroup is away between two of its runs.
  const auto& tracks = round_.histories()[Signal::MemoryAvailable].tracks;
  std::erase_if(kills_, [&](const auto& entry) { return !tracks.contains(entry.first); });
}

void OomWatcher::pods_changed() {
  if (ledger_) ledger_->note_statuses(cache_.pods(), monotonic_now(), wall_now());
}

std::optional<std::int64_t> OomWatcher::kills_of(const policy::ConsumerId& id) const {
  if (!ledger_ || (id.kind != policy::Kind::Pod && id.kind != policy::Kind::Service))
    return std::nullopt;
  return kills_.contains(id) ? kills_.at(id) : 0;
}

}  // namespace barostat::daemon
