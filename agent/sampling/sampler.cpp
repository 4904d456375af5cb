#include "agent/sampling/sampler.h"

#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "agent/base/clock.h"
#include "agent/policy/pacing.h"
#include "probes/cni.h"
#include "probes/cni_addresses.h"

namespace barostat::sampling {
namespace {

// Well inside the lifetime of a reading.
constexpr Duration kCalmProbePeriod = 2s;
constexpr Duration kAlertProbePeriod = 250ms;
// Only for show, and it makes the kernel add up every cgroup.
constexpr Duration kKubeletFigurePeriod = 10s;
// It reads a file of every pod and service.
constexpr Duration kCgroupStallPeriod = 1s;

}  // namespace

struct Sampler::Shared {
  // A probe reads with the lock released, then returns the step that stores what it found. That
  // step says whether the probe is on alert.
  using Store = std::function<bool(Instant taken_at)>;
  using Probe = std::function<Store(const probes::HostLayout&)>;

  void serve(const char* name, const Probe& probe) {
    pthread_setname_np(pthread_self(), name);
    std::unique_lock lock(mutex);
    bool first = true;
    bool was_alert = false;
    while (!stopping) {
      const auto layout = host;
      lock.unlock();
      const Instant started = monotonic_now();
      const Store store = probe(*layout);
      lock.lock();
      if (stopping || layout != host) continue;
      const bool alert = store(started);
      if (std::exchange(first, false) && --unanswered == 0) answered.notify_all();
      if ((alert || was_alert) && on_news) on_news();
      was_alert = alert;
      const Duration rest =
          alert ? kAlertProbePeriod : until_next_beat(monotonic_now(), kCalmProbePeriod);
      changed.wait_for(lock, rest, [&] { return stopping || layout != host; });
    }
  }

  void serve_levels(const LevelProbe& probe) {
    PerSignal<SignalReading> found;
    serve(probe.thread, [&](const probes::HostLayout& layout) -> Store {
      probe.read(layout, found);
      return [&](Instant taken_at) {
        bool near = false;
        for (const Signal signal : probe.signals) {
          SignalReading& reading = signals[signal] = found[signal];
          reading.taken_at = taken_at;
          near |= reading.level && reading.level->available < alert_levels[signal];
        }
        return near;
      };
    });
  }

