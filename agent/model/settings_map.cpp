#include "agent/model/settings_map.h"

#include <fmt/core.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/model/manifests.h"

namespace barostat {

Result<Json> read_settings_map(const std::string& path) {
  // Room for a chart's other objects.
  const auto documents = read_documents(path, mebibytes(8));
  if (!documents) return documents.error();
  const auto manifests = flatten_manifests(*documents, path);
  if (!manifests) return manifests.error();
  Json found;
  for (const auto& [kind, object] : *manifests) {
    const Json& metadata = object["metadata"];
    if (kind != "ConfigMap" || metadata["name"].text() != kSettingsMapName ||
        (metadata.has("namespace") && metadata["namespace"].text() != kSettingsMapNamespace)) {
      continue;
    }
    const std::string place = fmt::format("{}:{}", printable(path), object.line());
    if (!found.is_null())
      return Error{place + ": this ConfigMap would replace an earlier one: join the two"};
    if (!object["data"].is_null() && !object["data"].is_object())
      return Error{place + ": data is no mapping: write NAME.conf: | and the settings below it"};
    found = object;
  }
  if (!found.is_null()) return found;
  return Error{fmt::format("{} has no ConfigMap {}: nodes read only that one",
                           path == "-" ? "standard input" : printable(path), kSettingsMapFullName)};
}

}  // namespace barostat
