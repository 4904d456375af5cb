#include "agent/policy/forecast/consumers.h"

#include <algorithm>

#include "agent/model/owner.h"
#include "agent/policy/eviction/decision.h"

namespace barostat::policy {
namespace {

// Spans are too coarse further back to show a shape.
constexpr Duration kLongestShown = 24h;

std::vector<std::optional<Amount>> peaks_of(const Track& track, Duration cover) {
  std::vector<std::optional<Amount>> peaks(kPeaksShown);
  const Duration part = std::max<Duration>(cover / kPeaksShown, 1s);
  for (std::size_t at = 0; at < kPeaksShown; ++at) {
    const Instant end = track.seen_at - part * (kPeaksShown - 1 - at);
    for (const Span& span : track.spans) {
      if (span.start > end) break;
      const bool begins_earlier = span.start <= end - part;
      peaks[at] = std::max(span.peak, begins_earlier ? Amount() : peaks[at].value_or(Amount()));
    }
  }
  return peaks;
}

}  // namespace

Consumers list_consumers(Signal signal, const History& history, const std::vector<Pod>& pods,
                         const Forecast& forecast, Amount threshold) {
  if (!history.looked_at) return {};
  Consumers consumers{.peaks_cover =
                          std::min(*history.looked_at - history.began_at, kLongestShown)};
  for (const Suspect& suspect : line_up(history, rank_pods(pods, {}, resource_of(signal), {}))) {
    const Track& track = history.tracks.at(suspect.consumer);
    const Highs highs = Highs::of_consumer(track);
    const auto trend = highs.trend(noise_at(threshold));
    const auto is_its = [&](const Leak& leak) {
      // A filesystem's leak is the whole's, and nobody's in particular.
      return leak.owner == suspect.owner && condition_of(signal) != Condition::Disk;
    };
    const bool knows_usual = suspect.usual && consumers.peaks_cover > Duration();
    consumers.all.push_back(
        {.is_pod = suspect.consumer != kRemainder && !is_service(suspect.consumer),
         .name = consumer_name(suspect.consumer, suspect.pod),
         .namespace_name = suspect.pod ? suspect.pod->ref.namespace_name : "",
         .workload = suspect.pod ? workload_name(*suspect.pod) : "",
         .use = std::max(suspect.use, Amount()),
         .usual = knows_usual ? std::optional(std::max(*suspect.usual, Amount())) : std::nullopt,
         .growth_per_hour = trend ? trend->per_hour : highs.rise_per_hour(),
         .leaking = trend && std::any_of(forecast.leaks.begin(), forecast.leaks.end(), is_its),
         .peaks = peaks_of(track, consumers.peaks_cover)});
  }
  std::stable_partition(consumers.all.begin(), consumers.all.end(),
                        [](const Consumer& consumer) { return consumer.leaking; });
  return consumers;
}

}  // namespace barostat::policy
