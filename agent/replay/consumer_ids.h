// How a recording names consumers. docs/replay.md has the format.
#pragma once

#include <string>

#include "agent/store/rule_state.h"

namespace barostat::replay {

constexpr int kRecordingFormat = 1;
inline constexpr std::string_view kUnitsFolder = "/system.slice/";

// A service goes by its unit, or by its whole cgroup if that is not right in system.slice.
inline policy::ConsumerId service_named(const std::string& name) {
  return {policy::Kind::Service, name.starts_with('/') ? name : std::string(kUnitsFolder) + name};
}

// `pod` is the listed one that it is, if any.
inline std::string recorded_id(const policy::ConsumerId& id, const Pod* pod) {
  if (pod != nullptr) return pod->ref.uid;
  const bool is_unit = id.kind == policy::Kind::Service && id.name.starts_with(kUnitsFolder);
  return is_unit ? id.name.substr(kUnitsFolder.size()) : store::text_of(id);
}

}  // namespace barostat::replay
