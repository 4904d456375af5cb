#include "agent/store/thresholds_file.h"

#include "agent/base/clock.h"
#include "agent/config/state_folder.h"

namespace barostat::store {
namespace {

constexpr std::string_view kThresholdsName = "thresholds.json";

Json stored_value(const ThresholdValue& value) {
  return Json::object({{"share", value.share ? Json(static_cast<double>(*value.share)) : Json()},
                       {"atLeast", value.at_least},
                       {"atMost", value.at_most}});
}

ThresholdValue restored_value(const Json& json) {
  const auto share = json["share"].number();
  return {share ? std::optional(static_cast<float>(*share)) : std::nullopt,
          Amount(json["atLeast"].integer().value_or(0)),
          Amount(json["atMost"].integer().value_or(0))};
}

Json stored_threshold(const std::optional<Threshold>& threshold) {
  if (!threshold) return {};
  Json json = stored_value(threshold->value);
  json.at("from") = name_of(threshold->origin);
  json.at("graceMicroseconds") = threshold->grace.count();
  return json;
}

Origin restored_origin(const Json& json) {
  for (const Origin origin : {Origin::Flag, Origin::ConfigFile, Origin::Kubelet}) {
    if (json.text() == name_of(origin)) return origin;
  }
  return Origin::Default;
}

std::optional<Threshold> restored_threshold(const Json& json) {
  if (!json.is_object()) return std::nullopt;
  return Threshold{restored_value(json), restored_origin(json["from"]),
                   Duration(json["graceMicroseconds"].integer().value_or(0))};
}

}  // namespace

Result<Done> store_proven_thresholds(const std::string& folder, const policy::TrialState& state) {
  Json content = Json::object({{"boot", state.from_earlier_boot ? Json() : Json(boot_id())}});
  for (const Signal signal : kEvictionSignals) {
    const auto& one = state.proven[signal];
    if (!one) continue;
    content.at(name_of(signal)) =
        Json::object({{"hard", stored_threshold(one->hard)},
                      {"soft", stored_threshold(one->soft)},
                      {"minimumReclaim", stored_value(one->minimum_reclaim)},
                      {"reclaimInherited", one->reclaim_inherited},
                      {"hardOffBy", name_of(one->hard_off_by)},
                      {"softOffBy", name_of(one->soft_off_by)}});
  }
  return config::store_state(folder, kThresholdsName, std::move(content));
}

Result<policy::TrialState> load_proven_thresholds(const std::string& folder) {
  const auto content = config::load_state(folder, kThresholdsName);
  if (!content) return content.error();
  policy::TrialState state{.from_earlier_boot = (*content)["boot"] != Json(boot_id())};
  for (const Signal signal : kEvictionSignals) {
    const Json& one = (*content)[name_of(signal)];
    if (!one.is_object()) continue;
    state.proven[signal] =
        SignalThresholds{.hard = restored_threshold(one["hard"]),
                         .soft = restored_threshold(one["soft"]),
                         .minimum_reclaim = restored_value(one["minimumReclaim"]),
                         .reclaim_inherited = one["reclaimInherited"].boolean().value_or(false),
                         .hard_off_by = restored_origin(one["hardOffBy"]),
                         .soft_off_by = restored_origin(one["softOffBy"])};
  }
  return state;
}

}  // namespace barostat::store
