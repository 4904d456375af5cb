#include "agent/policy/kubelet_margin.h"

#include <algorithm>
#include <cmath>

namespace barostat::policy {
namespace {

// A third of such a threshold lies above the kubelet's. A cause must grow by a quarter, and the
// rest is time for it to stop.
Amount with_margin(Amount kubelet) { return kubelet + kubelet / 2; }

// In whole percent or whole MiB, as people write them.
ThresholdValue advised_for(const ThresholdValue& kubelet, Resource resource) {
  if (kubelet.share) {
    constexpr float kRoundingSlack = 0.001F;
    return {.share = std::min(std::ceil(*kubelet.share * 150 - kRoundingSlack), 99.0F) / 100};
  }
  const std::int64_t unit = resource == Resource::Disk ? mebibytes(1).count() : 1;
  return {.at_least = (with_margin(kubelet.at_least) + Amount(unit - 1)) / unit * unit};
}

}  // namespace

std::vector<ThresholdAdvice> advise_disk_thresholds(
    const PerSignal<std::optional<ThresholdValue>>& kubelet_hard, const Pressure& pressure) {
  std::vector<ThresholdAdvice> all;
  for (const Signal signal : kEvictionSignals) {
    const auto& level = pressure.signals[signal].level;
    if (!kubelet_hard[signal] || !level) continue;
    ThresholdAdvice advice{.signal = signal,
                           .kubelet = resolve(*kubelet_hard[signal], level->capacity),
                           .advised = advised_for(*kubelet_hard[signal], resource_of(signal))};
    bool comes_first = true;
    for (const Signal other : kEvictionSignals) {
      if (other != signal && !measure_the_same(signal, other, pressure)) continue;
      if (const auto& hard = pressure.signals[other].hard)
        advice.own = std::max(advice.own, hard->value);
      const Amount theirs =
          resolve(kubelet_hard[other].value_or(ThresholdValue()), level->capacity);
      comes_first = comes_first && std::pair(theirs, signal) <= std::pair(advice.kubelet, other);
    }
    const Amount enough =
        std::min(with_margin(advice.kubelet), resolve(advice.advised, level->capacity));
    if (comes_first && advice.own < enough) all.push_back(advice);
  }
  return all;
}

}  // namespace barostat::policy
