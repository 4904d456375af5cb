#include "agent/cli/pods_in_manifests.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "agent/base/text.h"
#include "agent/explain/workload.h"
#include "agent/model/fields.h"

namespace barostat::cli {
namespace {

// A Pod as it is, a workload as the pod that it would make, and null for anything else.
Json pod_in(const Manifest& manifest) {
  if (manifest.kind == "Pod") return manifest.object;
  const Json& spec = manifest.object["spec"];
  Json pod = (spec.has("jobTemplate") ? spec["jobTemplate"]["spec"] : spec)["template"];
  if (!pod["spec"].has("containers")) return {};
  for (const char* key : {"namespace", "name"}) {
    pod.at("metadata").at(key) = manifest.object["metadata"][key];
  }
  return pod;
}

// The value of each PriorityClass by its name, and of the global default by "".
using Priorities = std::map<std::string, Json>;

Priorities priorities_in(const std::vector<ManifestFile>& files) {
  Priorities priorities;
  for (const auto& [source, documents] : files) {
    const OnBadItem named_later = [](const Error&) {};
    for (const auto& [kind, object] :
         flatten_manifests(documents, source, "Pod", named_later).or_throw()) {
      if (kind != "PriorityClass") continue;
      priorities[object["metadata"]["name"].text()] = object["value"];
      if (object["globalDefault"].boolean().value_or(false)) priorities[""] = object["value"];
    }
  }
  return priorities;
}

Result<Pod> read_pod(const Manifest& manifest, const Priorities& priorities) {
  Json json = pod_in(manifest);
  if (json.is_null()) {
    const auto& kinds = explain::kWorkloadKinds;
    return Error{fault_in_choice("kind", manifest.kind, {kinds.begin(), kinds.end()})
                     .value_or("this " + manifest.kind +
                               " describes no pod; add a template with containers")};
  }
  const auto named = priorities.find(json["spec"]["priorityClassName"].text());
  if (named != priorities.end() && json["spec"].is_object() && json["spec"]["priority"].is_null()) {
    json.at("spec").at("priority") = named->second;
  }
  return pod_from_json(json);
}

bool is_meant_to_hold_a_pod(const Manifest& manifest) {
  const auto& kinds = explain::kWorkloadKinds;
  const auto is_its_kind = [&](const char* kind) {
    return lower_case(kind) == lower_case(manifest.kind);
  };
  return std::any_of(kinds.begin(), kinds.end(), is_its_kind) || !pod_in(manifest).is_null();
}

}  // namespace

std::vector<Pod> pods_in_manifests(const std::vector<ManifestFile>& files, const std::string& node,
                                   const OnBadItem& skip, std::vector<std::string>& notes) {
  const Priorities priorities = priorities_in(files);
  std::vector<Pod> pods;
  std::set<std::tuple<std::string, std::string, std::string>> taken;
  std::set<std::string> other_kinds;
  for (const auto& [source, documents] : files) {
    for (const Manifest& manifest : flatten_manifests(documents, source, "Pod", skip).or_throw()) {
      if (!is_meant_to_hold_a_pod(manifest)) {
        if (manifest.kind != "PriorityClass") other_kinds.insert(in_quotes(manifest.kind));
        continue;
      }
      auto pod = read_pod(manifest, priorities);
      if (pod && !node.empty() && !pod->node_name.empty() && pod->node_name != node) continue;
      if (pod && !taken.emplace(pod->ref.namespace_name, pod->ref.name, pod->ref.uid).second) {
        pod = Error{"pod " + printable(full_name(pod->ref)) + " is given twice"};
      }
      if (pod) {
        pods.push_back(std::move(*pod));
      } else {
        skip({fmt::format("{}:{}: {}", printable(source), manifest.object.line(),
                          pod.error().message)});
      }
    }
  }
  if (!other_kinds.empty()) {
    notes.push_back("skipped, as they hold no pod: " +
                    join({other_kinds.begin(), other_kinds.end()}, ", "));
  }
  return pods;
}

}  // namespace barostat::cli
