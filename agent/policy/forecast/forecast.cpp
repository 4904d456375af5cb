#include "agent/policy/forecast/forecast.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/policy/eviction/explanation.h"

namespace barostat::policy {
namespace {

Forecast forecast_toward(History& history, const std::vector<Suspect>& suspects,
                         const Limits& limits, const SignalThresholds& thresholds, Instant now) {
  const Amount room =
      limits.binding().available - resolve_first(thresholds, limits.binding().capacity);
  Forecast forecast;
  Amount per_hour;
  bool warns = true;
  std::set<std::string> seen;
  for (const Suspect& one : suspects) {
    if (limits.pods_bind && !one.id.is_under_pods_limit()) continue;
    if (!one.is_cause || !seen.insert(one.workload_key).second) continue;
    // What its own limit stops first is no threat to the node.
    if (one.workload.until_limits <= room) continue;
    per_hour += one.leaks() ? one.workload.per_hour : Amount();
    warns = warns && one.leaks() && one.workload.size >= room;
    if (!warns) continue;
    // Without its name, or under the threshold, it is too early or too late for news.
    const bool is_known = history.leaked_at.contains(one.owner);
    Leak& leak = forecast.leaks.emplace_back(
        Leak{.consumer = one.id, .growth = one.workload, .limits = limits});
    leak.is_news = !is_known && room > Amount() && (one.id.kind != Kind::Pod || one.ranked);
    if (one.pod()) leak.pod = *one.pod();
    for (const Suspect& other : suspects) {
      if (other.is_cause && other.workload_key == one.workload_key)
        leak.members.push_back(other.id);
    }
    if (one.growth.leaks && (is_known || leak.is_news)) history.leaked_at[one.owner] = now;
    history.peaks.erase(one.workload_key);
  }
  if (per_hour > Amount() || room <= Amount())
    forecast.time_to_threshold = time_to_grow(room, per_hour);
  for (Leak& leak : forecast.leaks) leak.time_left = time_to_grow(room, per_hour);
  return forecast;
}

}  // namespace

Duration time_to_grow(Amount amount, Amount per_hour) {
  const double hours = ratio_of(std::max(amount, Amount()), std::max(per_hour, Amount(1)));
  return std::chrono::round<Duration>(1h * std::min(hours, 365.0 * 24));
}

Forecast make_forecast(History& history, const std::vector<Suspect>& suspects, const Limits& limits,
                       const SignalThresholds& thresholds, Instant now) {
  std::erase_if(history.leaked_at,
                [&](const auto& entry) { return now - entry.second > kWarningLifetime; });
  Forecast forecast = forecast_toward(history, suspects, limits, thresholds, now);
  if (!limits.pods_bind || !forecast.leaks.empty()) return forecast;
  Forecast of_node =
      forecast_toward(history, suspects, {limits.node, limits.pods}, thresholds, now);
  return of_node.leaks.empty() && forecast.time_to_threshold ? forecast : of_node;
}

std::string describe_leak(Signal signal, const Leak& leak, std::string who) {
  if (who.empty()) who = describe_consumer(leak.consumer, leak.pod ? &*leak.pod : nullptr);
  if (leak.pod && leak.growth.growers > 1) {
    who = fmt::format("{} in {}, with {} pods here,", workload_name(*leak.pod),
                      leak.pod->ref.namespace_name, leak.growth.growers);
  }
  return fmt::format("{} grows {} an hour; the node reaches its threshold of {}{} in {}", who,
                     describe_roughly(resource_of(signal), leak.growth.per_hour), name_of(signal),
                     describe_binding(resource_of(signal), leak.limits),
                     describe_roughly(leak.time_left));
}

}  // namespace barostat::policy
