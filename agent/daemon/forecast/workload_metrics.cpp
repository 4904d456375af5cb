#include "agent/daemon/forecast/workload_metrics.h"

#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include <algorithm>

#include "agent/model/owner.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::daemon {
namespace {

struct WorkloadUse {
  MetricLabels labels;
  Amount use;
  std::optional<Amount> per_hour;
  bool leaking = false;
};

// A host service has no namespace.
MetricLabels workload_labels(const std::string& namespace_name, const std::string& workload) {
  return {{"namespace", namespace_name}, {"workload", workload}};
}

// Those that leak, then the largest.
std::vector<WorkloadUse> top_workloads(const policy::Consumers& consumers) {
  std::map<MetricLabels, WorkloadUse> by_labels;
  for (const policy::Consumer& one : consumers.all) {
    if (one.is_pod && one.workload.empty()) continue;
    WorkloadUse& sum =
        by_labels[workload_labels(one.namespace_name, one.is_pod ? one.workload : one.name)];
    sum.use += one.use;
    if (one.growth_per_hour) sum.per_hour = sum.per_hour.value_or(Amount()) + *one.growth_per_hour;
    sum.leaking = sum.leaking || one.leaking;
  }
  std::vector<WorkloadUse> top;
  for (auto& [labels, sum] : by_labels) {
    sum.labels = labels;
    const auto place = std::find_if(top.begin(), top.end(), [&use = sum](const WorkloadUse& other) {
      return std::tie(use.leaking, use.use) > std::tie(other.leaking, other.use);
    });
    top.insert(place, std::move(sum));
    if (top.size() > WorkloadMetrics::kTopWorkloads) top.pop_back();
  }
  return top;
}

}  // namespace

WorkloadMetrics::WorkloadMetrics(prometheus::Registry& registry)
    : memory_(registry, "barostat_workload_memory_bytes", "What ending a top workload would free."),
      memory_growth_(registry, "barostat_workload_memory_growth_bytes_per_second",
                     "How fast it grows beyond its usual use."),
      pids_(registry, "barostat_workload_pids", "The threads of a top workload."),
      pid_growth_(registry, "barostat_workload_pid_growth_per_second",
                  "How fast it grows beyond its usual use."),
      leaking_(registry, "barostat_workload_leaking", "1 for a top workload that leaks."),
      victims_(prometheus::BuildCounter()
                   .Name("barostat_workload_victims_total")
                   .Help("Evictions and kills of the latest victims, made or withheld.")
                   .Register(registry)) {}

void WorkloadMetrics::set_enabled(bool enabled) {
  enabled_ = enabled;
  if (enabled) return;
  publish({}, {});
  keep_victims(0);
}

void WorkloadMetrics::publish(const policy::Consumers& memory, const policy::Consumers& pids) {
  GaugeSet::Values leaking;
  const auto fill = [&](Resource resource, const policy::Consumers& consumers, GaugeSet& use,
                        GaugeSet& growth) {
    GaugeSet::Values uses;
    GaugeSet::Values growths;
    for (WorkloadUse& one : top_workloads(consumers)) {
      uses[one.labels] = static_cast<double>(one.use.count());
      if (one.per_hour) {
        growths[one.labels] = static_cast<double>(one.per_hour->count()) / seconds_of(1h);
      }
      one.labels["resource"] = name_of(resource);
      leaking[one.labels] = one.leaking ? 1 : 0;
    }
    use.replace(uses);
    growth.replace(growths);
  };
  fill(Resource::Memory, memory, memory_, memory_growth_);
  fill(Resource::Pids, pids, pids_, pid_growth_);
  leaking_.replace(leaking);
}

void WorkloadMetrics::count(const policy::Action& action, bool withheld) {
  if (!enabled_) return;
  MetricLabels labels =
      workload_labels(action.pod.ref.namespace_name, action.consumer.kind == policy::Kind::Service
                                                         ? policy::consumer_name(action.consumer)
                                                         : workload_name(action.pod));
  labels["method"] = name_of(action.method);
  labels["outcome"] = withheld ? "withheld" : "done";
  prometheus::Counter& counter = victims_.Add(labels);
  counter.Increment();
  std::erase(victim_series_, &counter);
  victim_series_.push_back(&counter);
  keep_victims(kVictimSeries);
}

void WorkloadMetrics::keep_victims(std::size_t most) {
  for (; victim_series_.size() > most; victim_series_.pop_front()) {
    victims_.Remove(victim_series_.front());
  }
}

}  // namespace barostat::daemon
