#include "agent/daemon/forecast/forecaster.h"

#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/daemon/forecast/top_report.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::daemon {
namespace {

MetricLabels signal_label(Signal signal) { return {{"signal", std::string(name_of(signal))}}; }

}  // namespace

Forecaster::Forecaster(const Services& services, policy::Evictor& evictor, const PodCache& cache,
                       WorkloadMetrics& workloads)
    : services_(services),
      evictor_(evictor),
      cache_(cache),
      workloads_(workloads),
      due_at_(monotonic_now() + policy::kForecastPeriod),
      time_left_(services.registry, "barostat_time_to_threshold_seconds",
                 "At the present steady growth. Absent with none, and 0 under the threshold."),
      leak_counts_(services.registry, "barostat_leaks",
                   "Workloads that are leaking toward the signal's threshold.") {
  auto& family = prometheus::BuildCounter()
                     .Name("barostat_leak_warnings_total")
                     .Help("Leaks that were warned of.")
                     .Register(services.registry);
  for (const Signal signal : kEvictionSignals)
    warnings_[signal] = &family.Add(signal_label(signal));
}

void Forecaster::step(const policy::Pressure& pressure, Instant now) {
  if (now < due_at_) return;
  due_at_ = now + policy::kForecastPeriod;
  GaugeSet::Values times;
  GaugeSet::Values counts;
  for (const Signal signal : kEvictionSignals) {
    const policy::SignalVerdict& verdict = pressure.signals[signal];
    thresholds_[signal] = policy::guard_threshold(verdict);
    policy::Forecast& forecast = forecasts_[signal] =
        evictor_.forecast_leaks(signal, verdict, cache_.pods(), now);
    if (is_forestalled(signal, pressure)) forecast.leaks.clear();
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
  if (workloads_.enabled()) {
    workloads_.publish(consumers(Signal::MemoryAvailable), consumers(Signal::PidAvailable));
  }
}

void Forecaster::warn(Signal signal, const policy::Leak& leak) {
  const std::string message = printable(describe_leak(signal, leak));
  LogFields fields{{"OUTCOME", "leaking"},
                   {"SIGNAL", std::string(name_of(signal))},
                   {"GROWTH_PER_HOUR", std::to_string(leak.trend.per_hour.count())},
                   {"SECONDS_LEFT", std::to_string(leak.time_left / 1s)}};
  client::Event event{.warning = true, .reason = "Leaking", .message = message};
  if (const auto& pod = leak.pod) {
    fields.emplace_back("POD", full_name(pod->ref));
    event.pod = pod->ref;
    event.owner = owner_of(*pod);
  } else if (policy::is_service(leak.consumer)) {
    fields.emplace_back("UNIT", policy::unit_of(leak.consumer));
  }
  if (policy::names_folder(leak.consumer)) {
    fields.emplace_back("FOLDER", policy::consumer_name(leak.consumer, nullptr));
  }
  log(Severity::Warning, message, fields);
  services_.record_event(std::move(event));
  warnings_[signal]->Increment();
}

policy::Consumers Forecaster::consumers(Signal signal) const {
  return list_consumers(signal, evictor_.histories()[signal], cache_.pods(), forecasts_[signal],
                        thresholds_[signal]);
}

Signal Forecaster::signal_for(Resource resource, const policy::Pressure& pressure) const {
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

Json Forecaster::top(Signal signal, const policy::SignalVerdict& verdict,
                     const policy::Usage& usage, Instant now) const {
  if (!verdict.level) return top_report(signal, verdict, {}, {});
  const Amount threshold = policy::guard_threshold(verdict);
  policy::History history = evictor_.histories()[signal];
  record_usage(history, usage, *verdict.level, threshold, now);
  const auto headroom = policy::headroom_of(verdict);
  const policy::Forecast forecast =
      headroom ? make_forecast(signal, history, cache_.pods(), *headroom, now) : policy::Forecast();
  return top_report(signal, verdict, forecast,
                    list_consumers(signal, history, cache_.pods(), forecast, threshold));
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
