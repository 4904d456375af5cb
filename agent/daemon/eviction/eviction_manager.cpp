#include "agent/daemon/eviction/eviction_manager.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/daemon/eviction/decision_log.h"
#include "agent/daemon/eviction/disk_walker.h"
#include "agent/daemon/eviction/eviction_metrics.h"
#include "agent/daemon/eviction/eviction_request.h"
#include "agent/daemon/eviction/history_keeper.h"
#include "agent/daemon/eviction/killer.h"
#include "agent/daemon/forecast/forecaster.h"
#include "agent/daemon/forecast/top_report.h"
#include "agent/daemon/own_limit/limit_evictor.h"
#include "agent/daemon/own_limit/limit_watcher.h"
#include "agent/daemon/own_limit/oom_watcher.h"
#include "agent/policy/eviction/explanation.h"
#include "agent/sampling/unaccounted.h"
#include "agent/sampling/usage_meter.h"

namespace barostat::daemon {
namespace {

// After a kill fails, the Eviction API gets its turn.
constexpr Duration kKillRetry = 500ms;

// Outside an emergency a signal's measurement is followed by a rest, so that the loop stays free.
constexpr int kRestPerMeasurement = 15;
constexpr Duration kLongestRest = 1s;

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
  Impl(const Services& services, const config::Settings& settings, policy::Round& round,
       IncidentRecorder& incidents)
      : services_(services),
        host_(settings.host),
        round_(round),
        recordings_(incidents.recordings()),
        keeper_(services.loop, settings.runtime_dir, host_.root, round.histories()),
        killer_(std::in_place, settings),
        metrics_(services.registry),
        workloads_(services.registry),
        decisions_(services.record_event, incidents),
        walker_(services, sampling::recall_folders(round_.histories())),
        forecaster_(services, round_, cache_, workloads_),
        limits_(services, round_, cache_),
        ooms_(services, round_, cache_, incidents),
        limit_evictor_(services, cache_, decisions_),
        cache_(
            services, [this] { on_pods(); },
            [&incidents](const PodRef& pod, const std::string& message) {
              incidents.on_kubelet_eviction(pod, message);
            }) {
    round_.eviction_settings = settings.eviction;
    on_pods();
    workloads_.set_enabled(settings.metrics_workloads);
    describe_action("killed", "", killer_->rehearse());
  }

  void configure(const config::Settings& settings) {
    round_.eviction_settings = settings.eviction;
    limits_.pods_changed();
    if (settings.metrics_workloads && !workloads_.enabled()) forecaster_.hurry();
    workloads_.set_enabled(settings.metrics_workloads);
    if (settings.host == host_) return;
    host_ = settings.host;
    killer_.emplace(settings);
    walker_.distrust_survey();
  }

  // A lower mode reports what the full one would do.
  [[nodiscard]] policy::AllowedMethods allowed(Mode mode, bool taints_permitted,
                                               Instant now) const {
    return {.evict = taints_permitted || mode != Mode::Evict,
            .kill = killer_->able() && now >= kill_retry_at_};
  }

  void step(Mode mode, const sampling::HostSample& sample) {
    mode_ = mode;
    const policy::Pressure& pressure = round_.evicting();
    const Instant now = round_.now();
    for (const Condition condition : kConditions) {
      if (pressure.conditions[condition].status == ConditionStatus::False) {
        decisions_.end_episode(condition);
      }
    }
    for (const Signal signal : kEvictionSignals) {
      if (!round_.is_short(signal)) decisions_.end_shortage(signal);
    }
    recordings_.begin_round(services_.client.node_name(), round_, cache_.pods());
    bool measured = measure_cgroups();
    if (mode == Mode::Evict) {
      if (const auto action = round_.follow_up(cache_.pods())) evict(*action);
    }
    const bool walked = walker_.step(pressure, now);
    measured |= measure_disks(walked);
    recordings_.end_round(round_);
    forecaster_.step(measured, now);
    ooms_.step(host_, sample.oom_kills, mode);
    limits_.look_for_thrashing(host_, sample);
    limit_evictor_.step(limits_.outlook(), round_.eviction_settings, mode, now);
    answer_top(pressure, walked, now);
    const bool in_shortage =
        std::any_of(kEvictionSignals.begin(), kEvictionSignals.end(), [&](Signal signal) {
          return policy::met_threshold(pressure.signals[signal]) != nullptr ||
                 pressure.signals[signal].ahead_since;
        });
    keeper_.save_if_due(in_shortage, chores_, now);
  }

