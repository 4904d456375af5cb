#include "agent/config/threshold_layer.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/config/values.h"
#include "agent/model/quantity.h"

namespace barostat::config {
namespace {

// The kubelet derives these from the others.
bool is_derived_signal(std::string_view name) {
  return name == "allocatableMemory.available" || name == "containerfs.available" ||
         name == "containerfs.inodesFree";
}

Result<Signal> signal_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Signal signal : kThresholdSignals) {
    if (name_of(signal) == name) return signal;
    names.emplace_back(name_of(signal));
  }
  const std::string remedy = name == name_of(Signal::MemoryStall)
                                 ? "set it with memory-stall-threshold"
                                 : suggestion(name, names, "write one of " + join(names, ", "));
  return Error{fmt::format("unknown signal {}: {}", in_quotes(name), remedy)};
}

Result<Done> set_named_value(NamedSignal& named, SignalMap map, std::string_view text,
                             const std::string& place) {
  if (map == SignalMap::SoftGrace) {
    const auto grace = parse_duration(text);
    if (!grace) return grace.error();
    named.soft_grace = *grace;
  } else if (map == SignalMap::MinimumReclaim) {
    const auto reclaim = parse_minimum_reclaim(text);
    if (!reclaim) return reclaim.error();
    named.minimum_reclaim = *reclaim;
  } else {
    const auto value = parse_threshold_value(text);
    if (!value) return value.error();
    (map == SignalMap::Hard ? named.hard : named.soft) = NamedThreshold{*value, place};
  }
  return Done{};
}

// An amount so small that it guards nothing; empty for any other.
std::string slip_in(Resource resource, std::string_view text) {
  const auto quantity = parse_quantity(text);
  const bool in_bytes = is_in_bytes(resource);
  if (!quantity || quantity->units >= (in_bytes ? mebibytes(1).count() : 2)) return "";
  std::string hint = "write a larger amount";
  if (in_bytes && text.ends_with('m')) {
    hint = fmt::format("m means thousandths; did you mean {}Mi?", text.substr(0, text.size() - 1));
  } else if (quantity->thousandths < 1000) {
    hint = fmt::format("a share needs a percent sign; did you mean {:g}%?",
                       static_cast<double>(quantity->thousandths) / 10);
  } else if (parse_integer(text)) {
    hint =
        fmt::format("did you mean {0}{1}?", text, in_bytes && quantity->units >= 100 ? "Mi" : "%");
  }
  return fmt::format("is only {}{}, and so guards nothing: {}", quantity->units,
                     !in_bytes              ? ""
                     : quantity->units == 1 ? " byte"
                                            : " bytes",
                     hint);
}

std::optional<Threshold> threshold_from(const NamedThreshold& named, Origin origin) {
  if (!named.value) return std::nullopt;
  return Threshold{.value = *named.value, .origin = origin};
}

}  // namespace

Result<std::optional<ThresholdValue>> parse_threshold_value(std::string_view text) {
  if (text == "0%" || text == "100%") return std::optional<ThresholdValue>();
  if (text.ends_with('%')) {
    const auto percent = parse_percentage(text);
    if (!percent) return percent.error();
    if (*percent > 100) return Error{in_quotes(text) + " is too much: write 0% to 100%"};
    return std::optional(ThresholdValue{.share = *percent / 100});
  }
  const auto quantity = parse_quantity(text);
  if (!quantity) return quantity.error();
  if (quantity->units <= 0) {
    return Error{in_quotes(text) +
                 " is not above zero: write an amount such as 100Mi, or 0% to switch it off"};
  }
  return std::optional(ThresholdValue{.at_least = Amount(quantity->units)});
}

Result<ThresholdValue> parse_minimum_reclaim(std::string_view text) {
  if (text.ends_with('%')) {
    const auto percent = parse_percentage(text);
    if (!percent) return percent.error();
    if (*percent == 0) return Error{in_quotes(text) + " is not above zero: write 0 for none"};
    return ThresholdValue{.share = *percent / 100};
  }
  const auto quantity = parse_quantity(text);
  if (!quantity) return quantity.error();
  if (quantity->units < 0) return Error{in_quotes(text) + " is negative: write 0 for none"};
  return ThresholdValue{.at_least = Amount(quantity->units)};
}

