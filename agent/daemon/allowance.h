#pragma once

#include "agent/base/units.h"

namespace barostat::daemon {

// Allows `burst` at once, and then one in each `spacing`.
class Allowance {
 public:
  Allowance(int burst, Duration spacing) : burst_(burst), spacing_(spacing) {}

  [[nodiscard]] Instant not_before() const { return spent_until_ - spacing_ * (burst_ - 1); }
  void spend(Instant now) { spent_until_ = std::max(spent_until_, now) + spacing_; }

 private:
  int burst_;
  Duration spacing_;
  Instant spent_until_;
};

}  // namespace barostat::daemon