  [[nodiscard]] const PodCache& pod_cache() const { return cache_; }
  [[nodiscard]] const Forecaster& forecaster() const { return forecaster_; }
  void describe_top(Resource resource, Reply reply) {
    top_questions_.push_back({resource, std::move(reply), monotonic_now()});
    services_.wake();
  }
  void save_incidents() { ooms_.save(); }
  void stop() { keeper_.save_at_stop(); }

  [[nodiscard]] Json recent_decisions() const { return decisions_.recent(); }
  [[nodiscard]] Json limit_warnings() const { return limits_.warnings(limits_.outlook()); }
  [[nodiscard]] Warned warned_of_limits() const { return limits_.warned(); }

 private:
  void on_pods() {
    metrics_.set_pods(cache_.pods().size());
    recordings_.pods_changed();
    limits_.pods_changed();
    ooms_.pods_changed();
    if (!cache_.listed() || std::exchange(pods_were_listed_, true)) return;
    round_.look_again();
    forecaster_.hurry();
  }

  void count(const policy::Action& action) {
    metrics_.count(action);
    workloads_.count(action, false);
  }

  // These two say whether they have measured anything.
  bool measure_cgroups() {
    std::optional<sampling::Cgroups> cgroups;
    for (auto& [signal, meter, rest] : cgroup_signals_) {
      const bool is_memory = signal == Signal::MemoryAvailable;
      for (const auto& mover :
           is_memory ? limits_.take_movers(host_) : std::vector<policy::ConsumerId>()) {
        meter.forget(mover);
        round_.look_again_at(signal);
      }
      if (!round_.wants_usage(signal, rest)) continue;
      const Instant began = monotonic_now();
      if (!cgroups) cgroups = sampling::find_consumer_cgroups(host_);
      const Amount step =
          policy::noise_at(policy::guard_threshold(round_.evicting().signals[signal]));
      const policy::Usage usage =
          meter.measure(host_, *cgroups, step, round_.eviction_settings.order);
      const policy::Decision decision = round_.decide(signal, cache_.pods(), usage);
      const replay::Mishap mishap = carry_out(decision, *cgroups);
      recordings_.measured(signal, round_, usage, decision.action.has_value(), mishap);
      if (is_memory) {
        limits_.measured(*cgroups, usage);
        ooms_.measured(usage);
      }
      rest = std::min(kRestPerMeasurement * (monotonic_now() - began), kLongestRest);
    }
    return cgroups.has_value();
  }

  bool measure_disks(bool walked) {
    const auto any_disk = [](const auto& test) {
      return std::any_of(sampling::kDiskSignals.begin(), sampling::kDiskSignals.end(), test);
    };
    if (!walked && !any_disk([&](Signal signal) { return round_.wants_usage(signal); }))
      return false;
    bool measured = false;
    for (const Signal signal : sampling::kDiskSignals) {
      if (!walked && !walker_.survey_stands()) break;
      measured = true;
      const policy::Usage usage = sampling::disk_usage_for(walker_.survey(), signal);
      const policy::Decision decision = round_.decide(signal, cache_.pods(), usage);
      // Free space also stands still while one frees what another takes.
      const bool is_stale = decision.action && !walked && mode_ == Mode::Evict;
      if (is_stale) walker_.distrust_survey();
      const replay::Mishap mishap = is_stale ? replay::Mishap::CalledOff : carry_out(decision, {});
      recordings_.measured(signal, round_, usage, decision.action.has_value(), mishap);
    }
    const Instant now = round_.now();
    if (!walked && (!walker_.survey_stands() || walker_.can_complete_survey(now))) {
      walker_.request(host_, any_disk([&](Signal signal) { return round_.is_pressed(signal); }),
                      now);
    }
    return measured;
  }

