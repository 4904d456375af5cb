#include "agent/daemon/signal_metrics.h"

#include <fmt/core.h>
#include <prometheus/metric_family.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/base/version.h"

namespace barostat::daemon {
namespace {

using policy::SignalStatus;
using SeriesLabels = std::vector<std::pair<std::string_view, std::string_view>>;

class Families {
 public:
  void add(const std::string& name, const char* help, const SeriesLabels& labels, double value) {
    const std::string full_name = "barostat_" + name;
    auto family = std::find_if(all.begin(), all.end(),
                               [&](const auto& known) { return known.name == full_name; });
    if (family == all.end()) {
      using prometheus::MetricType;
      const auto type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
      family = all.insert(all.end(), {full_name, help, type, {}});
    }
    auto& series = family->metric.emplace_back();
    for (const auto& label : labels) {
      series.label.push_back({std::string(label.first), std::string(label.second)});
    }
    series.gauge.value = series.counter.value = value;
  }

  std::vector<prometheus::MetricFamily> all;
};

void add_signal_state(Families& families, std::string_view signal, SignalStatus status) {
  for (const auto state :
       {SignalStatus::Ok, SignalStatus::Low, SignalStatus::Unknown, SignalStatus::Unsupported}) {
    families.add("signal_state", "1 for the state that the signal is in.",
                 {{"signal", signal}, {"state", name_of(state)}}, state == status);
  }
}

void add_signal(Families& families, Signal signal, const policy::SignalVerdict& verdict) {
  add_signal_state(families, name_of(signal), verdict.status);
  if (!verdict.level) return;
  const auto add = [&](const char* what, const char* help, SeriesLabels labels, Amount amount) {
    labels.emplace_back("signal", name_of(signal));
    families.add(fmt::format("signal_{}_{}", what, row_of(resource_of(signal)).unit), help, labels,
                 static_cast<double>(amount.count()));
  };
  constexpr const char* kThresholdHelp = "Under this there is pressure.";
  add("available", "What is left.", {}, verdict.level->available);
  add("capacity", "What there is in all.", {}, verdict.level->capacity);
  if (verdict.hard) add("threshold", kThresholdHelp, {{"kind", "hard"}}, verdict.hard->value);
  if (verdict.soft) add("threshold", kThresholdHelp, {{"kind", "soft"}}, verdict.soft->value);
  const policy::Limits& limits = verdict.limits;
  if (!limits.pods) return;
  constexpr const char* kLimitHelp =
      "What is left under each limit, where the pods have one of their own.";
  add("limit_available", kLimitHelp, {{"limit", "node"}}, limits.node.available);
  add("limit_available", kLimitHelp, {{"limit", "pods"}}, limits.pods->available);
  families.add("signal_bound_by",
               "1 for the limit that binds, where the pods have one of their own.",
               {{"condition", name_of(condition_of(signal))},
                {"limit", limits.binding_name()},
                {"signal", name_of(signal)}},
               1);
}

void add_memory_details(Families& families, const SignalMetrics::Snapshot& snapshot) {
  if (snapshot.kubelet_memory_available) {
    families.add("kubelet_memory_available_bytes", "memory.available by the kubelet's formula.", {},
                 static_cast<double>(snapshot.kubelet_memory_available->count()));
  }
  if (snapshot.stall) {
    constexpr const char* kHelp = "Time in which some or all tasks waited for memory (PSI).";
    families.add("memory_stall_seconds_total", kHelp, {{"kind", "some"}},
                 seconds_of(snapshot.stall->some_total));
    families.add("memory_stall_seconds_total", kHelp, {{"kind", "full"}},
                 seconds_of(snapshot.stall->full_total));
  }
  if (const auto share = snapshot.pressure.stall.share) {
    families.add("memory_stall_ratio",
                 "Share of the last 5 s in which all tasks waited for memory.", {}, *share);
  }
  if (const auto share = snapshot.stall_threshold_share) {
    families.add("memory_stall_threshold_ratio", "Over this a node short of memory is thrashing.",
                 {}, *share);
  }
}

void add_address_use(Families& families, const probes::AddressUse& use) {
  families.add("cni_addresses_used", "Leases in the fullest of host-local's range sets.", {},
               static_cast<double>(use.used));
  families.add("cni_addresses_capacity", "Addresses in that range set.", {},
               static_cast<double>(use.capacity));
}

}  // namespace

void SignalMetrics::publish(Snapshot snapshot) {
  const std::lock_guard lock(mutex_);
  snapshot_ = std::move(snapshot);
}

std::vector<prometheus::MetricFamily> SignalMetrics::Collect() const {
  std::unique_lock lock(mutex_);
  const Snapshot snapshot = snapshot_;
  lock.unlock();

  const policy::Pressure& pressure = snapshot.pressure;
  Families families;
  families.add("build_info", "Always 1; the label gives the version.", {{"version", version()}}, 1);
  for (const Mode mode : {Mode::Observe, Mode::Taint, Mode::Evict}) {
    families.add("mode", "1 for the mode in force.", {{"mode", name_of(mode)}},
                 mode == snapshot.mode);
  }
  families.add("api_reachable", "1 while the Node exists and requests get through.", {},
               snapshot.api_reachable);
  for (const Signal signal : kSignals) {
    if (!pressure.signals[signal].redundant) add_signal(families, signal, pressure.signals[signal]);
  }
  if (snapshot.addresses) add_address_use(families, *snapshot.addresses);
  add_memory_details(families, snapshot);
  for (const Condition condition : kConditions) {
    for (const auto status :
         {ConditionStatus::True, ConditionStatus::False, ConditionStatus::Unknown}) {
      families.add("condition", "1 for the status that the condition has.",
                   {{"condition", name_of(condition)}, {"status", lower_case(name_of(status))}},
                   status == pressure.conditions[condition].status);
    }
  }
  return std::move(families.all);
}

}  // namespace barostat::daemon
