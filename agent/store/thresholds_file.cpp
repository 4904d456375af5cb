#include "agent/store/thresholds_file.h"

#include <algorithm>
#include <cerrno>

namespace barostat::store {
namespace {

constexpr const char* kThresholdsName = "thresholds.json";

Json stored_value(const ThresholdValue& value) {
  return Json::object({{"share", value.share ? Json(static_cast<double>(*value.share)) : Json()},
                       {"atLeast", value.at_least},
                       {"atMost", value.at_most}});
}

ThresholdValue restored_value(const Json& json) {
  const auto share = json["share"].number();
  return {share ? std::optional(static_cast<float>(std::clamp(*share, 0.0, 1.0))) : std::nullopt,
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
  for (const Origin origin : {Origin::Flag, Origin::ConfigFile, Origin::Cluster, Origin::Kubelet}) {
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

Json stored_thresholds(const SignalThresholds& thresholds) {
  return Json::object({{"hard", stored_threshold(thresholds.hard)},
                       {"soft", stored_threshold(thresholds.soft)},
                       {"minimumReclaim", stored_value(thresholds.minimum_reclaim)},
                       {"reclaimInherited", thresholds.reclaim_inherited},
                       {"hardOffBy", name_of(thresholds.hard_off_by)},
                       {"softOffBy", name_of(thresholds.soft_off_by)}});
}

SignalThresholds restored_thresholds(const Json& json) {
  return {.hard = restored_threshold(json["hard"]),
          .soft = restored_threshold(json["soft"]),
          .minimum_reclaim = restored_value(json["minimumReclaim"]),
          .reclaim_inherited = json["reclaimInherited"].boolean().value_or(false),
          .hard_off_by = restored_origin(json["hardOffBy"]),
          .soft_off_by = restored_origin(json["softOffBy"])};
}

StateFile thresholds_file(const policy::ProvenThresholds& proven) {
  Json content = Json::object();
  for (const Signal signal : kEvictionSignals) {
    if (const auto& one = proven[signal]) content.at(name_of(signal)) = stored_thresholds(*one);
  }
  return json_file(kThresholdsName, std::move(content));
}

policy::TrialState load_proven_thresholds(const std::string& folder, std::string& trouble) {
  const auto content = load_json_file(folder, kThresholdsName);
  policy::TrialState state{.is_first_start = !content && content.error().system_code == ENOENT};
  if (!content && !state.is_first_start) trouble = content.error().message;
  if (!content) return state;
  for (const Signal signal : kEvictionSignals) {
    const Json& one = (*content)[name_of(signal)];
    if (one.is_object()) state.proven[signal] = restored_thresholds(one);
  }
  return state;
}

}  // namespace barostat::store