  void answer_top(const policy::Pressure& pressure, bool walked, Instant now) {
    std::erase_if(top_questions_, [&](const TopQuestion& question) {
      const Signal signal = forecaster_.signal_for(question.resource);
      const policy::SignalVerdict& verdict = pressure.signals[signal];
      policy::Usage usage;
      if (condition_of(signal) != Condition::Disk) {
        usage = std::ranges::find(cgroup_signals_, signal, &CgroupSignal::signal)
                    ->meter.measure_wholes(host_, sampling::find_consumer_cgroups(host_));
      } else if (walked) {
        usage = sampling::disk_usage_for(walker_.survey(), signal);
      } else if (verdict.level) {
        walker_.distrust_survey();
        walker_.request(host_, true, now);
        return now - question.asked_at > kPatienceWithWalk;
      }
      question.reply(top(signal, usage));
      return true;
    });
  }

  // The measurement leaves no trace, so that asking changes no verdict.
  [[nodiscard]] Json top(Signal signal, const policy::Usage& usage) const {
    const policy::Preview preview = round_.preview(signal, cache_.pods(), usage);
    const bool is_memory = signal == Signal::MemoryAvailable;
    const auto trouble_of = [&](const policy::ConsumerId& id) {
      return is_memory ? LimitTrouble{ooms_.kills_of(id), limits_.thrashes(id)} : LimitTrouble();
    };
    return top_report(signal, round_.evicting().signals[signal], preview, trouble_of,
                      is_memory ? limits_.warnings(preview.own_limits) : Json::array());
  }

  replay::Mishap carry_out(const policy::Decision& decision, const sampling::Cgroups& cgroups) {
    if (const auto& inaction = decision.inaction) {
      const bool is_unnamed = decision.cause == policy::ConsumerId{policy::Kind::Rest} ||
                              decision.cause == policy::leftover_id();
      if (decisions_.nothing_done(*inaction) && is_unnamed)
        name_holders(inaction->shortage, cgroups);
    }
    if (!decision.action) return replay::Mishap::None;
    const policy::Action& action = *decision.action;
    decisions_.decided(action);
    if (mode_ == Mode::Evict) {
      if (action.method == policy::Method::Kill) return kill(action, cgroups);
      evict(action);
    } else if (decisions_.withheld(action, mode_)) {
      metrics_.count_withheld(action);
      workloads_.count(action, true);
    }
    return replay::Mishap::None;
  }

  replay::Mishap kill(const policy::Action& action, const sampling::Cgroups& cgroups) {
    const auto outcome = killer_->kill(action, cgroups);
    for (CgroupSignal& one : cgroup_signals_) one.meter.forget(action.consumer);
    if (outcome && !outcome->why_called_off.empty()) {
      decisions_.called_off(action, outcome->why_called_off);
      return replay::Mishap::CalledOff;
    }
    round_.killed(action, static_cast<bool>(outcome));
    if (outcome) {
      count(action);
      decisions_.done(action, outcome->target);
      return replay::Mishap::None;
    }
    kill_retry_at_ = round_.now() + kKillRetry;
    metrics_.count(EvictionFailure::Kill);
    decisions_.failed(action, "failed", outcome.error().message);
    return replay::Mishap::Failed;
  }

