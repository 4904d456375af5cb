// The ConfigMap that holds a fleet's settings.
#pragma once

#include <string>
#include <string_view>

#include "agent/base/json.h"
#include "agent/base/result.h"

namespace barostat {

constexpr std::string_view kSettingsMapNamespace = "kube-system";
constexpr std::string_view kSettingsMapName = "barostat";
constexpr std::string_view kSettingsMapFullName = "kube-system/barostat";

// From a file of manifests, which may hold others too. The path "-" is standard input.
Result<Json> read_settings_map(const std::string& path);

}  // namespace barostat
