#include "agent/daemon/eviction/killer.h"

#include "agent/policy/eviction/evictor.h"
#include "probes/features.h"

namespace barostat::daemon {
namespace {

// A pod leaks until the policy kills it.
policy::Action imagined_kill() {
  constexpr Amount kThreshold = amount_of(mebibytes(100));
  const std::vector<Pod> pods{{.ref = {"", "a", "a"}, .host_uid = "a"},
                              {.ref = {"", "b", "b"}, .host_uid = "b"}};
  policy::Evictor evictor({});
  policy::Pressure pressure;
  policy::SignalVerdict& memory = pressure.signals[Signal::MemoryAvailable];
  Instant now;
  policy::Decision decision;
  for (const Amount available : {kThreshold, kThreshold / 4}) {
    now += 1s;
    const bool low = available < kThreshold;
    memory = {.level = Level{available, kThreshold * 10},
              .hard = policy::ThresholdVerdict{.value = kThreshold, .met = low, .firing = low},
              .taken_at = now};
    evictor.update(pressure, {}, now);
    const policy::Usage usage{{"a", policy::PodUse{.held = kThreshold * 2 - available}},
                              {"b", policy::PodUse()}};
    decision = evictor.decide(Signal::MemoryAvailable, pods, usage, now);
  }
  evictor.killed(decision.action.value(), now);
  return decision.action.value();
}

}  // namespace

Killer::Killer(const config::Settings& settings)
    : host_(settings.host),
      able_(settings.local_dir.empty() && probes::is_live_root(host_.root)),
      memory_(host_.root),
      pids_(host_.root) {}

Result<KillOutcome> Killer::kill(const policy::Action& action, const PodCgroups& cgroups) {
  const auto cgroup = cgroups.find(action.pod.host_uid);
  if (!able_ || cgroup == cgroups.end()) return Error{"it has no cgroup on the live host"};
  const bool for_pids = action.shortage.signal == Signal::PidAvailable;
  const auto level = for_pids ? pids_.read_available() : memory_.read_available();
  if (!level || level->available >= policy::kill_called_off_at(action.shortage)) {
    return KillOutcome::CalledOff;
  }
  const auto killed = probes::kill_pod_cgroup(host_, cgroup->second);
  if (!killed) return killed.error();
  return KillOutcome::Killed;
}

policy::Action Killer::rehearse() {
  PodCgroups one = probes::find_pod_cgroups(host_);
  if (!one.empty()) one.erase(std::next(one.begin()), one.end());
  measure_cgroup_usage(one, Resource::Memory);
  measure_cgroup_usage(one, Resource::Pids);

  policy::Action action = imagined_kill();
  policy::Action never_called_off = action;
  never_called_off.shortage.threshold = Amount(INT64_MAX);
  std::ignore = kill(never_called_off, {{action.pod.host_uid, probes::PodCgroup{}}});
  return action;
}

}  // namespace barostat::daemon