  void evict(const policy::Action& action) {
    round_.eviction_sent(action);
    recordings_.sent(action);
    sender_for(action).submit(
        services_.loop,
        [&client = services_.client, pod = action.pod.ref] { return read_anew(client, pod); },
        [this, action](const client::ApiResult<FreshFacts>& fresh) {
          if (!fresh) return on_unread(action, fresh.error());
          take_up(action, *fresh);
          const std::string why = mode_ == Mode::Evict
                                      ? round_.why_outdated(action, fresh->pod)
                                      : fmt::format("the mode is now {}", name_of(mode_));
          if (why.empty()) return send_eviction(action);
          decisions_.called_off(action, why);
          on_answer(action, policy::Answer::CalledOff);
        });
  }

  void take_up(const policy::Action& action, const FreshFacts& fresh) {
    if (fresh.pod && !ranks_alike(*fresh.pod, action.pod)) {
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
    round_.eviction_answered(action, answer);
    recordings_.answered(action, answer);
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
    const policy::Answer answer = answer_of(reply);
    if (reply || answer == policy::Answer::Migrating) {
      count(action);
      reply ? decisions_.done(action, describe_target(action)) : decisions_.migrating(action);
      return answer;
    }
    metrics_.count(eviction_failure_of(reply.error().failure));
    const std::string& cause = reply.error().message;
    if (answer == policy::Answer::Gone) {
      decisions_.failed(action, "gone",
                        "it is gone, or another pod has taken its name (" + cause + ")");
    } else {
      decisions_.failed(action, answer == policy::Answer::Refused ? "refused" : "failed", cause);
    }
    return answer;
  }

  void name_holders(const policy::Shortage& shortage, const sampling::Cgroups& measured) {
    const Resource resource = resource_of(shortage.signal);
    if (condition_of(shortage.signal) == Condition::Disk) return;
    chores_.submit(
        services_.loop,
        [host = host_, measured, resource, threshold = shortage.threshold] {
          return sampling::describe_unaccounted_holders(host, measured, resource, threshold);
        },
        [this, shortage](const std::vector<std::string>& notes) {
          for (const std::string& note : notes) decisions_.note(shortage, note);
        });
  }

  Services services_;
  probes::HostLayout host_;
  Mode mode_ = Mode::Observe;
  policy::Round& round_;
  IncidentRecordings& recordings_;
  HistoryKeeper keeper_;
  std::array<CgroupSignal, 2> cgroup_signals_{{{Signal::MemoryAvailable}, {Signal::PidAvailable}}};
  std::optional<Killer> killer_;
  Instant kill_retry_at_;
  EvictionMetrics metrics_;
  WorkloadMetrics workloads_;
  DecisionLog decisions_;
  DiskWalker walker_;
  Forecaster forecaster_;
  LimitWatcher limits_;
  OomWatcher ooms_;
  LimitEvictor limit_evictor_;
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
                                 policy::Round& round, IncidentRecorder& incidents)
    : impl_(std::make_unique<Impl>(services, settings, round, incidents)) {}

EvictionManager::~EvictionManager() = default;

void EvictionManager::configure(const config::Settings& settings) { impl_->configure(settings); }

policy::AllowedMethods EvictionManager::allowed(Mode mode, bool taints_permitted,
                                                Instant now) const {
  return impl_->allowed(mode, taints_permitted, now);
}

void EvictionManager::step(Mode mode, const sampling::HostSample& sample) {
  impl_->step(mode, sample);
}

const PodCache& EvictionManager::pod_cache() const { return impl_->pod_cache(); }

const Forecaster& EvictionManager::forecaster() const { return impl_->forecaster(); }

void EvictionManager::describe_top(Resource resource, Reply reply) {
  impl_->describe_top(resource, std::move(reply));
}

void EvictionManager::save_incidents() { impl_->save_incidents(); }

void EvictionManager::stop() { impl_->stop(); }

Json EvictionManager::limit_warnings() const { return impl_->limit_warnings(); }

Warned EvictionManager::warned() const {
  Warned warned = forecaster().warned();
  warned.merge(impl_->warned_of_limits());
  return warned;
}

Json EvictionManager::recent_decisions() const { return impl_->recent_decisions(); }

}  // namespace barostat::daemon
