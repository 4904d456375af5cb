#include "agent/cli/pods_in_manifests.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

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

Result<Pod> read_pod(const Manifest& manifest, const Priorities& priorities,
                     const std::vector<Pod>& earlier) {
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
  auto pod = pod_from_json(json);
  const auto is_same = [&](const Pod& other) { return other.ref == pod->ref; };
  if (pod && std::any_of(earlier.begin(), earlier.end(), is_same)) {
    return Error{"pod " + printable(full_name(pod->ref)) + " is given twice"};
  }
  return pod;
}

bool is_meant_to_hold_a_pod(const Manifest& manifest) {
  const auto& kinds = explain::kWorkloadKinds;
  return !pod_in(manifest).is_null() ||
         std::any_of(kinds.begin(), kinds.end(), [&](const char* kind) {
           return lower_case(kind) == lower_case(manifest.kind);
         });
}

void add_pods_in_file(const ManifestFile& file, const Priorities& priorities,
                      const std::string& node, const OnBadItem& skip, std::vector<Pod>& pods) {
  const auto& [source, documents] = file;
  for (const Manifest& manifest : flatten_manifests(documents, source, "Pod", skip).or_throw()) {
    if (!is_meant_to_hold_a_pod(manifest)) continue;
    auto pod = read_pod(manifest, priorities, pods);
    if (!pod) {
      skip({fmt::format("{}:{}: {}", printable(source), manifest.object.line(),
                        pod.error().message)});
    } else if (node.empty() || pod->node_name.empty() || pod->node_name == node) {
      pods.push_back(std::move(*pod));
    }
  }
}

}  // namespace

std::vector<Pod> pods_in_manifests(const std::vector<ManifestFile>& files, const std::string& node,
                                   const OnBadItem& skip) {
  const Priorities priorities = priorities_in(files);
  std::vector<Pod> pods;
  for (const ManifestFile& file : files) add_pods_in_file(file, priorities, node, skip, pods);
  return pods;
}

}  // namespace barostat::cli