  void serve_cni() {
    probes::AddressProbe address_probe;
    serve("cni", [&](const probes::HostLayout& layout) -> Store {
      auto found = layout.cni_probe
                       ? probes::read_cni(layout)
                       : Reading<probes::CniSample>::unsupported("--cni-probe is false");
      auto counted = address_probe.read(layout.root, found, monotonic_now());
      return [this, found = std::move(found), counted = std::move(counted)](Instant taken_at) {
        addresses = counted;
        network =
            found ? NetworkReading{found->ready, found->reason, found->message, found->changed_at}
                  : Reading<NetworkReading>::absent_like(found);
        network_taken_at = taken_at;
        return found && !found->ready;
      };
    });
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::condition_variable answered;
  std::shared_ptr<const probes::HostLayout> host;
  std::function<void()> on_news;
  PerSignal<Amount> alert_levels;
  PerSignal<SignalReading> signals;
  Reading<NetworkReading> network;
  Instant network_taken_at;
  Reading<probes::AddressUse> addresses;
  int unanswered = 0;  // threads with no first reading yet
  bool stopping = false;
};

Sampler::Sampler(const probes::HostLayout& host, std::function<void()> on_news)
    : shared_(std::make_shared<Shared>()),
      memory_(host.root),
      level_probes_(make_level_probes(host.root)) {
  shared_->host = std::make_shared<const probes::HostLayout>(host);
  shared_->on_news = std::move(on_news);
  sample_.readings.signals[Signal::MemoryAvailable].source = memory_.source();
  const std::lock_guard lock(shared_->mutex);
  for (const LevelProbe& probe : level_probes_) {
    for (const Signal signal : probe.signals) {
      shared_->signals[signal] = sample_.readings.signals[signal] = {
          .level = Reading<Level>::unknown("the filesystem has not answered"),
          .source = probe.source(host)};
    }
    if (probe.thread == nullptr) continue;
    ++shared_->unanswered;
    std::thread([shared = shared_, probe] { shared->serve_levels(probe); }).detach();
  }
  ++shared_->unanswered;
  std::thread([shared = shared_] { shared->serve_cni(); }).detach();
}

Sampler::~Sampler() {
  const std::lock_guard lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_all();
}

void Sampler::set_layout(const probes::HostLayout& host) {
  const std::lock_guard lock(shared_->mutex);
  if (*shared_->host == host) return;
  shared_->host = std::make_shared<const probes::HostLayout>(host);
  shared_->changed.notify_all();
}

void Sampler::pace_by(const policy::Pressure& pressure) {
  needs_cgroup_stalls_ = pressure.stall.needs_cgroups;
  const std::lock_guard lock(shared_->mutex);
  for (const Signal signal : kThresholdSignals) {
    shared_->alert_levels[signal] =
        policy::first_threshold_of(pressure.signals[signal]) * policy::kRoomyThresholds;
  }
}

void Sampler::wait_for_first_readings(Duration limit) {
  std::unique_lock lock(shared_->mutex);
  shared_->answered.wait_for(lock, limit, [&] { return shared_->unanswered == 0; });
}

Reading<Level> Sampler::read_memory(const SignalThresholds& thresholds) {
  // A threshold may be a share of the capacity, which the plain reading gives.
  auto plain = memory_.read_available();
  if (!plain) return plain;
  const Amount near = resolve_first(thresholds, plain->capacity) * policy::kRoomyThresholds;
  return plain->available < near ? memory_.read_available(near) : plain;
}

void Sampler::read_pods_limits(const SignalThresholds& of_memory, Instant now) {
  SignalReading& pids = sample_.readings.signals[Signal::PidAvailable];
  if (pids.level) pids.pods_level = pods_limit_.read_pids(*shared_->host, pids.level->capacity);
  SignalReading& memory = sample_.readings.signals[Signal::MemoryAvailable];
  // The memory.stat of all pods costs as much as the rest of a sample.
  if (!memory.level || now < pods_memory_due_) return;
  memory.pods_level = pods_limit_.read_memory(*shared_->host, memory.level->capacity);
  if (const Reading<Level>& pods = memory.pods_level) {
    pods_memory_due_ =
        now + policy::time_to_spare(pods->available - resolve_first(of_memory, pods->capacity));
  }
}

void Sampler::refresh_cgroup_stalls() {
  if (!needs_cgroup_stalls_) cgroup_stalls_.reset();
  const Instant now = monotonic_now();
  if (!needs_cgroup_stalls_ || now < cgroup_stalls_due_) return;
  cgroup_stalls_due_ = now + kCgroupStallPeriod;
  CgroupStalls stalls{.taken_at = now};
  // No lock: only this thread replaces the layout.
  for (const auto& [folder, stall] : cgroup_stall_probe_.read(*shared_->host)) {
    stalls.by_folder[folder] = {stall.full_total, stall.limit_hits};
  }
  cgroup_stalls_ = std::make_shared<const CgroupStalls>(std::move(stalls));
}

const HostSample& Sampler::sample(const policy::PressureSettings& settings) {
  Readings& readings = sample_.readings;
  {
    const std::lock_guard lock(shared_->mutex);
    for (const LevelProbe& probe : level_probes_) {
      if (probe.thread == nullptr) continue;
      for (const Signal signal : probe.signals) readings.signals[signal] = shared_->signals[signal];
    }
    readings.network = shared_->network;
    readings.signals[Signal::CniReady].taken_at = shared_->network_taken_at;
    sample_.addresses = shared_->addresses;
  }
  if (monotonic_now() >= kubelet_figure_due_) {
    sample_.kubelet_memory_available = memory_.read_kubelet_available();
    kubelet_figure_due_ = monotonic_now() + kKubeletFigurePeriod;
  }
  refresh_cgroup_stalls();

  const Instant now = monotonic_now();
  sample_.stall = memory_.read_stall();
  sample_.oom_kills = memory_.read_oom_kills();
  readings.stall = sample_.stall
                       ? StallCounters{sample_.stall->full_total, sample_.stall->pages_reclaimed,
                                       sample_.stall->reclaim_known, cgroup_stalls_}
                       : Reading<StallCounters>::absent_like(sample_.stall);
  for (const LevelProbe& probe : level_probes_) {
    if (probe.thread != nullptr) continue;
    probe.read(*shared_->host, readings.signals);
    for (const Signal signal : probe.signals) readings.signals[signal].taken_at = now;
  }
  readings.signals[Signal::MemoryAvailable].level =
      read_memory(settings.thresholds[Signal::MemoryAvailable]);
  readings.signals[Signal::MemoryAvailable].taken_at = now;
  read_pods_limits(settings.thresholds[Signal::MemoryAvailable], now);
  return sample_;
}

}  // namespace barostat::sampling
