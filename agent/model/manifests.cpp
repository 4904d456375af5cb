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
                       const OnBadItem& skip, std::vector<Manifest>& manifests) {
  const auto collect_items = [&](const std::vector<Json>& items, std::string_view kind) {
    for (const Json& item : items) {
      FieldReader of_item = reader.fresh();
      collect_manifests(item, kind, skip ? of_item : reader, skip, manifests);
      if (const auto read = of_item.finish(Done{}); !read) skip(read.error());
    }
  };
  if (value.is_array()) return collect_items(value.items(), implied_kind);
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
    collect_items(reader.list(value, "items"), item_kind);
  } else if (kind.empty() && implied_kind.empty()) {
    reader.refuse(value, "this object has no kind; add one, such as \"kind: Pod\"");
  } else {
    manifests.push_back({kind.empty() ? std::string(implied_kind) : kind, value});
  }
}

}  // namespace

Result<std::vector<Manifest>> flatten_manifests(const std::vector<Json>& documents,
                                                std::string_view source,
                                                std::string_view default_kind,
                                                const OnBadItem& skip) {
  FieldReader reader(source);
  std::vector<Manifest> manifests;
  for (const Json& document : documents) {
    collect_manifests(document, default_kind, reader, skip, manifests);
  }
  return reader.finish(std::move(manifests));
}

}  // namespace barostat
