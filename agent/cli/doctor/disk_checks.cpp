#include <fmt/core.h>

#include <cmath>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/cli/doctor/checks.h"
#include "agent/policy/kubelet_margin.h"
#include "agent/policy/pressure.h"
#include "agent/sampling/sampler.h"

namespace barostat::cli {
namespace {

// The kubelet's default imageGCHighThresholdPercent, as what is left.
constexpr long kImageCleanUpAtPercentFree = 15;

Finding examine_log_signal(const policy::LogSignal& log) {
  const std::string name(log.name);
  const policy::SignalVerdict& verdict = log.verdict;
  if (verdict.status == policy::SignalStatus::Ok) return {Severity::Ok, name, log.source};
  if (verdict.status == policy::SignalStatus::Unsupported) {
    return {Severity::Info, name, verdict.why_absent,
            "none is needed: this host does not have the signal"};
  }
  if (!verdict.level) return {Severity::Problem, name, verdict.why_absent, "check that mount"};
  const Resource resource = resource_of(log.like);
  const std::string state = verdict.read_only
                                ? "is read-only"
                                : fmt::format("is nearly full: {} of {} left",
                                              format_amount(resource, verdict.level->available),
                                              format_amount(resource, verdict.level->capacity));
  return {Severity::Problem, name,
          fmt::format("the filesystem of the pods' logs {} ({})", state, log.source),
          "make room there, or lower the kubelet's containerLogMaxSize; neither barostat nor the "
          "kubelet taints or evicts for it"};
}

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

Finding examine_margin(const config::Settings& settings, const policy::Pressure& pressure) {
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

}  // namespace

Findings examine_disks(const config::Settings& settings, const sampling::HostSample& sample) {
  Findings findings;
  for (const policy::LogSignal& log : sample.log_signals)
    findings.push_back(examine_log_signal(log));
  if (settings.kubelet_guards) {
    findings.push_back(examine_margin(
        settings,
        policy::judge_pressure(settings.pressure, {}, sample.readings, monotonic_now()).pressure));
  }
  return findings;
}

}  // namespace barostat::cli
