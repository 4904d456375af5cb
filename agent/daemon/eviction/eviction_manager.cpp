#include "agent/daemon/eviction/eviction_manager.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/daemon/eviction/decision_log.h"
#include "agent/daemon/eviction/disk_walker.h"
#include "agent/daemon/eviction/eviction_metrics.h"
#include "agent/daemon/eviction/history_keeper.h"
#include "agent/daemon/eviction/killer.h"
#include "agent/daemon/forecast/forecaster.h"
#include "agent/policy/eviction/evictor.h"
#include "agent/policy/eviction/explanation.h"
#include "agent/sampling/usage_meter.h"

namespace barostat::daemon {
namespace {

// After a kill fails, the Eviction API gets its turn.
constexpr Duration kKillRetry = 500ms;

// Outside an emergency a signal's measurement is followed by a rest, so that the loop stays free.
constexpr int kRestPerMeasurement = 15;
constexpr Duration kLongestRest = 1s;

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
    case Failure::Gone:
    case Failure::Throttled:
    case Failure::Invalid:
    case Failure::ServerError:
    case Failure::BadReply: break;
  }
  return EvictionFailure::ApiError;
}

// Whether the server has turned down this very eviction, as opposed to being in trouble.
bool is_refusal_of_pod(const client::ApiError& error) {
  using client::Failure;
  return error.failure == Failure::DisruptionBudget || error.failure == Failure::Forbidden ||
         error.failure == Failure::Invalid || error.by_webhook;
}

// What an eviction rests on, as the server has it now.
struct FreshFacts {
  Node node;
  std::optional<Pod> pod;
};

client::ApiResult<FreshFacts> read_anew(client::ApiClient& client, const PodRef& victim) {
  auto node = client.get_node();
  if (!node) return node.error();
  auto pod = client.find_pod(victim);
  if (!pod) return pod.error();
  return FreshFacts{std::move(*node), std::move(*pod)};
}

struct TopQuestion {
  Resource resource;
  Reply reply;
  Instant asked_at;
};

// A signal that is measured from cgroups.
struct CgroupSignal {
  Signal signal;
  sampling::CgroupMeter meter{resource_of(signal)};
  Duration rest{};
};

}  // namespace

class EvictionManager::Impl {
 public:
  Impl(const Services& services, const config::Settings& settings, IncidentRecorder& incidents)
      : services_(services),
        host_(settings.host),
        keeper_(services.loop, settings.runtime_dir, host_.root),
        evictor_(settings.eviction, keeper_.load()),
        killer_(std::in_place, settings),
        metrics_(services.registry),
        workloads_(services.registry),
        decisions_(services.record_event, incidents),
        walker_(services, sampling::recall_folders(evictor_.histories())),
        forecaster_(services, evictor_, cache_, workloads_),
        cache_(services, settings.runtime_dir, chores_, [this] { count_pods(); }) {
    count_pods();
    workloads_.set_enabled(settings.metrics_workloads);
    describe_action("killed", "", killer_->rehearse());
  }

  void configure(const config::Settings& settings) {
    evictor_.configure(settings.eviction);
    if (settings.metrics_workloads && !workloads_.enabled()) forecaster_.hurry();
    workloads_.set_enabled(settings.metrics_workloads);
    if (settings.host == host_) return;
    host_ = settings.host;
    killer_.emplace(settings);
    walker_.distrust_survey();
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
    for (const Signal signal : kEvictionSignals) {
      if (!evictor_.is_short(signal)) decisions_.end_shortage(signal);
    }
    measure_cgroups(pressure, now);
    if (mode == Mode::Evict) {
      if (const auto action = evictor_.follow_up(cache_.pods(), now)) evict(*action);
    }
    const bool walked = walker_.step(pressure, now);
    measure_disks(walked, now);
    forecaster_.step(pressure, now);
    answer_top(pressure, walked, now);
    const bool in_shortage = std::any_of(
        kEvictionSignals.begin(), kEvictionSignals.end(),
        [&](Signal signal) { return policy::met_threshold(pressure.signals[signal]) != nullptr; });
    keeper_.save_if_due(evictor_.histories(), in_shortage, chores_, now);
  }

  [[nodiscard]] bool cause_has_left(Condition condition) const {
    return evictor_.cause_has_left(condition);
  }
  [[nodiscard]] const PodCache& pod_cache() const { return cache_; }
  [[nodiscard]] const Forecaster& forecaster() const { return forecaster_; }
  void describe_top(Resource resource, Reply reply) {
    top_questions_.push_back({resource, std::move(reply), monotonic_now()});
    services_.wake();
  }
  void stop() { keeper_.save_at_stop(evictor_.histories()); }

  [[nodiscard]] Json recent_decisions() const { return decisions_.recent(); }

