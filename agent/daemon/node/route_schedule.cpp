#include "agent/daemon/node/route_schedule.h"

#include <algorithm>

namespace barostat::daemon {
namespace {

constexpr Duration kRouteCheckInterval = 10min;
// After this long with no need to ask, the next trouble counts as a new one.
constexpr Duration kRouteCalm = 2min;

}  // namespace

void RouteSchedule::ask_now() {
  routine_at_ = {};
  suspicions_.reset();
}

void RouteSchedule::set_taint_missing(bool missing, Duration patience, Instant now) {
  patience_ = patience;
  if (!missing) {
    missing_since_.reset();
  } else if (!missing_since_) {
    missing_since_ = now;
  }
}

void RouteSchedule::on_request(Instant now) {
  if (now - last_request_ > kRouteCalm) suspicions_.reset();
  if (suspected_ || missing_since_) suspicions_.delay(now);
  suspected_ = false;
  last_request_ = now;
  routine_at_ = now + kRouteCheckInterval;
}

void RouteSchedule::on_failure(Instant now, Duration retry_after) {
  routine_at_ = {};
  failures_.delay(now, retry_after);
}

Instant RouteSchedule::due_at() const {
  Instant due = routine_at_;
  if (suspected_) due = std::min(due, suspicions_.not_before());
  if (missing_since_) {
    due = std::min(due, std::max(*missing_since_ + patience_, suspicions_.not_before()));
  }
  return std::max(due, failures_.not_before());
}

}  // namespace barostat::daemon
