#pragma once

#include "agent/daemon/eviction/decision_log.h"
#include "agent/daemon/eviction/eviction_request.h"
#include "agent/daemon/eviction/pod_cache.h"
#include "agent/policy/own_limit/outlook.h"

namespace barostat::daemon {

// Carries out `evict-at-limit`. It has a rate limit and a thread of its own, so that no tenant can
// delay an eviction that the node needs.
class LimitEvictor {
 public:
  LimitEvictor(const Services& services, PodCache& cache, DecisionLog& decisions);

  void step(const policy::LimitOutlook& outlook, const policy::EvictionSettings& settings,
            Mode mode, Instant now);

 private:
  struct Request {
    Pod pod;
    policy::OwnLimit own;

    // Never zero, which would delete the pod without waiting for its containers.
    [[nodiscard]] std::chrono::seconds grace() const {
      return std::max<std::chrono::seconds>(pod.grace, 1s);
    }
  };

  void on_read(const Request& request, const client::ApiResult<FreshFacts>& fresh);
  [[nodiscard]] std::string why_outdated(const Request& request,
                                         const std::optional<Pod>& fresh) const;
  void on_reply(const Request& request, const client::ApiResult<Done>& reply);
  void on_failure(const Request& request, policy::Answer answer, const std::string& cause);
  // Whether this is news, which each outcome is once for a pod.
  bool tell(const Request& request, const std::string& outcome, const std::string& message);

  Services services_;
  PodCache& cache_;
  DecisionLog& decisions_;
  Mode mode_ = Mode::Observe;
  policy::EvictionSettings settings_;
  policy::RateLimiter limiter_;
  std::map<std::string, std::set<std::string>> told_;  // outcomes, by UID on the host
  std::map<std::string, prometheus::Counter*> outcomes_;
  Worker sender_{"evict-limit"};
};

}  // namespace barostat::daemon
