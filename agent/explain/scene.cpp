#include "agent/explain/scene.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"

namespace barostat::explain {
namespace {

// Custom resources borrow names such as Node and Job. Their groups always have a dot.
bool is_built_in_group(const Json& object) {
  return object["apiVersion"].text().find('.') == std::string::npos;
}

void note_on(Scene& scene, const Manifest& manifest, std::string_view source,
             std::string_view remark) {
  const int line = manifest.object.line();
  const std::string& name = manifest.object["metadata"]["name"].text();
  scene.notes.push_back(
      printable(fmt::format("{}{}: {}{} {}", source, line > 0 ? fmt::format(":{}", line) : "",
                            manifest.kind, name.empty() ? "" : " " + name, remark)));
}

// Near misses cannot be refused in general: Role is two letters from Node.
Result<Done> refuse_miswritten_kind(const Manifest& manifest, std::string_view source) {
  FieldReader reader(source);
  const std::string typed = lower_case(manifest.kind);
  std::vector<std::string> kinds{kWorkloadKinds.begin(), kWorkloadKinds.end()};
  kinds.emplace_back("Node");
  for (const std::string& kind : kinds) {
    if (typed != lower_case(kind) && typed != lower_case(kind) + "s") continue;
    reader.check(manifest.object, "kind", fault_in_choice("kind", manifest.kind, {kind}));
  }
  return reader.finish(Done{});
}

Result<Done> add_scene_node(Scene& scene, const Manifest& manifest, std::string_view source) {
  const auto node = node_from_json(manifest.object, source);
  if (!node) return node.error();
  FieldReader reader(source);
  read_labels(manifest.object["metadata"], "labels", reader);
  const Json& spec = manifest.object["spec"];
  reader.check_spelling(spec, {"taints", "unschedulable"});
  for (const Json& taint : spec["taints"].items()) {
    reader.check_spelling(taint, {"key", "value", "effect"});
  }
  if (!scene.nodes.insert_or_assign(node->name, *node).second) {
    note_on(scene, manifest, source, "replaces an earlier one");
  }
  return reader.finish(Done{});
}

Result<Done> add_scene_workload(Scene& scene, const Manifest& manifest, std::string_view source) {
  const auto pod = read_workload(manifest, source);
  if (!pod) return pod.error();
  if (pod->is_finished()) {
    ++scene.skipped["finished Pod"];
  } else if (!scene.workloads.insert_or_assign({pod->id(), pod->kind}, *pod).second) {
    note_on(scene, manifest, source, "replaces an earlier one");
  }
  return Done{};
}

Error unknown_name(std::string_view what, const std::string& name,
                   const std::vector<std::string>& known) {
  const auto meant = closest_match(name, known);
  return {fmt::format(
      "--{0}: there is no {0} {1}; {2}", what, in_quotes(name),
      meant ? "did you mean " + printable(*meant) + "?" : "leave the flag out to see them all")};
}

}  // namespace

Result<Done> add_manifest(Scene& scene, const Manifest& manifest, std::string_view source) {
  if (!is_built_in_group(manifest.object)) {
    const std::string& version = manifest.object["apiVersion"].text();
    ++scene.skipped[manifest.kind + "." + version.substr(0, version.find('/'))];
    return Done{};
  }
  if (manifest.kind == "Node") return add_scene_node(scene, manifest, source);
  if (std::count(kWorkloadKinds.begin(), kWorkloadKinds.end(), manifest.kind) > 0) {
    return add_scene_workload(scene, manifest, source);
  }
  if (manifest.kind == "Namespace") {
    FieldReader reader(source);
    const Json& metadata = manifest.object["metadata"];
    scene.namespace_labels[metadata["name"].text()] = read_labels(metadata, "labels", reader);
    return reader.finish(Done{});
  }
  ++scene.skipped[manifest.kind];
  return refuse_miswritten_kind(manifest, source);
}

void note_skipped(Scene& scene) {
  if (scene.skipped.empty()) return;
  std::vector<std::string> counts;
  counts.reserve(scene.skipped.size());
  for (const auto& [kind, count] : scene.skipped)
    counts.push_back(fmt::format("{} {}", count, kind));
  scene.notes.push_back("skipped, as explain does not judge them: " +
                        printable(join(counts, ", ")));
}

void fill_in(Scene& scene, Scene other) {
  scene.nodes.merge(other.nodes);
  scene.workloads.merge(other.workloads);
  scene.namespace_labels.merge(other.namespace_labels);
  scene.notes.insert(scene.notes.end(), other.notes.begin(), other.notes.end());
}

bool needs_namespace_labels(const Scene& scene) {
  const auto by_labels = [](const PodTerm& term) {
    return term.namespace_selector && !term.namespace_selector->empty();
  };
  return std::any_of(scene.workloads.begin(), scene.workloads.end(), [&](const auto& entry) {
    const Workload& pod = entry.second;
    return std::any_of(pod.affinity.begin(), pod.affinity.end(), by_labels) ||
           std::any_of(pod.anti_affinity.begin(), pod.anti_affinity.end(), by_labels);
  });
}

Result<std::vector<std::string>> choose_nodes(const Scene& scene,
                                              const std::vector<std::string>& names) {
  std::vector<std::string> chosen;
  for (const auto& [name, node] : scene.nodes) chosen.push_back(name);
  if (names.empty()) return chosen;
  for (const std::string& name : names) {
    if (!scene.nodes.contains(name)) return unknown_name("node", name, chosen);
  }
  std::erase_if(chosen, [&](const std::string& name) {
    return std::find(names.begin(), names.end(), name) == names.end();
  });
  return chosen;
}

Result<std::vector<Workload>> choose_workloads(const Scene& scene,
                                               const std::vector<std::string>& names) {
  std::vector<Workload> chosen;
  std::vector<std::string> known;
  for (const auto& [key, pod] : scene.workloads) {
    known.insert(known.end(), {pod.id(), pod.name});
    if (names.empty() || std::find_first_of(known.end() - 2, known.end(), names.begin(),
                                            names.end()) != known.end()) {
      chosen.push_back(pod);
    }
  }
  for (const std::string& name : names) {
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      return unknown_name("pod", name, known);
    }
  }
  return chosen;
}

}  // namespace barostat::explain
