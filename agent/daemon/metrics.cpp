#include "agent/daemon/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace barostat::daemon {
namespace {

prometheus::Family<prometheus::Counter>& add_counter_family(prometheus::Registry& registry,
                                                            const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

}  // namespace

struct Metrics::Parts {
  prometheus::Registry registry;
  SignalMetrics signals;
  prometheus::Family<prometheus::Counter>& requests = add_counter_family(
      registry, "barostat_api_requests_total", "Requests to the API; code 0 means no reply.");
  prometheus::Family<prometheus::Counter>& errors =
      add_counter_family(registry, "barostat_api_errors_total", "Requests to the API that failed.");
  prometheus::Family<prometheus::Counter>& reloads =
      add_counter_family(registry, "barostat_reloads_total", "Reloads of the settings.");
  prometheus::Family<prometheus::Histogram>& latency =
      prometheus::BuildHistogram()
          .Name("barostat_api_request_duration_seconds")
          .Help("Time that requests to the API took, watches aside.")
          .Register(registry);
  prometheus::Histogram& request_seconds =
      latency.Add({}, prometheus::Histogram::BucketBoundaries{0.005, 0.025, 0.1, 0.25, 1, 2.5, 10});
  prometheus::Counter& failed_requests = errors.Add({});
  prometheus::Counter& good_reloads = reloads.Add({{"result", "ok"}});
  prometheus::Counter& bad_reloads = reloads.Add({{"result", "refused"}});
  prometheus::Gauge& settings_refused =
      prometheus::BuildGauge()
          .Name("barostat_settings_refused")
          .Help("1 while the config files are refused, and the last good settings are in use.")
          .Register(registry)
          .Add({});
};

Metrics::Metrics() : parts_(std::make_unique<Parts>()) {}
Metrics::~Metrics() = default;

std::string Metrics::scrape() const {
  const prometheus::TextSerializer serializer;
  const prometheus::Serializer& to_text = serializer;
  return to_text.Serialize(parts_->signals.Collect()) +
         to_text.Serialize(parts_->registry.Collect());
}

prometheus::Registry& Metrics::registry() { return parts_->registry; }

SignalMetrics& Metrics::signals() { return parts_->signals; }

void Metrics::count_request(const client::RequestRecord& request) {
  parts_->requests
      .Add({{"operation", std::string(request.operation)},
            {"code", std::to_string(request.http_status)}})
      .Increment();
  if (request.failed) parts_->failed_requests.Increment();
  if (request.latency) parts_->request_seconds.Observe(seconds_of(*request.latency));
}

void Metrics::count_reload(bool succeeded) {
  (succeeded ? parts_->good_reloads : parts_->bad_reloads).Increment();
}

void Metrics::set_settings_refused(bool refused) { parts_->settings_refused.Set(refused ? 1 : 0); }

}  // namespace barostat::daemon
