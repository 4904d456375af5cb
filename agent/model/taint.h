#pragma once

#include <string>
#include <string_view>

#include "agent/base/json.h"
#include "agent/base/result.h"
#include "agent/model/fields.h"

namespace barostat {

enum class Effect { NoSchedule, PreferNoSchedule, NoExecute };

struct Taint {
  std::string key;
  std::string value;
  Effect effect = Effect::NoSchedule;
  std::string time_added;  // kept as it came, so that a rewrite leaves others' taints as they are

  bool operator==(const Taint&) const = default;
};

std::string_view name_of(Effect effect);
// A node holds one taint for each key and effect.
bool same_slot(const Taint& a, const Taint& b);

// KEY[=VALUE]:EFFECT, validated as the API server would.
Result<Taint> parse_taint(std::string_view spec);
std::string format_taint(const Taint& taint);

// The member "effect" of a taint or a toleration.
Effect read_effect(const Json& json, FieldReader& reader);
Taint read_taint(const Json& json, FieldReader& reader);
Result<Taint> taint_from_json(const Json& json);
Json to_json(const Taint& taint);

}  // namespace barostat
