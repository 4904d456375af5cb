#pragma once

#include <cstddef>
#include <memory>

#include "agent/daemon/services.h"
#include "agent/policy/eviction/evictor.h"

namespace barostat::daemon {

enum class EvictionFailure { DisruptionBudget, PodGone, Unreachable, Forbidden, ApiError, Kill };

// Every series exists from zero. No label names a pod.
class EvictionMetrics {
 public:
  explicit EvictionMetrics(prometheus::Registry& registry);
  ~EvictionMetrics();

  void count(const policy::Action& action);
  void count_withheld(const policy::Action& action);
  void count(EvictionFailure failure);
  void set_pods(std::size_t count);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace barostat::daemon
