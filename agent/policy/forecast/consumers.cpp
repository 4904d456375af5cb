#include "agent/policy/forecast/consumers.h"

#include <algorithm>
#include <utility>

#include "agent/model/owner.h"
#include "agent/policy/eviction/explanation.h"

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

void add_known(std::optional<Amount>& sum, const std::optional<Amount>& part) {
  if (part) sum = sum.value_or(Amount()) + *part;
}

// The pod that answers for the folder also takes its growth.
void move_share(Consumer& folder, Consumer& pod, Amount share, bool answers) {
  const Amount growth = std::max(folder.use - folder.usual.value_or(folder.use), Amount());
  const Amount usual = answers ? std::max(share - growth, Amount()) : share;
  pod.volumes[folder.name] = share;
  pod.use += share;
  folder.use -= share;
  if (pod.usual) *pod.usual += usual;
  if (folder.usual) folder.usual = std::max(*folder.usual - usual, Amount());
  if (!answers) return;
  add_known(pod.growth_per_hour, std::exchange(folder.growth_per_hour, std::nullopt));
  pod.leaking |= std::exchange(folder.leaking, false);
  for (std::size_t at = 0; at < kPeaksShown; ++at) {
    add_known(pod.peaks[at], std::exchange(folder.peaks[at], std::nullopt));
  }
}

// `rows` are those of `suspects`. A pod moves up to the place of a folder that it answers for.
std::vector<Consumer> with_volumes_in_pods(std::vector<Consumer> rows,
                                           const std::vector<Suspect>& suspects,
                                           const History& history) {
  std::map<std::string, Consumer*> pods;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (rows[at].is_pod) pods[suspects[at].consumer] = &rows[at];
  }
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const Track& track = history.tracks.at(suspects[at].consumer);
    for (const auto& [uid, share] : track.shares) {
      if (pods.contains(uid)) move_share(rows[at], *pods.at(uid), share, uid == track.pod);
    }
  }
  std::vector<Consumer> merged;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const std::string& consumer = suspects[at].consumer;
    const bool is_folder = names_folder(consumer);
    if (const auto pod = pods.extract(is_folder ? history.tracks.at(consumer).pod : consumer)) {
      merged.push_back(*pod.mapped());
    }
    if (!rows[at].is_pod && (!is_folder || rows[at].use > Amount())) merged.push_back(rows[at]);
  }
  return merged;
}

}  // namespace

Consumers list_consumers(Signal signal, const History& history, const std::vector<Pod>& pods,
                         const Forecast& forecast, Amount threshold) {
  if (!history.measured_at) return {};
  Consumers consumers{.peaks_cover =
                          std::min(*history.measured_at - history.began_at, kLongestShown)};
  const Resource resource = resource_of(signal);
  const std::vector<Suspect> suspects =
      line_up(history, rank_pods(pods, {}, resource, {}), resource);
  for (const Suspect& suspect : suspects) {
    const Track& track = history.tracks.at(suspect.consumer);
    const Highs highs(track, signal, threshold);
    const auto trend = highs.trend(noise_at(threshold));
    const auto is_its = [&](const Leak& leak) { return leak.owner == suspect.owner; };
    const bool knows_usual = suspect.usual && consumers.peaks_cover > Duration();
    consumers.all.push_back(
        {.is_pod = suspect.consumer != kRemainder && !is_service(suspect.consumer) &&
                   !names_folder(suspect.consumer),
         .name = consumer_name(suspect.consumer, suspect.pod),
         .namespace_name = suspect.pod ? suspect.pod->ref.namespace_name : "",
         .workload = suspect.pod ? workload_name(*suspect.pod) : "",
         .use = std::max(suspect.use, Amount()),
         .usual = knows_usual ? std::optional(std::max(*suspect.usual, Amount())) : std::nullopt,
         .growth_per_hour = trend ? trend->per_hour : highs.rise_per_hour(),
         .leaking = trend && std::any_of(forecast.leaks.begin(), forecast.leaks.end(), is_its),
         .peaks = peaks_of(track, consumers.peaks_cover)});
  }
  consumers.all = with_volumes_in_pods(std::move(consumers.all), suspects, history);
  std::stable_partition(consumers.all.begin(), consumers.all.end(),
                        [](const Consumer& consumer) { return consumer.leaking; });
  return consumers;
}

}  // namespace barostat::policy
