#include "agent/daemon/eviction/eviction_manager.h"

#include "agent/base/clock.h"
#include "agent/daemon/eviction/decision_log.h"
#include "agent/daemon/eviction/disk_walker.h"
#include "agent/daemon/eviction/eviction_metrics.h"
#include "agent/daemon/eviction/killer.h"
#include "agent/daemon/eviction/pod_cache.h"
#include "agent/policy/eviction/evictor.h"

namespace barostat::daemon {
namespace {

// After a kill fails, the Eviction API gets its turn.
constexpr Duration kKillRetry = 2s;

constexpr std::array kDiskSignals{Signal::NodefsAvailable, Signal::ImagefsAvailable,
                                  Signal::NodefsInodesFree, Signal::ImagefsInodesFree};

EvictionFailure eviction_failure_of(client::Failure failure) {
  using client::Failure;
  switch (failure) {
    case Failure::DisruptionBudget: return EvictionFailure::DisruptionBudget;
    case Failure::NotFound:
    case Failure::Conflict:  // most often, another pod has taken the name
      return EvictionFailure::PodGone;
    case Failure::NoCredential:
    case Failure::Unreachable: return EvictionFailure::Unreachable;
    case Failure::Unauthorized:
    case Failure::Forbidden: return EvictionFailure::Forbidden;
    default: return EvictionFailure::ApiError;
  }
}

}  // namespace

class EvictionManager::Impl {
 public:
  Impl(const Services& services, const config::Settings& settings)
      : services_(services),
        host_(settings.host),
        evictor_(settings.eviction),
        killer_(std::in_place, settings),
        metrics_(services.registry),
        decisions_(services.record_event),
        walker_(services),
        cache_(services, settings.runtime_dir, worker_, [this] { count_pods(); }) {
    count_pods();
    describe_action("killed", killer_->rehearse());
  }

  void configure(const config::Settings& settings) {
    evictor_.configure(settings.eviction);
    if (settings.host == host_) return;
    host_ = settings.host;
    killer_.emplace(settings);
  }

  void step(const policy::Pressure& pressure, Mode mode, bool taints_permitted, Instant now) {
    mode_ = mode;
    // A lower mode reports what the full one would do.
    evictor_.update(pressure,
                    {.evict = taints_permitted || mode != Mode::Evict,
                     .kill = killer_->able() && now >= kill_retry_at_},
                    now);
    for (const Condition condition : kConditions) {
      if (pressure.conditions[condition].status == ConditionStatus::False) {
        decisions_.end_episode(condition);
      }
    }
    look_at_cgroups(Signal::MemoryAvailable, now);
    look_at_cgroups(Signal::PidAvailable, now);
    if (mode == Mode::Evict) {
      if (const auto action = evictor_.follow_up(cache_.pods(), now)) evict(*action);
    }
    look_at_disks(now);
  }

  [[nodiscard]] Json recent_decisions() const { return decisions_.recent(); }

 private:
  void count_pods() { metrics_.set_pods(cache_.pods().size()); }

  void look_at_cgroups(Signal signal, Instant now) {
    if (!evictor_.wants_usage(signal, now)) return;
    const PodCgroups cgroups = probes::find_pod_cgroups(host_);
    const policy::Usage usage = measure_cgroup_usage(cgroups, resource_of(signal));
    carry_out(evictor_.decide(signal, cache_.pods(), usage, now), cgroups, now);
  }

  void look_at_disks(Instant now) {
    const auto disks = walker_.take(now);
    for (const Signal signal : kDiskSignals) {
      if (disks) {
        const policy::Usage usage = disk_usage_for(*disks, signal);
        carry_out(evictor_.decide(signal, cache_.pods(), usage, now), {}, now);
      } else if (evictor_.wants_usage(signal, now)) {
        walker_.request(host_, now);
      }
    }
  }

  void carry_out(const policy::Decision& decision, const PodCgroups& cgroups, Instant now) {
    if (const auto& inaction = decision.inaction) {
      if (decisions_.nothing_done(*inaction) && inaction->blames_host) {
        name_host_process(inaction->shortage);
      }
    }
    if (!decision.action) return;
    if (mode_ != Mode::Evict) {
      decisions_.withheld(*decision.action, mode_);
    } else if (decision.action->method == policy::Method::Kill) {
      kill(*decision.action, cgroups, now);
    } else {
      evict(*decision.action);
    }
  }

  void kill(const policy::Action& action, const PodCgroups& cgroups, Instant now) {
    const auto outcome = killer_->kill(action, cgroups);
    if (!outcome) {
      kill_retry_at_ = now + kKillRetry;
      metrics_.count(EvictionFailure::Kill);
      decisions_.failed(action, "failed", outcome.error().message);
    } else if (*outcome == KillOutcome::Killed) {
      evictor_.killed(action, now);
      metrics_.count(action);
      decisions_.done(action);
    }
  }

  void evict(const policy::Action& action) {
    evictor_.eviction_sent();
    worker_.submit(
        services_.loop,
        [&client = services_.client, pod = action.pod.ref, grace = action.grace] {
          return client.evict(pod, grace);
        },
        [this, action](const client::ApiResult<Done>& reply) {
          evictor_.eviction_answered(action, report(action, reply), monotonic_now());
          services_.wake();
        });
  }

  policy::Answer report(const policy::Action& action, const client::ApiResult<Done>& reply) {
    if (reply) {
      metrics_.count(action);
      decisions_.done(action);
      return policy::Answer::Accepted;
    }
    const EvictionFailure failure = eviction_failure_of(reply.error().failure);
    metrics_.count(failure);
    if (failure == EvictionFailure::PodGone) {
      decisions_.failed(
          action, "gone",
          "it is gone, or another pod has taken its name (" + reply.error().message + ")");
      return policy::Answer::Gone;
    }
    const bool refused = failure == EvictionFailure::DisruptionBudget;
    decisions_.failed(action, refused ? "refused" : "failed", reply.error().message);
    return refused ? policy::Answer::Refused : policy::Answer::Failed;
  }

  void name_host_process(const policy::Shortage& shortage) {
    const Resource resource = resource_of(shortage.signal);
    if (condition_of(shortage.signal) == Condition::Disk) return;
    worker_.submit(
        services_.loop,
        [root = host_.root, resource] { return describe_largest_host_process(root, resource); },
        [this, shortage](const std::string& process) {
          if (process.empty()) return;
          decisions_.note(shortage, "the largest process outside pods is " + process);
        });
  }

  Services services_;
  probes::HostLayout host_;
  Mode mode_ = Mode::Observe;
  policy::Evictor evictor_;
  std::optional<Killer> killer_;
  Instant kill_retry_at_;
  EvictionMetrics metrics_;
  DecisionLog decisions_;
  DiskWalker walker_;
  Worker worker_{"evict"};
  PodCache cache_;  // last: its end stops the client, which frees the worker
};

EvictionManager::EvictionManager(const Services& services, const config::Settings& settings)
    : impl_(std::make_unique<Impl>(services, settings)) {}

EvictionManager::~EvictionManager() = default;

void EvictionManager::configure(const config::Settings& settings) { impl_->configure(settings); }

void EvictionManager::step(const policy::Pressure& pressure, Mode mode, bool taints_permitted,
                           Instant now) {
  impl_->step(pressure, mode, taints_permitted, now);
}

Json EvictionManager::recent_decisions() const { return impl_->recent_decisions(); }

}  // namespace barostat::daemon
