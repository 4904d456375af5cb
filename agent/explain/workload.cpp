#include "agent/explain/workload.h"

#include <fmt/core.h>

#include "agent/base/text.h"

namespace barostat::explain {
namespace {

constexpr const char* kRequiredRules = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr const char* kPreferredRules = "preferredDuringSchedulingIgnoredDuringExecution";
// Not a valid label value, so it equals that of no pod that exists.
constexpr const char* kNewRevision = "(new)";

const std::vector<std::string>& placement_fields() {
  static const std::vector<std::string> fields{"tolerations", "nodeSelector", "nodeName",
                                               "affinity", "hostNetwork"};
  return fields;
}

// A slip of indentation would otherwise read as a pod with no rules.
void refuse_misplaced_fields(const Json& json, std::string_view home, FieldReader& reader) {
  for (const std::string& field : placement_fields()) {
    if (!json.has(field)) continue;
    reader.check(json, field, fmt::format("{} is in the wrong place; move it to {}", field, home));
  }
}

// The object that holds the pod's metadata and spec.
const Json& find_pod_template(const Manifest& manifest, FieldReader& reader) {
  const std::string_view home = manifest.kind == "Pod"       ? "spec"
                                : manifest.kind == "CronJob" ? "spec.jobTemplate.spec.template.spec"
                                                             : "spec.template.spec";
  const Json* holder = &manifest.object;
  const Json* json = &manifest.object;
  for (const std::string_view step : split(home, '.')) {
    refuse_misplaced_fields(*json, home, reader);
    holder = json;
    json = &reader.mapping(*json, step);
  }
  if (json->is_null() && manifest.kind != "Pod") {
    reader.refuse(manifest.object,
                  fmt::format("this {} describes no pod; add {}", manifest.kind, home));
  }
  for (const Json& container : (*json)["containers"].items()) {
    refuse_misplaced_fields(container, home, reader);
  }
  return *holder;
}

void add_controller_labels(Workload& pod) {
  if (pod.kind == "Deployment") pod.labels["pod-template-hash"] = kNewRevision;
  if (pod.kind == "StatefulSet" || pod.kind == "DaemonSet") {
    pod.labels["controller-revision-hash"] = kNewRevision;
  }
  if (pod.kind == "Job" || pod.kind == "CronJob") {
    for (const char* key : {"job-name", "batch.kubernetes.io/job-name"}) {
      pod.labels.emplace(key, pod.kind == "Job" ? pod.name : kNewRevision);
    }
  }
}

std::string controller_kind(const Json& metadata) {
  if (metadata["annotations"].has("kubernetes.io/config.mirror")) return "Node";
  for (const Json& owner : metadata["ownerReferences"].items()) {
    if (owner["controller"].boolean().value_or(false)) return owner["kind"].text();
  }
  return "";
}

// The API server folds these into the selector once, when the pod is made.
void fold_label_keys(const Json& json, const Labels& own_labels, PodTerm& term,
                     FieldReader& reader) {
  for (const Operator op : {Operator::In, Operator::NotIn}) {
    const std::string field = op == Operator::In ? "matchLabelKeys" : "mismatchLabelKeys";
    for (const std::string& key : reader.texts(json, field)) {
      reader.check(json, field, fault_in_key(key));
      if (!term.pods) {
        reader.check(json, field, field + " needs a labelSelector; add one, even an empty one");
      } else if (const auto label = own_labels.find(key); label != own_labels.end()) {
        term.pods->push_back({key, op, {label->second}});
      }
    }
  }
}

std::vector<PodTerm> read_pod_terms(const Json& rules, const Workload& pod, bool stored,
                                    FieldReader& reader) {
  reader.check_spelling(rules, {kRequiredRules, kPreferredRules});
  std::vector<PodTerm> terms;
  for (const Json& json : reader.mappings(rules, kRequiredRules)) {
    reader.check_spelling(json, {"labelSelector", "namespaces", "namespaceSelector", "topologyKey",
                                 "matchLabelKeys", "mismatchLabelKeys"});
    PodTerm term{.pods = read_label_selector(json, "labelSelector", reader),
                 .namespaces = reader.texts(json, "namespaces"),
                 .namespace_selector = read_label_selector(json, "namespaceSelector", reader),
                 .topology_key = reader.text(json, "topologyKey")};
    if (term.topology_key.empty()) {
      reader.refuse(json, "this term has no topologyKey; add one, such as kubernetes.io/hostname");
    }
    reader.check(json, "topologyKey", fault_in_key(term.topology_key));
    if (term.namespaces.empty() && !term.namespace_selector) term.namespaces = {pod.namespace_name};
    if (!stored) fold_label_keys(json, pod.labels, term, reader);
    terms.push_back(std::move(term));
  }
  return terms;
}

std::vector<NodeTerm> read_node_affinity(const Json& rules, FieldReader& reader) {
  reader.check_spelling(rules, {kRequiredRules, kPreferredRules});
  const Json& required = reader.mapping(rules, kRequiredRules);
  std::vector<NodeTerm> terms;
  for (const Json& json : reader.mappings(required, "nodeSelectorTerms")) {
    terms.push_back(read_node_term(json, reader));
  }
  if (terms.empty() && !required.is_null()) {
    reader.refuse(required, "a required node affinity needs nodeSelectorTerms; list at least one");
  }
  return terms;
}

std::vector<std::string> caveats_of(const Json& spec, bool stored) {
  std::vector<std::string> caveats;
  const std::string& scheduler = spec["schedulerName"].text();
  if (!scheduler.empty() && scheduler != "default-scheduler") {
    caveats.push_back("Its scheduler, " + in_quotes(scheduler) + ", may have other rules.");
  }
  if (!spec["schedulingGates"].items().empty()) {
    caveats.emplace_back("It is not placed until its schedulingGates are removed.");
  }
  if (!spec["topologySpreadConstraints"].items().empty()) {
    caveats.emplace_back("Its topologySpreadConstraints were not judged.");
  }
  if (!stored && !spec["runtimeClassName"].text().empty()) {
    caveats.emplace_back("Its RuntimeClass may add tolerations and a nodeSelector.");
  }
  return caveats;
}

void read_placement(const Json& spec, bool stored, Workload& pod, FieldReader& reader) {
  reader.check_spelling(spec, placement_fields());
  pod.node_name = reader.text(spec, "nodeName");
  pod.node_selector = selector_of(read_labels(spec, "nodeSelector", reader));
  pod.caveats = caveats_of(spec, stored);

  const Json& affinity = reader.mapping(spec, "affinity");
  reader.check_spelling(affinity, {"nodeAffinity", "podAffinity", "podAntiAffinity"});
  pod.node_affinity = read_node_affinity(reader.mapping(affinity, "nodeAffinity"), reader);
  pod.affinity = read_pod_terms(reader.mapping(affinity, "podAffinity"), pod, stored, reader);
  pod.anti_affinity =
      read_pod_terms(reader.mapping(affinity, "podAntiAffinity"), pod, stored, reader);

  pod.tolerations = read_tolerations(spec, reader);
  if (stored) return;
  if (pod.kind == "DaemonSet" || pod.owner_kind == "DaemonSet") {
    add_daemon_set_tolerations(pod.tolerations, reader.flag(spec, "hostNetwork"));
  }
  add_default_tolerations(pod.tolerations);
}

}  // namespace

Result<Workload> read_workload(const Manifest& manifest, std::string_view source) {
  FieldReader reader(source);
  const Json& metadata = reader.mapping(manifest.object, "metadata");
  Workload pod{.kind = manifest.kind,
               .namespace_name = metadata["namespace"].text(),
               .name = metadata["name"].text()};
  if (pod.namespace_name.empty()) pod.namespace_name = "default";
  if (pod.name.empty()) pod.name = metadata["generateName"].text();
  if (pod.name.empty()) {
    reader.refuse(manifest.object, "this " + pod.kind + " has no name; set metadata.name");
  }
  if (pod.kind == "Pod") {
    pod.phase = manifest.object["status"]["phase"].text();
    pod.owner_kind = controller_kind(metadata);
  }

  const Json& pod_template = find_pod_template(manifest, reader);
  pod.labels = read_labels(reader.mapping(pod_template, "metadata"), "labels", reader);
  add_controller_labels(pod);
  // A Pod that came from an API server already has all that its cluster adds.
  const bool stored = pod.kind == "Pod" && metadata.has("uid") && metadata.has("resourceVersion");
  read_placement(pod_template["spec"], stored, pod, reader);
  return reader.finish(std::move(pod));
}

}  // namespace barostat::explain
