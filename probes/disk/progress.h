#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>

#include "agent/base/units.h"

namespace barostat::probes {

// How far a walk has come, so that another thread can tell that it hangs, and where.
class WalkProgress {
 public:
  // `hung` are the places from which earlier walks have not returned.
  explicit WalkProgress(std::set<std::string> hung = {}) : hung_(std::move(hung)) {}

  // Each is false if the walk must not go there, or not go on.
  [[nodiscard]] bool enter(const std::string& place) {
    if (hung_.contains(place) || !step()) return false;
    const std::lock_guard lock(mutex_);
    place_ = place;
    return true;
  }
  [[nodiscard]] bool step() {
    ++steps_;
    return !given_up_;
  }

  // For the walks that may be cut short.
  void set_deadline(Instant deadline) { deadline_ = deadline; }
  [[nodiscard]] Instant deadline() const { return deadline_; }

  [[nodiscard]] std::int64_t steps() const { return steps_; }
  // Returns the place where it is.
  std::string give_up() {
    given_up_ = true;
    const std::lock_guard lock(mutex_);
    return place_;
  }

 private:
  std::set<std::string> hung_;
  std::atomic<std::int64_t> steps_ = 0;
  std::atomic<bool> given_up_ = false;
  std::atomic<Instant> deadline_ = Instant::max();
  std::mutex mutex_;
  std::string place_;
};

}  // namespace barostat::probes
