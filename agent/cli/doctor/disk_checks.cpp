#include <fmt/core.h>

#include <cmath>

#include "agent/base/text.h"
#include "agent/cli/doctor/checks.h"
#include "agent/policy/kubelet_margin.h"

namespace barostat::cli {
namespace {

// The kubelet's default imageGCHighThresholdPercent, as what is left.
constexpr long kImageCleanUpAtPercentFree = 15;

std::string as_setting(const policy::ThresholdAdvice& advice) {
  const std::string_view name = name_of(advice.signal);
  if (const auto share = advice.advised.share) {
    return fmt::format("{}<{}%", name, std::lround(*share * 100));
  }
  const std::int64_t count = advice.advised.at_least.count();
  return resource_of(advice.signal) == Resource::Disk
             ? fmt::format("{}<{}Mi", name, count / mebibytes(1).count())
             : fmt::format("{}<{}", name, count);
}

// Empty if the kubelet, by default, removes old images before that threshold is met.
std::string image_clean_up_remedy(const policy::ThresholdAdvice& advice,
                                  const policy::Pressure& pressure) {
  if (advice.signal != Signal::ImagefsAvailable &&
      !measure_the_same(advice.signal, Signal::ImagefsAvailable, pressure)) {
    return "";
  }
  const Amount capacity = pressure.signals[advice.signal].level.value().capacity;
  const long percent =
      std::lround(100.0 * static_cast<double>(resolve(advice.advised, capacity).count()) /
                  static_cast<double>(capacity.count()));
  if (percent < kImageCleanUpAtPercentFree) return "";
  return fmt::format(
      ". Keep the kubelet's imageGCHighThresholdPercent under {}, and its low one under that, or "
      "old images alone can taint the node",
      100 - percent);
}

}  // namespace

Finding examine_disk_margin(const config::Settings& settings, const policy::Pressure& pressure) {
  std::vector<std::string> facts;
  std::vector<std::string> thresholds;
  std::string images;
  for (const auto& advice : advise_disk_thresholds(settings.kubelet_hard, pressure)) {
    const Resource resource = resource_of(advice.signal);
    facts.push_back(
        fmt::format("{} under {} (barostat: {})", name_of(advice.signal),
                    format_amount(resource, advice.kubelet),
                    advice.own > Amount() ? format_amount(resource, advice.own) : "no threshold"));
    thresholds.push_back(as_setting(advice));
    images += image_clean_up_remedy(advice, pressure);
  }
  if (facts.empty()) return {Severity::Ok, "disk-margin", "barostat acts before the kubelet does"};
  return {
      Severity::Info, "disk-margin",
      fmt::format("the kubelet evicts at {}. If a pod fills a volume, it goes on to evict every "
                  "pod before barostat can stop that one",
                  join(facts, " and ")),
      fmt::format("add `{}` to barostat's eviction-hard{}", join(thresholds, ","), images)};
}

}  // namespace barostat::cli
