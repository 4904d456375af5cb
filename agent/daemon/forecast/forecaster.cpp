#include "agent/daemon/forecast/forecaster.h"

#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include "agent/base/text.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::daemon {
namespace {

constexpr Duration kWorkloadSeriesPeriod = 20s;

MetricLabels signal_label(Signal signal) { return {{"signal", std::string(name_of(signal))}}; }

}  // namespace

Forecaster::Forecaster(const Services& services, policy::Round& round, const PodCache& cache,
                       WorkloadMetrics& workloads)
    : services_(services),
      round_(round),
      cache_(cache),
      workloads_(workloads),
      time_left_(services.registry, "barostat_time_to_threshold_seconds",
                 "At the pace of the present leaks. Absent with none, and 0 under the threshold."),
      leak_counts_(services.registry, "barostat_leaks",
                   "Workloads that are leaking toward the signal's threshold.") {
  auto& family = prometheus::BuildCounter()
                     .Name("barostat_leak_warnings_total")
                     .Help("Leaks that were warned of.")
                     .Register(services.registry);
  for (const Signal signal : kEvictionSignals)
    warnings_[signal] = &family.Add(signal_label(signal));
}

void Forecaster::step(bool measured, Instant now) {
  const bool is_due = now >= due_at_;
  if (!measured && !is_due) return;
  GaugeSet::Values times;
  GaugeSet::Values counts;
  for (const Signal signal : kEvictionSignals) {
    const policy::Forecast& forecast = forecasts_[signal] = round_.take_forecast(signal);
    for (const policy::Leak& leak : forecast.leaks) {
      if (leak.is_news) warn(signal, leak);
    }
    counts[signal_label(signal)] = static_cast<double>(forecast.leaks.size());
    if (const auto time = forecast.time_to_threshold) {
      times[signal_label(signal)] = static_cast<double>(*time / 1s);
    }
  }
  time_left_.replace(times);
  leak_counts_.replace(counts);
  if (is_due) due_at_ = now + kWorkloadSeriesPeriod;
  if (is_due && workloads_.enabled()) {
    workloads_.publish(consumers(Signal::MemoryAvailable), consumers(Signal::PidAvailable));
  }
}

void Forecaster::warn(Signal signal, const policy::Leak& leak) {
  const std::string message = printable(describe_leak(signal, leak));
  LogFields fields{{"OUTCOME", "leaking"},
                   {"SIGNAL", std::string(name_of(signal))},
                   {"GROWTH_PER_HOUR", std::to_string(leak.growth.per_hour.count())},
                   {"SECONDS_LEFT", std::to_string(leak.time_left / 1s)}};
  client::Event event{.warning = true, .reason = "Leaking", .message = message};
  if (const auto& pod = leak.pod) {
    fields.emplace_back("POD", full_name(pod->ref));
    // A volume's path is the host's, and so is not for its pod's namespace.
    if (leak.consumer.is_folder()) {
      services_.record_event(event);
      event.message =
          printable(describe_leak(signal, leak, "a volume of pod " + full_name(pod->ref)));
    }
    event.pod = pod->ref;
    event.owner = owner_of(*pod);
  } else if (leak.consumer.kind == policy::Kind::Service) {
    fields.emplace_back("UNIT", policy::consumer_name(leak.consumer));
  }
  if (leak.consumer.is_folder()) {
    fields.emplace_back("FOLDER", policy::consumer_name(leak.consumer));
  }
  log(Severity::Warning, message, fields);
  services_.record_event(std::move(event));
  warnings_[signal]->Increment();
}

policy::Consumers Forecaster::consumers(Signal signal) const {
  return round_.consumers(signal, cache_.pods());
}

Signal Forecaster::signal_for(Resource resource) const {
  const policy::Pressure& pressure = round_.evicting();
  const auto time_left = [&](Signal signal) {
    if (pressure.signals[signal].status == policy::SignalStatus::Low) return Duration();
    return forecasts_[signal].time_to_threshold.value_or(Duration::max());
  };
  Signal soonest = telling_signal_of(resource, pressure);
  for (const Signal signal : kEvictionSignals) {
    if (resource_of(signal) == resource && time_left(signal) < time_left(soonest)) soonest = signal;
  }
  return soonest;
}

Warned Forecaster::warned() const {
  Warned warned;
  for (const Signal signal : kEvictionSignals) {
    for (const policy::Leak& leak : forecasts_[signal].leaks) {
      warned.emplace(
          leak.pod ? full_workload_name(*leak.pod) : policy::consumer_name(leak.consumer),
          name_of(signal));
    }
  }
  return warned;
}

Json Forecaster::leaks() const {
  Json list = Json::array();
  for (const Signal signal : kEvictionSignals) {
    for (const policy::Leak& leak : forecasts_[signal].leaks) {
      list.push_back(describe_leak(signal, leak));
    }
  }
  return list;
}

}  // namespace barostat::daemon
