#include "tests/simulation/limited_pod.h"

namespace barostat::testing {
namespace {

constexpr double kSecondsAtRest = 30;

Amount amount_in_mib(double mib) { return scaled(amount_of(mebibytes(1)), mib); }

}  // namespace

LimitedPod::LimitedPod(double limit, Curve use, bool seen_to_start)
    : limit_(amount_in_mib(limit)), use_(std::move(use)) {
  if (seen_to_start) history_.measured_at = now();
}

Instant LimitedPod::now() const {
  return Instant(24h) + std::chrono::round<Duration>(1s * seconds);
}

void LimitedPod::measure(Amount use) {
  const policy::ConsumerId id{policy::Kind::Pod, pod.host_uid};
  policy::Use whole{.reclaimable = use, .containers = {{"main", use}}};
  whole.limit = whole.container_limits["main"] = limit_;
  const policy::Usage usage{{id, whole}};
  const Level roomy{amount_in_mib(8192), amount_in_mib(16384)};
  record_usage(history_, {Resource::Memory, usage, {}, roomy, amount_in_mib(800), now()});
  const policy::LimitOutlook outlook = look_at_limits(history_, {pod}, usage, settings);
  ++measurements;
  measurement_due_at_ = seconds + kSecondsAtRest;
  peek_ = outlook.peeks.empty() ? std::nullopt : std::optional(outlook.peeks.front());
  peek_due_at_ = seconds + (peek_ ? seconds_of(peek_->period) : 0);
  own = outlook.nearest.at(id);
  if (own.is_news) warned_at.push_back(seconds);
  if (own.leaks && !leaked_at) leaked_at = seconds;
  if (own.due_at_share) due_at = seconds;
}

void LimitedPod::run(double duration_seconds) {
  if (std::exchange(killed_at, std::nullopt)) leaked_at.reset();
  for (const double end = seconds + duration_seconds; seconds < end && !due_at && !killed_at;
       ++seconds) {
    const Amount use = amount_in_mib(use_(seconds - started_at_));
    if (use >= limit_) {
      record_oom_kill(history_, {policy::Kind::Pod, pod.host_uid}, "main", now());
      killed_at = measurement_due_at_ = started_at_ = seconds;
    } else if (seconds >= measurement_due_at_) {
      measure(use);
    } else if (peek_ && seconds >= peek_due_at_) {
      peek_due_at_ = seconds + seconds_of(peek_->period);
      if (use > peek_->level) measure(use);
    }
  }
}

}  // namespace barostat::testing