 private:
  void count_pods() {
    metrics_.set_pods(cache_.pods().size());
    if (cache_.listed() && !std::exchange(pods_were_listed_, true)) forecaster_.hurry();
  }

  void count(const policy::Action& action) {
    metrics_.count(action);
    workloads_.count(action, false);
  }

  void measure_cgroups(const policy::Pressure& pressure, Instant now) {
    std::optional<sampling::Cgroups> cgroups;
    for (auto& [signal, meter, rest] : cgroup_signals_) {
      if (!evictor_.wants_usage(signal, now, rest)) continue;
      const Instant began = monotonic_now();
      if (!cgroups) cgroups = sampling::find_consumer_cgroups(host_);
      const Amount step = policy::noise_at(policy::guard_threshold(pressure.signals[signal]));
      const policy::Usage usage = meter.measure(host_, *cgroups, step, evictor_.settings().order);
      carry_out(evictor_.decide(signal, cache_.pods(), usage, now), *cgroups, now);
      rest = std::min(kRestPerMeasurement * (monotonic_now() - began), kLongestRest);
    }
  }

  void measure_disks(bool walked, Instant now) {
    const auto any_disk = [](const auto& test) {
      return std::any_of(sampling::kDiskSignals.begin(), sampling::kDiskSignals.end(), test);
    };
    if (!walked && !any_disk([&](Signal signal) { return evictor_.wants_usage(signal, now); }))
      return;
    for (const Signal signal : sampling::kDiskSignals) {
      if (!walked && !walker_.survey_stands()) break;
      const policy::Usage usage = sampling::disk_usage_for(walker_.survey(), signal);
      const policy::Decision decision = evictor_.decide(signal, cache_.pods(), usage, now);
      // Free space also stands still while one frees what another takes.
      if (decision.action && !walked && mode_ == Mode::Evict) {
        walker_.distrust_survey();
      } else {
        carry_out(decision, {}, now);
      }
    }
    if (walked || (walker_.survey_stands() && !walker_.can_complete_survey(now))) return;
    walker_.request(host_, any_disk([&](Signal signal) { return evictor_.is_short(signal); }), now);
  }

  void answer_top(const policy::Pressure& pressure, bool walked, Instant now) {
    std::erase_if(top_questions_, [&](const TopQuestion& question) {
      const Signal signal = forecaster_.signal_for(question.resource, pressure);
      const policy::SignalVerdict& verdict = pressure.signals[signal];
      policy::Usage usage;
      if (condition_of(signal) != Condition::Disk) {
        usage = sampling::CgroupMeter(question.resource)
                    .measure_wholes(host_, sampling::find_consumer_cgroups(host_));
      } else if (walked) {
        usage = sampling::disk_usage_for(walker_.survey(), signal);
      } else if (verdict.level) {
        walker_.distrust_survey();
        walker_.request(host_, true, now);
        return now - question.asked_at > kPatienceWithWalk;
      }
      question.reply(forecaster_.top(signal, verdict, usage, now));
      return true;
    });
  }

  void carry_out(const policy::Decision& decision, const sampling::Cgroups& cgroups, Instant now) {
    if (const auto& inaction = decision.inaction) {
      if (decisions_.nothing_done(*inaction) && inaction->blames_host) {
        name_host_process(inaction->shortage, cgroups);
      }
    }
    if (!decision.action) return;
    decisions_.decided(*decision.action);
    if (mode_ != Mode::Evict) {
      if (!decisions_.withheld(*decision.action, mode_)) return;
      metrics_.count_withheld(*decision.action);
      workloads_.count(*decision.action, true);
      return;
    }
    switch (decision.action->method) {
      case policy::Method::Evict: return evict(*decision.action);
      case policy::Method::Kill: return kill(*decision.action, cgroups, now);
    }
  }

  void kill(const policy::Action& action, const sampling::Cgroups& cgroups, Instant now) {
    const auto outcome = killer_->kill(action, cgroups);
    if (!outcome) {
      kill_retry_at_ = now + kKillRetry;
      evictor_.kill_failed(action, now);
      metrics_.count(EvictionFailure::Kill);
      decisions_.failed(action, "failed", outcome.error().message);
    } else if (outcome->why_called_off.empty()) {
      evictor_.killed(action, now);
      count(action);
      decisions_.done(action, outcome->target);
    } else {
      decisions_.called_off(action, outcome->why_called_off);
    }
    for (CgroupSignal& one : cgroup_signals_) one.meter.forget(action.consumer);
  }

  // A watch can die with no sign, so the off switch and the victim are always read first.
  void evict(const policy::Action& action) {
    evictor_.eviction_sent(action);
    sender_for(action).submit(
        services_.loop,
        [&client = services_.client, pod = action.pod.ref] { return read_anew(client, pod); },
        [this, action](const client::ApiResult<FreshFacts>& fresh) {
          if (!fresh) return on_unread(action, fresh.error());
          take_up(action, *fresh);
          const std::string why = mode_ == Mode::Evict
                                      ? evictor_.why_outdated(action, fresh->pod)
                                      : fmt::format("the mode is now {}", name_of(mode_));
          if (why.empty()) return send_eviction(action);
          decisions_.called_off(action, why);
          on_answer(action, policy::Answer::Failed);
        });
  }

