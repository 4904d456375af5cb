#include "agent/model/manifests.h"

#include "agent/model/fields.h"

namespace barostat {
namespace {

constexpr std::string_view kListSuffix = "List";

// A custom resource may be called AllowList, so the name alone does not make a list.
bool is_manifest_list(const Json& object, std::string_view kind) {
  if (kind == kListSuffix) return true;
  return object.has("items") && (kind.empty() || kind.ends_with(kListSuffix));
}

void collect_manifests(const Json& value, std::string_view implied_kind, FieldReader& reader,
                       std::vector<Manifest>& manifests) {
  if (value.is_array()) {
    for (const Json& item : value.items()) collect_manifests(item, implied_kind, reader, manifests);
    return;
  }
  if (!value.is_object()) {
    reader.refuse(value, "this is not a Kubernetes object; give a mapping with kind and metadata");
    return;
  }
  const std::string kind = reader.text(value, "kind");
  if (is_manifest_list(value, kind)) {
    const std::string_view item_kind =
        kind.size() > kListSuffix.size()
            ? std::string_view(kind).substr(0, kind.size() - kListSuffix.size())
            : implied_kind;
    for (const Json& item : reader.list(value, "items")) {
      collect_manifests(item, item_kind, reader, manifests);
    }
  } else if (kind.empty() && implied_kind.empty()) {
    reader.refuse(value, "this object has no kind; add one, such as \"kind: Pod\"");
  } else {
    manifests.push_back({kind.empty() ? std::string(implied_kind) : kind, value});
  }
}

}  // namespace

Result<std::vector<Manifest>> flatten_manifests(const std::vector<Json>& documents,
                                                std::string_view source,
                                                std::string_view default_kind) {
  FieldReader reader(source);
  std::vector<Manifest> manifests;
  for (const Json& document : documents) {
    collect_manifests(document, default_kind, reader, manifests);
  }
  return reader.finish(std::move(manifests));
}

}  // namespace barostat
