#include "agent/daemon/eviction/disk_walker.h"

#include <fmt/core.h>
#include <prometheus/counter.h>
#include <prometheus/registry.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <system_error>

#include "agent/base/text.h"

namespace barostat::daemon {
namespace {

// Walks of the pods' files take a hundredth of the time, or in a hurry a quarter.
constexpr int kRestPerWalk = 100;
constexpr int kHurriedRestPerWalk = 3;
constexpr Duration kWalkLifetime = 2min;
// Twice as long as mq-deadline lets a request of idle priority wait.
constexpr Duration kLongestStandstill = 20s;
// The pod that fills the disk may leave it no idle time.
constexpr Duration kLongestIdleHurry = 2s;
// Each keeps a thread.
constexpr std::size_t kMostHungWalks = 16;

// The numbers of ioprio_set(2). Some releases of <linux/ioprio.h> do not compile as C++.
enum class IoClass { BestEffort = 2, Idle = 3 };

void set_io_class(int thread, IoClass io_class) {
  constexpr int kOneThread = 1;
  constexpr int kClassShift = 13;
  constexpr int kLowestLevel = 7;
  ::syscall(SYS_ioprio_set, kOneThread, thread,
            static_cast<int>(io_class) << kClassShift | kLowestLevel);
}

}  // namespace

struct DiskWalker::Walk {
  explicit Walk(std::set<std::string> hung_places) : progress(std::move(hung_places)) {}

  probes::WalkProgress progress;
  std::atomic<int> thread = 0;
  std::atomic<bool> ended = false;
  // The walk's own, until it has ended.
  probes::SurveyMemory memory;
  probes::DiskSurvey survey;

  std::mutex mutex;
  Task announce;  // under the mutex; empty once the walker is gone

