#include "agent/daemon/eviction/pod_cache.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <tuple>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/store/pod_copy.h"

namespace barostat::daemon {
namespace {

// A rollout changes many pods in a row.
constexpr Duration kPodCopyDelay = 250ms;

bool named_before(const Pod& pod, const PodRef& other) {
  return std::tie(pod.ref.namespace_name, pod.ref.name) <
         std::tie(other.namespace_name, other.name);
}

}  // namespace

PodCache::PodCache(const Services& services, Task on_change, OnKubeletEviction on_kubelet_eviction)
    : loop_(services.loop),
      client_(services.client),
      runtime_(services.runtime),
      on_change_(std::move(on_change)),
      on_kubelet_eviction_(std::move(on_kubelet_eviction)),
      save_timer_(loop_, [this] { save(); }) {
  if (auto copy = store::read_pod_copy(runtime_.folder())) {
    pods_ = std::move(*copy);
    last_addressed_ = policy::last_addressed(pods_, {}, wall_now());
    log(Severity::Info,
        fmt::format("going by the last run's list of pods ({}) until a new one comes",
                    pods_.size()));
  } else if (copy.error().system_code != ENOENT) {
    log(Severity::Warning, "ignoring the last run's list of pods: " + copy.error().message);
  }
  thread_ = std::thread([this] { follow(); });
}

PodCache::~PodCache() {
  client_.stop();
  thread_.join();
}

void PodCache::follow() {
  pthread_setname_np(pthread_self(), "watch-pods");
  TroubleLog outage;
  TroubleLog malformed;
  const auto heard = [&] { outage.recovered("following this node's pods again"); };
  client_.follow_pods({
      .on_list =
          [&](std::vector<Pod> pods) {
            heard();
            loop_.post([this, all = std::move(pods)]() mutable { replace(std::move(all)); });
          },
      .on_change =
          [&](Pod pod) {
            heard();
            loop_.post([this, one = std::move(pod)]() mutable { put(std::move(one)); });
          },
      .on_gone = [&](PodRef pod) { loop_.post([this, ref = std::move(pod)] { drop(ref); }); },
      .on_malformed =
          [&](const Error& error) {
            malformed.failed("skipping a malformed pod: " + error.message, monotonic_now());
          },
      .on_failure =
          [&](const client::ApiError& error) {
            outage.failed(
                "cannot follow this node's pods, so the last list stands: " + error.message,
                monotonic_now());
          },
      .on_evicted_by_kubelet =
          [&](const PodRef& pod, const std::string& message) {
            loop_.post([this, pod, message] { tell_of_eviction(pod, message); });
          },
  });
}

void PodCache::replace(std::vector<Pod> pods) {
  std::erase_if(pods, [](const Pod& pod) { return pod.finished; });
  std::sort(pods.begin(), pods.end(),
            [](const Pod& a, const Pod& b) { return named_before(a, b.ref); });
  listed_ = true;
  if (pods == pods_) return;
  pods_ = std::move(pods);
  changed();
}

void PodCache::put(Pod pod) {
  if (pod.finished) return drop(pod.ref);
  const auto place = std::lower_bound(pods_.begin(), pods_.end(), pod.ref, named_before);
  if (place == pods_.end() || named_before(pod, place->ref)) {
    pods_.insert(place, std::move(pod));
  } else if (*place != pod) {
    *place = std::move(pod);
  } else {
    return;
  }
  changed();
}

void PodCache::refresh(Pod pod) {
  const auto is_it = [&](const Pod& one) { return one.ref == pod.ref; };
  if (std::any_of(pods_.begin(), pods_.end(), is_it)) put(std::move(pod));
}

void PodCache::drop(const PodRef& pod) {
  if (std::erase_if(pods_, [&](const Pod& one) { return one.ref == pod; }) > 0) changed();
}

// The kubelet gives the same reason for a new pod that it refuses.
void PodCache::tell_of_eviction(const PodRef& pod, const std::string& message) const {
  const auto known = std::ranges::find(pods_, pod, &Pod::ref);
  if (known != pods_.end() && known->started_at) on_kubelet_eviction_(pod, message);
}

void PodCache::warn_of_slips() {
  std::set<std::string> slips;
  for (const Pod& pod : pods_) {
    if (pod.slip.empty()) continue;
    const std::string& slip = *slips.insert("pod " + full_name(pod.ref) + ": " + pod.slip).first;
    if (!slips_.contains(slip)) log(Severity::Warning, slip);
  }
  slips_ = std::move(slips);
}

void PodCache::changed() {
  last_addressed_ = policy::last_addressed(pods_, last_addressed_, wall_now());
  warn_of_slips();
  if (!std::exchange(save_pending_, true)) save_timer_.set(monotonic_now() + kPodCopyDelay);
  on_change_();
}

void PodCache::save() {
  save_pending_ = false;
  runtime_.put(store::pod_copy_file(pods_));
}

}  // namespace barostat::daemon
