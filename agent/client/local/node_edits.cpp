#include "agent/client/local/node_edits.h"

#include <algorithm>
#include <array>

#include "agent/model/summary.h"

namespace barostat::client {
namespace {

constexpr std::array<std::pair<std::string_view, const char*>, 4> kTaintOfCondition{{
    {"MemoryPressure", "node.kubernetes.io/memory-pressure"},
    {"DiskPressure", "node.kubernetes.io/disk-pressure"},
    {"PIDPressure", "node.kubernetes.io/pid-pressure"},
    {"NetworkUnavailable", "node.kubernetes.io/network-unavailable"},
}};

void taint_by_condition(std::vector<Taint>& taints, const std::string& type, bool raised) {
  for (const auto& [standard_type, key] : kTaintOfCondition) {
    if (type != standard_type) continue;
    const Taint taint{.key = key};
    const auto is_it = [&](const Taint& other) { return same_slot(taint, other); };
    if (!raised) std::erase_if(taints, is_it);
    if (raised && std::none_of(taints.begin(), taints.end(), is_it)) taints.push_back(taint);
  }
}

void store_node_list(Json& document, std::string_view section, std::string_view key,
                     const std::vector<Json>& items) {
  if (items == document[section][key].items()) return;
  if (items.empty()) return document.at(section).erase(key);
  Json& list = document.at(section).at(key) = Json::array();
  for (const Json& item : items) list.push_back(item);
}

void apply_summary(Json& document, const std::string& text) {
  Json& annotations = document.at("metadata").at("annotations");
  annotations.at(kSummaryAnnotation) = text;
  if (text.empty()) annotations.erase(kSummaryAnnotation);
  if (annotations.members().empty()) document.at("metadata").erase("annotations");
}

}  // namespace

void apply_conditions(Json& document, const Node& before, const ConditionPatch& patch) {
  std::vector<Json> conditions = document["status"]["conditions"].items();
  std::vector<Taint> taints = before.taints;
  for (const NodeCondition& condition : patch.set) {
    auto entry = std::find_if(conditions.begin(), conditions.end(), [&](const Json& old) {
      return old["type"].text() == condition.type;
    });
    if (entry == conditions.end()) entry = conditions.emplace(conditions.end());
    const Json fields = to_json(condition);
    for (const auto& [key, value] : fields.members()) entry->at(key) = value;
    taint_by_condition(taints, condition.type, condition.status == ConditionStatus::True);
  }
  for (const std::string& type : patch.remove_types) {
    const auto removed =
        std::erase_if(conditions, [&](const Json& old) { return old["type"].text() == type; });
    if (removed > 0) taint_by_condition(taints, type, false);
  }
  store_node_list(document, "status", "conditions", conditions);
  apply_taints(document, before, taints);
  if (patch.summary) apply_summary(document, *patch.summary);
}

void apply_taints(Json& document, const Node& before, const std::vector<Taint>& taints) {
  const std::vector<Json>& written = document["spec"]["taints"].items();
  std::vector<Json> entries;
  for (const Taint& taint : taints) {
    const auto index = static_cast<std::size_t>(
        std::find(before.taints.begin(), before.taints.end(), taint) - before.taints.begin());
    entries.push_back(index < before.taints.size() ? written.at(index) : to_json(taint));
  }
  store_node_list(document, "spec", "taints", entries);
}

}  // namespace barostat::client
