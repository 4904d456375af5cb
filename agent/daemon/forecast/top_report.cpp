#include "agent/daemon/forecast/top_report.h"

namespace barostat::daemon {
namespace {

void add_own_limit(Json& entry, const policy::OwnLimit* own, const LimitTrouble& trouble) {
  entry.append("limit", own ? Json(own->limit) : Json());
  entry.append("usageAtLimit", own ? Json(own->use) : Json());
  entry.append("secondsToLimit", own && own->time_left ? Json(*own->time_left / 1s) : Json());
  entry.append("nearingLimit", own && own->leaks);
  entry.append("oomKills", trouble.oom_kills);
  entry.append("thrashing", trouble.thrashing);
}

}  // namespace

Json consumer_json(const policy::Consumer& consumer) {
  Json entry =
      Json::object({{"kind", consumer.is_pod ? "pod" : "host"},
                    {"name", consumer.name},
                    {"owner", consumer.workload.starts_with("Pod/") ? "" : consumer.workload},
                    {"usage", consumer.use},
                    {"usual", consumer.usual},
                    {"growthPerHour", consumer.growth_per_hour},
                    {"leaking", consumer.leaking}});
  for (const auto& [path, share] : consumer.volumes) {
    if (!entry.has("volumes")) entry.append("volumes", Json::array());
    entry.at("volumes").push_back(Json::object({{"path", path}, {"usage", share}}));
  }
  return entry;
}

Json top_report(Signal signal, const policy::SignalVerdict& verdict, const policy::Preview& preview,
                const TroubleOf& trouble_of, Json limit_warnings) {
  const policy::Forecast& forecast = preview.forecast;
  const policy::Consumers& consumers = preview.consumers;
  const auto& nearest = preview.own_limits.nearest;
  Json list = Json::array();
  for (const policy::Consumer& consumer : consumers.all) {
    Json entry = consumer_json(consumer);
    add_own_limit(entry, nearest.contains(consumer.id) ? &nearest.at(consumer.id) : nullptr,
                  trouble_of(consumer.id));
    Json& peaks = entry.at("history") = Json::array();
    for (const auto& peak : consumer.peaks) peaks.push_back(peak);
    list.push_back(std::move(entry));
  }
  Json warnings = Json::array();
  for (const policy::Leak& leak : forecast.leaks) warnings.push_back(describe_leak(signal, leak));
  const Amount threshold = policy::first_threshold_of(verdict);
  const auto& time = forecast.time_to_threshold;
  Json report = Json::object(
      {{"resource", name_of(resource_of(signal))},
       {"signal", name_of(signal)},
       {"available", verdict.level ? Json(verdict.level->available) : Json()},
       {"boundBy", verdict.level ? Json(verdict.limits.binding_name()) : Json()},
       {"podsLimit", verdict.limits.pods ? Json(verdict.limits.pods->capacity) : Json()},
       {"threshold", threshold > Amount() ? Json(threshold) : Json()},
       {"detail", text_or_null(verdict.why_absent)},
       {"secondsToThreshold", time ? Json(*time / 1s) : Json()},
       {"historySeconds", consumers.peaks_cover / 1s},
       {"warnings", std::move(warnings)},
       {"limitWarnings", std::move(limit_warnings)}});
  report.append("consumers", std::move(list));
  return report;
}

}  // namespace barostat::daemon
