#pragma once

#include <string>
#include <string_view>

#include "agent/base/json.h"
#include "agent/base/text.h"

namespace barostat::probes {

// Go matches a key to a struct's field whatever its case, and the last match wins.
inline const Json& go_field(const Json& object, std::string_view lower_case_key) {
  const Json* found = &object[lower_case_key];
  for (const auto& member : object.members()) {
    if (lower_case(member.key) == lower_case_key) found = &member.value;
  }
  return *found;
}

inline std::string go_string(const Json& object, std::string_view lower_case_key) {
  const Json& value = go_field(object, lower_case_key);
  return value.is_string() ? value.text() : "";
}

}  // namespace barostat::probes