  void take_up(const policy::Action& action, const FreshFacts& fresh) {
    if (fresh.pod && !policy::ranks_alike(*fresh.pod, action.pod)) {
      cache_.refresh(*fresh.pod);
      services_.client.reconnect();
    }
    services_.heed_node(fresh.node);
  }

  void send_eviction(const policy::Action& action) {
    sender_for(action).submit(
        services_.loop,
        [&client = services_.client, pod = action.pod.ref, grace = action.grace] {
          return client.evict(pod, grace);
        },
        [this, action](const client::ApiResult<Done>& reply) {
          on_answer(action, report(action, reply));
        });
  }

  void on_unread(const policy::Action& action, const client::ApiError& error) {
    const EvictionFailure failure = eviction_failure_of(error.failure);
    metrics_.count(failure == EvictionFailure::PodGone ? EvictionFailure::ApiError : failure);
    decisions_.failed(action, "failed", error.message);
    on_answer(action, policy::Answer::Failed);
  }

  void on_answer(const policy::Action& action, policy::Answer answer) {
    evictor_.eviction_answered(action, answer, monotonic_now());
    services_.wake();
  }

  Worker& sender_for(const policy::Action& action) {
    switch (condition_of(action.shortage.signal)) {
      case Condition::Memory: return memory_sender_;
      case Condition::Pid: return pid_sender_;
      case Condition::Disk:
      case Condition::Network: break;
    }
    return disk_sender_;
  }

  policy::Answer report(const policy::Action& action, const client::ApiResult<Done>& reply) {
    if (reply) {
      count(action);
      decisions_.done(action, policy::describe_target(action));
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
    const bool refused = is_refusal_of_pod(reply.error());
    decisions_.failed(action, refused ? "refused" : "failed", reply.error().message);
    return refused ? policy::Answer::Refused : policy::Answer::Failed;
  }

  void name_host_process(const policy::Shortage& shortage, const sampling::Cgroups& measured) {
    const Resource resource = resource_of(shortage.signal);
    if (condition_of(shortage.signal) == Condition::Disk) return;
    chores_.submit(
        services_.loop,
        [root = host_.root, measured, resource, least = shortage.threshold] {
          return sampling::describe_unaccounted_process(root, measured, resource, least);
        },
        [this, shortage](const std::string& process) {
          if (process.empty()) return;
          decisions_.note(shortage, "the largest process outside pods is " + process);
        });
  }

  Services services_;
  probes::HostLayout host_;
  Mode mode_ = Mode::Observe;
  HistoryKeeper keeper_;
  policy::Evictor evictor_;
  std::array<CgroupSignal, 2> cgroup_signals_{{{Signal::MemoryAvailable}, {Signal::PidAvailable}}};
  std::optional<Killer> killer_;
  Instant kill_retry_at_;
  EvictionMetrics metrics_;
  WorkloadMetrics workloads_;
  DecisionLog decisions_;
  DiskWalker walker_;
  Forecaster forecaster_;
  bool pods_were_listed_ = false;
  std::vector<TopQuestion> top_questions_;
  Worker chores_{"evict-chores"};
  // A request that hangs in a webhook must not hold up another resource's.
  Worker memory_sender_{"evict-memory"};
  Worker pid_sender_{"evict-pids"};
  Worker disk_sender_{"evict-disk"};
  PodCache cache_;  // last: its end stops the client, which frees the senders
};

EvictionManager::EvictionManager(const Services& services, const config::Settings& settings,
                                 IncidentRecorder& incidents)
    : impl_(std::make_unique<Impl>(services, settings, incidents)) {}

EvictionManager::~EvictionManager() = default;

void EvictionManager::configure(const config::Settings& settings) { impl_->configure(settings); }

void EvictionManager::step(const policy::Pressure& pressure, Mode mode, bool taints_permitted,
                           Instant now) {
  impl_->step(pressure, mode, taints_permitted, now);
}

bool EvictionManager::cause_has_left(Condition condition) const {
  return impl_->cause_has_left(condition);
}

const PodCache& EvictionManager::pod_cache() const { return impl_->pod_cache(); }

const Forecaster& EvictionManager::forecaster() const { return impl_->forecaster(); }

void EvictionManager::describe_top(Resource resource, Reply reply) {
  impl_->describe_top(resource, std::move(reply));
}

void EvictionManager::stop() { impl_->stop(); }

Json EvictionManager::recent_decisions() const { return impl_->recent_decisions(); }

}  // namespace barostat::daemon
