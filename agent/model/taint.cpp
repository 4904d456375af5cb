#include "agent/model/taint.h"

#include <fmt/core.h>

#include "agent/base/text.h"

namespace barostat {
namespace {

// In the order of the enum.
const std::vector<std::string>& effect_names() {
  static const std::vector<std::string> names{"NoSchedule", "PreferNoSchedule", "NoExecute"};
  return names;
}

}  // namespace

std::string_view name_of(Effect effect) { return effect_names()[static_cast<std::size_t>(effect)]; }

bool same_slot(const Taint& a, const Taint& b) { return a.key == b.key && a.effect == b.effect; }

Result<Taint> parse_taint(std::string_view spec) {
  const auto halves = split(spec, ':');
  if (halves.size() != 2) {
    return Error{
        fmt::format("taint {} has {}; write KEY[=VALUE]:EFFECT, such as gpu=true:NoSchedule",
                    in_quotes(spec), halves.size() < 2 ? "no effect" : "a second ':'")};
  }
  const auto equals = halves[0].find('=');
  const std::string_view value = equals == spec.npos ? "" : halves[0].substr(equals + 1);
  return taint_from_json(Json::object(
      {{"key", halves[0].substr(0, equals)}, {"value", value}, {"effect", halves[1]}}));
}

std::string format_taint(const Taint& taint) {
  return fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=", taint.value,
                     name_of(taint.effect));
}

Effect read_effect(const Json& json, FieldReader& reader) {
  return static_cast<Effect>(reader.choice(json, "effect", effect_names()));
}

Taint read_taint(const Json& json, FieldReader& reader) {
  Taint taint{.key = reader.text(json, "key"),
              .value = reader.text(json, "value"),
              .time_added = json["timeAdded"].text()};
  reader.check(json, "key", fault_in_key(taint.key));
  reader.check(json, "value", fault_in_value(taint.value));
  taint.effect = read_effect(json, reader);
  return taint;
}

Result<Taint> taint_from_json(const Json& json) {
  FieldReader reader;
  return reader.finish(read_taint(json, reader));
}

Json to_json(const Taint& taint) {
  Json json = Json::object({{"key", taint.key}});
  if (!taint.value.empty()) json.append("value", taint.value);
  json.append("effect", name_of(taint.effect));
  if (!taint.time_added.empty()) json.append("timeAdded", taint.time_added);
  return json;
}

}  // namespace barostat
