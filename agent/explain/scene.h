#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/explain/workload.h"

namespace barostat::explain {

// All that is known of a cluster, real or on paper.
struct Scene {
  std::map<std::string, Node> nodes;
  // By NAMESPACE/NAME, then kind. None has finished.
  std::map<std::pair<std::string, std::string>, Workload> workloads;
  std::map<std::string, Labels> namespace_labels;
  std::vector<std::string> notes;
  std::map<std::string, int> skipped;  // how many of each kind
};

// A later object replaces an earlier one of the same name, as with `kubectl apply`.
// Errors start with "SOURCE:LINE: ".
Result<Done> add_manifest(Scene& scene, const Manifest& manifest, std::string_view source);
// Adds one note for all that was skipped, if anything was.
void note_skipped(Scene& scene);
// Adds the objects of `other` that `scene` does not have, and its notes.
void fill_in(Scene& scene, Scene other);
// Whether some affinity term picks namespaces by their labels.
bool needs_namespace_labels(const Scene& scene);

// Names must exist; no names stand for all.
Result<std::vector<std::string>> choose_nodes(const Scene& scene,
                                              const std::vector<std::string>& names);
// A name is NAMESPACE/NAME, or NAME for any namespace.
Result<std::vector<Workload>> choose_workloads(const Scene& scene,
                                               const std::vector<std::string>& names);

}  // namespace barostat::explain
