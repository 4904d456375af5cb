#include "agent/daemon/eviction/killer.h"

#include <fmt/core.h>

#include "agent/base/text.h"
#include "agent/daemon/eviction/decision_log.h"
#include "agent/killing/targets.h"
#include "agent/policy/eviction/explanation.h"
#include "agent/policy/round.h"
#include "probes/features.h"
#include "probes/pods_limit.h"

namespace barostat::daemon {
namespace {

// A pod leaks until the policy kills it.
policy::Action imagined_kill() {
  constexpr Amount kThreshold = amount_of(mebibytes(100));
  const std::vector<Pod> pods{{.ref = {"", "a", "a"}, .host_uid = "a"},
                              {.ref = {"", "b", "b"}, .host_uid = "b"}};
  policy::Round round;
  Readings readings;
  Instant now;
  policy::Decision decision;
  for (const Amount available : {kThreshold, kThreshold / 4}) {
    now += 1s;
    readings.signals[Signal::MemoryAvailable] = {Level{available, kThreshold * 10}, now};
    round.read({readings, now});
    const policy::Usage usage{
        {{policy::Kind::Pod, "a"}, policy::Use{.reclaimable = kThreshold * 2 - available}},
        {{policy::Kind::Pod, "b"}, policy::Use()}};
    decision = round.decide(Signal::MemoryAvailable, pods, usage);
  }
  round.killed(decision.action.value(), true);
  return decision.action.value();
}

}  // namespace

Killer::Killer(const config::Settings& settings)
    : host_(settings.host),
      able_(is_real_cluster(settings.client) && probes::is_live_root(host_.root)),
      memory_(host_.root),
      pids_(host_.root) {}

std::string Killer::why_call_off(const policy::Shortage& shortage) {
  const Amount enough =
      shortage.threshold * (shortage.thrashing ? policy::kThresholdsOfThrashing : 1);
  const bool of_pids = shortage.signal == Signal::PidAvailable;
  Reading<Level> level;
  if (shortage.limits.pods_bind) {
    probes::PodsLimitProbe pods;
    const Amount capacity = shortage.limits.node.capacity;
    level = of_pids ? pods.read_pids(host_, capacity) : pods.read_memory(host_, capacity);
  } else {
    level = of_pids ? pids_.read_available() : memory_.read_available(enough);
  }
  if (!level) return "the signal cannot be read: " + level.why();
  if (level->available < enough) return "";
  return fmt::format("{} is back at {}{}", name_of(shortage.signal),
                     format_amount(resource_of(shortage.signal), level->available),
                     describe_binding(resource_of(shortage.signal), shortage.limits));
}

Result<KillOutcome> Killer::kill(const policy::Action& action, const sampling::Cgroups& cgroups) {
  const auto found = cgroups.find(action.consumer);
  if (!able_ || found == cgroups.end()) return Error{"it has no cgroup on the live host"};
  const probes::PodCgroup& cgroup = found->second;
  KillOutcome outcome{describe_target(action), why_call_off(action.shortage)};
  if (!outcome.why_called_off.empty()) return outcome;

  Result<Done> killed = Done{};
  if (action.consumer.kind == policy::Kind::Service) {
    const bool by_threads = action.shortage.signal == Signal::PidAvailable;
    if (const auto process = killing::kill_largest_process(host_, cgroup, by_threads)) {
      outcome.target = fmt::format("process {} (PID {}) of {}", in_quotes(process->name),
                                   process->pid, policy::consumer_name(action.consumer));
    } else {
      killed = process.error();
    }
  } else if (!action.container.empty()) {
    killed = killing::kill_container_cgroup(host_, cgroup, action.container);
  } else if (probes::find_container_cgroups(host_, cgroup).empty()) {
    killed = killing::kill_pod_cgroup(host_, cgroup);
  } else {
    outcome.why_called_off = "its containers have changed since they were measured";
  }
  if (killed) return outcome;
  const int code = killed.error().system_code;
  if (code != ENOENT && code != ESRCH) return killed.error();
  outcome.why_called_off = "it has ended by itself";
  return outcome;
}

policy::Action Killer::rehearse() {
  policy::Action action = imagined_kill();
  policy::Action never_called_off = action;
  never_called_off.shortage.threshold = Amount(INT64_MAX);
  std::ignore = kill(never_called_off, {{action.consumer, probes::PodCgroup{}}});
  return action;
}

}  // namespace barostat::daemon
