#pragma once

#include <optional>

#include "agent/base/back_off.h"

namespace barostat::daemon {

// When to ask the cluster again what it permits.
class RouteSchedule {
 public:
  // Something has changed: at once.
  void ask_now();
  // A write was refused: at once, but more slowly if that goes on.
  void suspect() { suspected_ = true; }
  // Likewise once a wanted taint has been missing for `patience`.
  void set_taint_missing(bool missing, Duration patience, Instant now);

  void on_request(Instant now);
  void on_failure(Instant now, Duration retry_after);
  void on_answer() { failures_.reset(); }

  [[nodiscard]] Instant due_at() const;

 private:
  Instant routine_at_;
  bool suspected_ = false;
  std::optional<Instant> missing_since_;
  Duration patience_{};
  Instant last_request_;
  BackOff suspicions_{1s, 30s, with_jitter};
  BackOff failures_{500ms, 15s, with_jitter};
};

}  // namespace barostat::daemon
