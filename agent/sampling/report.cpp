#include "agent/sampling/report.h"

#include <fmt/core.h>

#include <cmath>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::sampling {
namespace {

Json percent_or_null(std::optional<double> share) {
  return share ? Json(std::round(*share * 1000) / 10) : Json();
}

Json signal_entry(std::string_view name, policy::SignalStatus status, const std::string& source,
                  const std::string& detail) {
  return Json::object({{"signal", name},
                       {"state", name_of(status)},
                       {"available", {}},
                       {"capacity", {}},
                       {"threshold", {}},
                       {"source", source},
                       {"detail", text_or_null(detail)}});
}

std::string level_detail(const SignalReading& reading, const policy::SignalVerdict& verdict) {
  if (verdict.fault != FilesystemFault::None)
    return fmt::format("the filesystem {}", describe_fault(verdict.fault));
  if (!verdict.level || reading.pods_level.health() != Health::Unknown) return verdict.why_absent;
  return "the pods' limit is not known: " + reading.pods_level.why();
}

Json available_and_capacity(const Level& level) {
  return Json::object({{"available", level.available}, {"capacity", level.capacity}});
}

void add_limits(Json& entry, const policy::SignalVerdict& verdict) {
  const policy::Limits& limits = verdict.limits;
  entry.at("boundBy") = verdict.level ? Json(limits.binding_name()) : Json();
  entry.at("node") = verdict.level ? available_and_capacity(limits.node) : Json();
  entry.at("pods") = limits.pods ? available_and_capacity(*limits.pods) : Json();
}

Json level_entry(std::string_view name, const SignalThresholds& thresholds,
                 const SignalReading& reading, const policy::SignalVerdict& verdict) {
  Json entry = signal_entry(name, verdict.status, reading.source, level_detail(reading, verdict));
  const auto amount = [&](const std::optional<Threshold>& threshold) -> Json {
    // A share of an unknown capacity is unknown.
    if (!threshold || (!verdict.level && threshold->value.share)) return {};
    return resolve(threshold->value, verdict.level.value_or(Level{}).capacity);
  };
  entry.at("threshold") = amount(thresholds.hard);
  entry.at("thresholdFrom") = thresholds.hard ? Json(name_of(thresholds.hard->origin)) : Json();
  entry.at("softThreshold") = amount(thresholds.soft);
  entry.at("missingToClear") = verdict.level ? Json(missing_to_clear(verdict)) : Json();
  if (verdict.level) {
    entry.at("available") = verdict.level->available;
    entry.at("capacity") = verdict.level->capacity;
  }
  return entry;
}

Json addresses_or_null(const Reading<probes::AddressUse>& use) {
  if (!use) return {};
  return Json::object({{"used", use->used},
                       {"capacity", use->capacity},
                       {"subnets", use->subnets},
                       {"source", use->lease_folder}});
}

Json entry_for(Signal signal, const config::Settings& settings, const HostSample& sample,
               const policy::Pressure& pressure) {
  const std::string_view name = name_of(signal);
  const policy::SignalVerdict& verdict = pressure.signals[signal];
  const auto& network = sample.readings.network;
  const auto& by_kubelet = sample.kubelet_memory_available;
  Json entry;
  switch (row_of(signal).rule) {
    case Rule::Level:
      entry = level_entry(name, settings.pressure.thresholds[signal],
                          sample.readings.signals[signal], verdict);
      if (has_last_resort(resource_of(signal))) add_limits(entry, verdict);
      if (signal == Signal::MemoryAvailable)
        entry.at("kubeletAvailable") = by_kubelet ? Json(*by_kubelet) : Json();
      break;
    case Rule::Stall:
      entry =
          signal_entry(name, verdict.status, join_path(settings.host.root, "proc/pressure/memory"),
                       verdict.why_absent);
      entry.at("stallPercent") = percent_or_null(pressure.stall.share);
      entry.at("thresholdPercent") = percent_or_null(settings.pressure.stall_threshold_share);
      break;
    case Rule::Readiness:
      entry = signal_entry(name, verdict.status, settings.host.cni_conf_dir.path,
                           network ? network->message : network.why());
      entry.at("addresses") = addresses_or_null(sample.addresses);
      break;
  }
  return entry;
}

// Empty for a condition that is not raised.
std::string what_would_clear(Condition condition, const config::Settings& settings,
                             const policy::Pressure& pressure) {
  if (pressure.conditions[condition].status != ConditionStatus::True) return "";
  if (const auto wait = pressure.clears_in[condition]) {
    return fmt::format("{} more without pressure (the transition period)",
                       format_duration(std::chrono::ceil<std::chrono::seconds>(*wait)));
  }
  std::vector<std::string> needs;
  for (const Signal signal : kSignals) {
    const auto& verdict = pressure.signals[signal];
    if (condition_of(signal) != condition || verdict.redundant) continue;
    if (verdict.fault != FilesystemFault::None) {
      if (resource_of(signal) == Resource::Inodes) continue;  // the same filesystem
      needs.push_back(fmt::format("a writable {}", split(name_of(signal), '.').front()));
    } else if (!takes_thresholds(row_of(signal))) {
      continue;
    } else if (verdict.status == policy::SignalStatus::Unknown) {
      needs.push_back(fmt::format("a reading of {}", name_of(signal)));
    } else if (verdict.status == policy::SignalStatus::Low) {
      needs.push_back(fmt::format(
          "{} more of {}{}", format_amount(resource_of(signal), missing_to_clear(verdict)),
          name_of(signal), describe_binding(resource_of(signal), verdict.limits)));
    }
  }
  if (condition == Condition::Network) return "a valid CNI config, with its plugins in place";
  if (condition == Condition::Memory &&
      pressure.signals[Signal::MemoryStall].status == policy::SignalStatus::Low) {
    needs.emplace_back("an end to the thrashing");
  }
  if (needs.empty()) needs.push_back(fmt::format("a reading of {}", name_of(Signal::MemoryStall)));
  return fmt::format("{}, then {} without pressure", join(needs, " and "),
                     format_duration(settings.pressure.transition_period));
}

}  // namespace

Json pressure_report(const config::Settings& settings, const HostSample& sample,
                     const policy::Pressure& pressure) {
  Json signals = Json::array();
  for (const Signal signal : kSignals) {
    if (pressure.signals[signal].redundant) continue;
    signals.push_back(entry_for(signal, settings, sample, pressure));
  }

  Json conditions;
  for (const Condition condition : kConditions) {
    const auto& verdict = pressure.conditions[condition];
    conditions.at(name_of(condition)) = Json::object(
        {{"status", name_of(verdict.status)},
         {"reason", verdict.reason},
         {"message", verdict.message},
         {"clearedBy", text_or_null(what_would_clear(condition, settings, pressure))}});
  }
  return Json::object({{"signals", std::move(signals)}, {"conditions", std::move(conditions)}});
}

}  // namespace barostat::sampling