Result<std::vector<SignalEntry>> split_signal_entries(SignalMap map, std::string_view text) {
  const char separator = map == SignalMap::Hard || map == SignalMap::Soft ? '<' : '=';
  std::vector<SignalEntry> entries;
  for (const auto item : list_items(text)) {
    const auto place = item.find(separator);
    if (place == std::string_view::npos) {
      return Error{fmt::format(
          "{0} is not SIGNAL{1}VALUE: write it like 'memory.available{1}{2}', with commas only "
          "between entries",
          in_quotes(item), separator, map == SignalMap::SoftGrace ? "1m30s" : "1.5Gi")};
    }
    SignalEntry entry{std::string(trim(item.substr(0, place))),
                      std::string(trim(item.substr(place + 1)))};
    entries.push_back(std::move(entry));
  }
  return entries;
}

Result<Done> set_entry(ThresholdLayer& layer, SignalMap map, const SignalEntry& entry,
                       const std::string& place) {
  NamedSignal ignored;
  NamedSignal* named = &ignored;
  if (is_derived_signal(entry.signal)) {
    layer.notes.push_back(
        fmt::format("{}: {} is ignored; barostat does not measure it apart", place, entry.signal));
  } else {
    const auto signal = signal_named(entry.signal);
    if (!signal) return signal.error();
    named = &layer.signals[*signal];
  }
  const auto set = set_named_value(*named, map, entry.value, place);
  if (!set) return Error{fmt::format("{}: {}", entry.signal, set.error().message)};
  const auto signal = signal_named(entry.signal);
  if (signal && (map == SignalMap::Hard || map == SignalMap::Soft)) {
    const std::string slip = slip_in(resource_of(*signal), entry.value);
    (map == SignalMap::Hard ? named->hard : named->soft).value().slip =
        slip.empty() ? "" : fmt::format("{}: {}<{} {}", place, entry.signal, entry.value, slip);
  }
  return Done{};
}

void doubt_threshold(ThresholdLayer& layer, std::string_view signal, const std::string& why) {
  if (const auto named = signal_named(signal)) {
    layer.signals[*named].hard = NamedThreshold{.why_unknown = why};
  }
}

void doubt_thresholds(ThresholdLayer& layer, const std::string& why) {
  for (const Signal signal : kEvictionSignals) doubt_threshold(layer, name_of(signal), why);
}

std::vector<std::string> slips_in(const std::vector<ThresholdLayer>& layers) {
  std::vector<std::string> slips;
  for (const Signal signal : kThresholdSignals) {
    for (const auto kind : {&NamedSignal::hard, &NamedSignal::soft}) {
      std::string slip;
      for (const ThresholdLayer& layer : layers) {
        if (const auto& named = layer.signals[signal].*kind) slip = named->slip;
      }
      if (!slip.empty()) slips.push_back(slip);
    }
  }
  return slips;
}

Result<Thresholds> merge_thresholds(const std::vector<ThresholdLayer>& layers,
                                    std::vector<std::string>* warnings, Thresholds thresholds) {
  for (const Signal signal : kThresholdSignals) {
    SignalThresholds& merged = thresholds[signal];
    auto grace = merged.soft ? std::optional(merged.soft->grace) : std::nullopt;
    std::string soft_place;
    for (const ThresholdLayer& layer : layers) {
      const NamedSignal& named = layer.signals[signal];
      if (named.hard) {
        merged.hard = threshold_from(*named.hard, layer.origin);
        merged.hard_off_by = merged.hard ? Origin::Default : layer.origin;
        merged.why_unknown = named.hard->why_unknown;
      }
      if (named.soft) {
        merged.soft = threshold_from(*named.soft, layer.origin);
        merged.soft_off_by = merged.soft ? Origin::Default : layer.origin;
        soft_place = named.soft->place;
      }
      if (named.soft_grace) grace = named.soft_grace;
      if (named.minimum_reclaim) {
        merged.minimum_reclaim = *named.minimum_reclaim;
        merged.reclaim_inherited = layer.origin == Origin::Kubelet;
      }
    }
    if (!merged.soft) continue;
    if (grace) {
      merged.soft->grace = *grace;
      continue;
    }
    const std::string fault = fmt::format(
        "{0}: the soft threshold for {1} needs a grace period: give "
        "--eviction-soft-grace-period {1}=1m30s",
        soft_place, name_of(signal));
    if (warnings == nullptr) return Error{fault};
    warnings->push_back(fault + "; until then it is left out");
    merged.soft.reset();
  }
  return thresholds;
}

}  // namespace barostat::config