  // The loop's own.
  Instant began_at;
  std::optional<Instant> hurried_at;
  std::int64_t steps = 0;
  Instant stepped_at;
  std::string hung_in;
  std::unique_ptr<Worker> hung_worker;
};

DiskWalker::DiskWalker(const Services& services, probes::SurveyMemory memory)
    : announce_([&loop = services.loop, wake = services.wake] { loop.post(wake); }),
      memory_(std::move(memory)),
      worker_(std::make_unique<Worker>("walk-disks")) {
  auto& walks = prometheus::BuildCounter()
                    .Name("barostat_disk_walks_total")
                    .Help("Walks of nodefs and imagefs.")
                    .Register(services.registry);
  done_ = &walks.Add({{"outcome", "done"}});
  too_slow_ = &walks.Add({{"outcome", "too_slow"}});
  given_up_ = &walks.Add({{"outcome", "given_up"}});
  seconds_ = &prometheus::BuildCounter()
                  .Name("barostat_disk_walk_seconds_total")
                  .Help("Time that the walks which ended took.")
                  .Register(services.registry)
                  .Add({});
}

DiskWalker::~DiskWalker() {
  if (walk_) {
    walk_->hung_worker = std::move(worker_);
    hung_.push_back(walk_);
  }
  for (const auto& walk : hung_) {
    const std::lock_guard lock(walk->mutex);
    walk->announce = nullptr;
    // The process is ending, and takes the thread with it.
    std::ignore = walk->hung_worker.release();
  }
}

bool DiskWalker::step(const policy::Pressure& pressure, Instant now) {
  follow_free_space(pressure);
  std::erase_if(hung_, [&](const std::shared_ptr<Walk>& walk) {
    if (!walk->ended) return false;
    walk->hung_worker.reset();
    log(Severity::Info, walk->hung_in + " answers again");
    trusted_ = false;
    return true;
  });
  if (!walk_) return false;
  if (walk_->ended) return take_result(now);
  watch_progress(now);
  return false;
}

void DiskWalker::follow_free_space(const policy::Pressure& pressure) {
  step_ = sampling::survey_step(pressure);
  for (const Signal signal : sampling::kDiskSignals) {
    const policy::SignalVerdict& verdict = pressure.signals[signal];
    const Amount threshold = policy::guard_threshold(verdict);
    if (!verdict.level || threshold == Amount()) continue;
    Range& range = free_space_[signal];
    range = {std::min(range.lowest, verdict.level->available),
             std::max(range.highest, verdict.level->available)};
    free_space_moved_ |= range.highest - range.lowest > policy::noise_at(threshold);
    latest_free_space_[signal] = {verdict.level->available, verdict.level->available};
  }
}

void DiskWalker::request(const probes::HostLayout& host, bool hurried, Instant now) {
  // Nobody waits for a walk that only completes the last.
  hurried = hurried && !survey_stands();
  if (walk_) {
    if (hurried && !walk_->hurried_at) {
      walk_->hurried_at = now;
      walk_->progress.set_deadline(now);
    }
    return;
  }
  const Duration rest = std::min(survey_.time_for_pods, kWalkLifetime) *
                        (hurried ? kHurriedRestPerWalk : kRestPerWalk);
  if (now < ended_at_ + rest || hung_.size() >= kMostHungWalks) return;
  try {
    if (!worker_) worker_ = std::make_unique<Worker>("walk-disks");
  } catch (const std::system_error& error) {
    return trouble_.failed(fmt::format("no thread to walk the disks: {}", error.what()), now);
  }

  std::set<std::string> hung_places;
  for (const auto& walk : hung_) hung_places.insert(walk->hung_in);
  walk_ = std::make_shared<Walk>(std::move(hung_places));
  walk_->memory = memory_;
  walk_->announce = announce_;
  walk_->began_at = walk_->stepped_at = now;
  if (hurried) walk_->hurried_at = now;
  if (!survey_stands()) {
    trusted_ = free_space_moved_ = false;
    free_space_ = latest_free_space_;
  }
  worker_->submit([walk = walk_, host, pace = probes::SurveyPace{step_, hurried}] {
    set_io_class(0, IoClass::Idle);
    walk->thread = ::gettid();
    walk->survey = probes::survey_disks(host, pace, walk->memory, walk->progress);
    walk->ended = true;
    const std::lock_guard lock(walk->mutex);
    if (walk->announce) walk->announce();
  });
}

bool DiskWalker::take_result(Instant now) {
  const auto walk = std::exchange(walk_, nullptr);
  memory_ = std::move(walk->memory);
  survey_ = std::move(walk->survey);
  ended_at_ = now;
  const Duration took = now - walk->began_at;
  trusted_ = took <= kWalkLifetime;
  seconds_->Increment(seconds_of(took));
  (trusted_ ? done_ : too_slow_)->Increment();
  // If the host's folders took the time, the next walk need not repeat them.
  if (survey_.time_for_pods > kWalkLifetime) {
    trouble_.failed(fmt::format("measuring pods' disk use took {}, too long to act on",
                                format_duration(survey_.time_for_pods)),
                    now);
  }
  return trusted_;
}

void DiskWalker::watch_progress(Instant now) {
  Walk& walk = *walk_;
  if (walk.hurried_at && now - *walk.hurried_at > kLongestIdleHurry && walk.thread != 0) {
    set_io_class(walk.thread.exchange(0), IoClass::BestEffort);
  }
  const std::int64_t steps = walk.progress.steps();
  if (std::exchange(walk.steps, steps) != steps) walk.stepped_at = now;
  if (now - walk.stepped_at < kLongestStandstill) return;

  walk.hung_in = walk.progress.give_up();
  walk.hung_worker = std::move(worker_);
  given_up_->Increment();
  log(Severity::Warning,
      fmt::format(
          "gave up a walk of the disks: {} has not answered for {}. Later walks leave it out",
          walk.hung_in, format_duration(kLongestStandstill)));
  hung_.push_back(std::exchange(walk_, nullptr));
}

}  // namespace barostat::daemon
