#include "agent/daemon/eviction/eviction_metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include "agent/policy/eviction/explanation.h"

namespace barostat::daemon {
namespace {

constexpr std::array kEvictionFailures{
    EvictionFailure::DisruptionBudget, EvictionFailure::PodGone,  EvictionFailure::Unreachable,
    EvictionFailure::Forbidden,        EvictionFailure::ApiError, EvictionFailure::Kill};

const char* reason_label(EvictionFailure failure) {
  switch (failure) {
    case EvictionFailure::DisruptionBudget: return "disruption_budget";
    case EvictionFailure::PodGone: return "pod_gone";
    case EvictionFailure::Unreachable: return "unreachable";
    case EvictionFailure::Forbidden: return "forbidden";
    case EvictionFailure::ApiError: return "api_error";
    case EvictionFailure::Kill: return "kill_failed";
  }
  return "";
}

prometheus::Labels resource_label(Resource resource) {
  return {{"resource", std::string(name_of(resource))}};
}

prometheus::Labels withheld_labels(Resource resource, policy::Method method) {
  return {{"resource", std::string(name_of(resource))}, {"method", std::string(name_of(method))}};
}

prometheus::Labels eviction_labels(Resource resource, Qos qos, policy::Method method) {
  return {{"resource", std::string(name_of(resource))},
          {"qos", std::string(name_of(qos))},
          {"method", std::string(name_of(method))}};
}

}  // namespace

struct EvictionMetrics::Families {
  prometheus::Family<prometheus::Counter>& evictions;
  prometheus::Family<prometheus::Counter>& host_kills;
  prometheus::Family<prometheus::Counter>& failures;
  prometheus::Family<prometheus::Counter>& withheld;
  prometheus::Gauge& pods;
};

EvictionMetrics::EvictionMetrics(prometheus::Registry& registry)
    : families_(new Families{
          prometheus::BuildCounter()
              .Name("barostat_evictions_total")
              .Help("Pods evicted through the API, and pods killed as the last resort.")
              .Register(registry),
          prometheus::BuildCounter()
              .Name("barostat_host_kills_total")
              .Help("Processes of host services killed as the last resort.")
              .Register(registry),
          prometheus::BuildCounter()
              .Name("barostat_eviction_failures_total")
              .Help("Evictions and kills that were refused or failed.")
              .Register(registry),
          prometheus::BuildCounter()
              .Name("barostat_withheld_actions_total")
              .Help("Evictions and kills that would have been made, but for a lower mode.")
              .Register(registry),
          prometheus::BuildGauge()
              .Name("barostat_pods")
              .Help("Unfinished pods that are known on this node.")
              .Register(registry)
              .Add({})}) {
  for (const Resource resource : kResources) {
    families_->withheld.Add(withheld_labels(resource, policy::Method::Evict));
    if (has_last_resort(resource)) {
      families_->host_kills.Add(resource_label(resource));
      families_->withheld.Add(withheld_labels(resource, policy::Method::Kill));
    }
    for (const Qos qos : kQosClasses) {
      families_->evictions.Add(eviction_labels(resource, qos, policy::Method::Evict));
      if (has_last_resort(resource)) {
        families_->evictions.Add(eviction_labels(resource, qos, policy::Method::Kill));
      }
    }
  }
  for (const EvictionFailure failure : kEvictionFailures) {
    families_->failures.Add({{"reason", reason_label(failure)}});
  }
}

EvictionMetrics::~EvictionMetrics() = default;

void EvictionMetrics::count(const policy::Action& action) {
  const Resource resource = resource_of(action.shortage.signal);
  if (action.consumer.kind == policy::Kind::Service)
    return families_->host_kills.Add(resource_label(resource)).Increment();
  families_->evictions.Add(eviction_labels(resource, action.pod.qos, action.method)).Increment();
}

void EvictionMetrics::count_withheld(const policy::Action& action) {
  families_->withheld.Add(withheld_labels(resource_of(action.shortage.signal), action.method))
      .Increment();
}

void EvictionMetrics::count(EvictionFailure failure) {
  families_->failures.Add({{"reason", reason_label(failure)}}).Increment();
}

void EvictionMetrics::set_pods(std::size_t count) {
  families_->pods.Set(static_cast<double>(count));
}

}  // namespace barostat::daemon
