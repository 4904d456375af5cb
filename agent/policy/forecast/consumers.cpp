#include "agent/policy/forecast/consumers.h"

#include <algorithm>
#include <utility>

#include "agent/policy/eviction/explanation.h"

namespace barostat::policy {
namespace {

std::vector<std::optional<Amount>> peaks_of(const Track& track, Duration cover) {
  std::vector<std::optional<Amount>> peaks(kPeaksShown);
  const Duration part = std::max<Duration>(cover / kPeaksShown, 1s);
  for (std::size_t at = 0; at < kPeaksShown; ++at) {
    const Instant end = track.seen_at - part * (kPeaksShown - 1 - at);
    for (const Span& span : track.spans) {
      if (span.start > end) break;
      const Amount before = span.start <= end - part ? Amount() : peaks[at].value_or(Amount());
      peaks[at] = std::max(unpacked(span.high), before);
    }
  }
  return peaks;
}

void move_known(std::optional<Amount>& from, std::optional<Amount>& to) {
  if (const auto part = std::exchange(from, std::nullopt)) to = to.value_or(Amount()) + *part;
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
  pod.leaking |= std::exchange(folder.leaking, false);
  move_known(folder.growth_per_hour, pod.growth_per_hour);
  for (std::size_t at = 0; at < kPeaksShown; ++at) move_known(folder.peaks[at], pod.peaks[at]);
}

Consumer row_of(const Suspect& one, const Track& track, const Forecast& forecast, Duration cover) {
  const Pod* pod = one.id.is_folder() ? nullptr : one.pod();
  const auto is_its = [&](const Leak& leak) { return std::ranges::count(leak.members, one.id); };
  return {.id = one.id,
          .is_pod = one.id.kind == Kind::Pod,
          .is_candidate = pod && one.ranked->is_in_the_order(),
          .name = consumer_name(one.id, pod),
          .namespace_name = pod ? pod->ref.namespace_name : "",
          .workload = pod ? workload_name(*pod) : "",
          .use = std::max(one.use, Amount()),
          .usual = cover > 0s ? std::optional(std::max(one.growth.usual, Amount())) : std::nullopt,
          .growth_per_hour = cover >= 10s ? std::optional(one.growth.per_hour) : std::nullopt,
          .leaking = std::ranges::any_of(forecast.leaks, is_its),
          .peaks = peaks_of(track, cover)};
}

}  // namespace

Consumers list_consumers(const History& history, const std::vector<Suspect>& suspects,
                         const Forecast& forecast) {
  // Spans are too coarse further back to show a shape.
  const Duration age = history.measured_at.value_or(history.began_at) - history.began_at;
  Consumers consumers{.peaks_cover = std::min<Duration>(age, 24h)};
  std::vector<Consumer> rows;
  std::map<std::string, std::size_t> pods;
  for (const Suspect& one : suspects) {
    if (one.id.kind == Kind::Pod) pods[one.id.name] = rows.size();
    rows.push_back(row_of(one, history.tracks.at(one.id), forecast, consumers.peaks_cover));
  }
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (!suspects[at].id.is_folder()) continue;
    const Writers& writers = history.writers.at(suspects[at].id);
    for (const auto& [uid, share] : writers.shares) {
      if (pods.contains(uid)) move_share(rows[at], rows[pods.at(uid)], share, uid == writers.pod);
    }
  }
  // A pod moves up to the place of a folder that it answers for.
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const ConsumerId& id = suspects[at].id;
    if (const auto pod = pods.extract(id.is_folder() ? history.writers.at(id).pod : id.name)) {
      consumers.all.push_back(std::move(rows[pod.mapped()]));
    }
    if (id.kind == Kind::Pod || (id.is_files() && rows[at].use == Amount())) continue;
    consumers.all.push_back(std::move(rows[at]));
  }
  return consumers;
}

}  // namespace barostat::policy
