#include "agent/daemon/eviction/disk_walker.h"

#include <fmt/core.h>

#include "agent/base/text.h"
#include "agent/daemon/journal.h"

namespace barostat::daemon {
namespace {

// Walks take a quarter of the disk's time at most.
constexpr int kRestPerWalk = 3;
constexpr Duration kWalkLifetime = 2min;

}  // namespace

struct DiskWalker::Shared {
  std::mutex mutex;
  Task announce;  // empty once the walker is gone
  std::optional<PodDisks> result;
  probes::WritableLayers layers;  // only the walk touches these
};

DiskWalker::DiskWalker(const Services& services)
    : shared_(std::make_shared<Shared>()), worker_(std::make_unique<Worker>("walk-disks")) {
  shared_->announce = [&loop = services.loop, wake = services.wake] { loop.post(wake); };
}

DiskWalker::~DiskWalker() {
  const std::lock_guard lock(shared_->mutex);
  shared_->announce = nullptr;
  // The process is ending, and takes the thread with it.
  if (walking_ && !shared_->result) std::ignore = worker_.release();
}

void DiskWalker::request(const probes::HostLayout& host, Instant now) {
  if (walking_ || now < rests_until_) return;
  walking_ = true;
  began_at_ = now;
  worker_->submit([shared = shared_, host] {
    PodDisks disks = probes::measure_pod_disks(host, shared->layers);
    const std::lock_guard lock(shared->mutex);
    shared->result = std::move(disks);
    if (shared->announce) shared->announce();
  });
}

std::optional<PodDisks> DiskWalker::take(Instant now) {
  if (!walking_) return std::nullopt;
  const std::lock_guard lock(shared_->mutex);
  if (!shared_->result) return std::nullopt;
  auto result = std::exchange(shared_->result, std::nullopt);
  const Duration took = now - began_at_;
  walking_ = false;
  rests_until_ = now + kRestPerWalk * std::min(took, kWalkLifetime);
  if (took <= kWalkLifetime) return result;
  log(Severity::Warning,
      fmt::format("measuring pods' disk use took {}, too long to act on", format_duration(took)));
  return std::nullopt;
}

}  // namespace barostat::daemon
