#include "agent/model/pod.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/model/marks.h"
#include "agent/model/pod_resources.h"

namespace barostat {
namespace {

constexpr std::string_view kMirrorAnnotation = "kubernetes.io/config.mirror";
constexpr std::string_view kTemplateHashLabel = "pod-template-hash";
constexpr std::string_view kSandboxCondition = "PodReadyToStartContainers";
constexpr std::int32_t kNodeCriticalPriority = kCriticalPriority + 1000;
// Longer than anyone waits, and safe to add to a clock.
constexpr std::int64_t kLongestGraceSeconds = INT32_MAX;

Result<std::int32_t> pod_priority(const Json& spec) {
  const Json& stated = spec["priority"];
  if (stated.is_null()) {
    // Every cluster has these two classes, so a manifest that names one can be resolved.
    const std::string& name = spec["priorityClassName"].text();
    if (name == "system-node-critical") return kNodeCriticalPriority;
    return name == "system-cluster-critical" ? kCriticalPriority : 0;
  }
  const auto value = stated.integer();
  if (!value || *value < INT32_MIN || *value > INT32_MAX) {
    return Error{fmt::format("spec.priority: {} is not a whole number of 32 bits",
                             in_quotes(stated.text()))};
  }
  return static_cast<std::int32_t>(*value);
}

void read_owner(const Json& metadata, Pod& pod) {
  for (const Json& owner : metadata["ownerReferences"].items()) {
    if (!owner["controller"].boolean().value_or(false)) continue;
    pod.owner = owner["kind"].text() + "/" + owner["name"].text();
    pod.owner_api_version = owner["apiVersion"].text();
    pod.owner_uid = owner["uid"].text();
    pod.template_hash = metadata["labels"][kTemplateHashLabel].text();
    return;
  }
}

std::chrono::seconds pod_grace(const Json& json) {
  auto seconds = json["metadata"]["deletionGracePeriodSeconds"].integer();
  if (!seconds) seconds = json["spec"]["terminationGracePeriodSeconds"].integer();
  if (!seconds) return Pod().grace;
  return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, kLongestGraceSeconds));
}

// Before Kubernetes 1.29 no condition tells of the sandbox, which is no older than the pod's start.
std::optional<WallTime> pod_addressed_at(const Json& json) {
  const Json& status = json["status"];
  if (json["spec"]["hostNetwork"].boolean().value_or(false) || status["podIP"].text().empty()) {
    return std::nullopt;
  }
  for (const Json& condition : status["conditions"].items()) {
    if (condition["type"].text() == kSandboxCondition && condition["status"].text() == "True") {
      return parse_timestamp(condition["lastTransitionTime"].text());
    }
  }
  return parse_timestamp(status["startTime"].text());
}

}  // namespace

std::string_view name_of(Qos qos) {
  switch (qos) {
    case Qos::BestEffort: return "BestEffort";
    case Qos::Burstable: return "Burstable";
    case Qos::Guaranteed: return "Guaranteed";
  }
  return "";
}

std::string full_name(const PodRef& pod) { return pod.namespace_name + "/" + pod.name; }

bool ranks_alike(const Pod& a, const Pod& b) {
  return a.annotated == b.annotated && a.priority == b.priority && a.qos == b.qos &&
         a.memory_request == b.memory_request && a.storage_request == b.storage_request;
}

Result<Pod> pod_from_json(const Json& json) {
  const Json& metadata = json["metadata"];
  const Json& spec = json["spec"];
  Pod pod;
  pod.ref = {metadata["namespace"].text(), metadata["name"].text(), metadata["uid"].text()};
  if (pod.ref.name.empty()) pod.ref.name = metadata["generateName"].text();
  if (pod.ref.name.empty()) return Error{"a pod has no metadata.name"};
  if (pod.ref.namespace_name.empty()) pod.ref.namespace_name = "default";
  const auto malformed = [&](const std::string& cause) {
    return Error{fmt::format("pod {}: {}", printable(full_name(pod.ref)), cause)};
  };

  if (!spec.is_object()) return malformed("spec is missing, or is not a map");
  const auto priority = pod_priority(spec);
  if (!priority) return malformed(priority.error().message);
  const auto resources = pod_resources(json);
  if (!resources) return malformed(resources.error().message);

  const std::string& mirrored = metadata["annotations"][kMirrorAnnotation].text();
  const std::string& phase = json["status"]["phase"].text();
  pod.host_uid = mirrored.empty() ? pod.ref.uid : mirrored;
  read_owner(metadata, pod);
  pod.node_name = spec["nodeName"].text();
  pod.qos = resources->qos;
  pod.is_static = pod.host_uid != pod.ref.uid;
  const ProtectMark mark = read_protect_mark(metadata);
  pod.annotated = mark.protects;
  const LimitMark limit_mark = read_limit_mark(metadata);
  pod.evict_at_limit_share = limit_mark.share;
  pod.slip =
      mark.slip + (mark.slip.empty() || limit_mark.slip.empty() ? "" : "; ") + limit_mark.slip;
  const std::string& restarts = spec["restartPolicy"].text();
  pod.is_job = pod.owner.starts_with("Job/") || restarts == "Never" || restarts == "OnFailure";
  pod.keeps_data = pod.owner.starts_with("StatefulSet/") ||
                   std::ranges::any_of(spec["volumes"].items(), [](const Json& volume) {
                     return volume["persistentVolumeClaim"].is_object();
                   });
  pod.priority = *priority;
  pod.memory_request = resources->memory_request;
  pod.storage_request = resources->storage_request;
  pod.memory_limit = resources->memory_limit;
  pod.grace = pod_grace(json);
  pod.finished = phase == "Succeeded" || phase == "Failed";
  pod.terminating = !metadata["deletionTimestamp"].is_null();
  pod.started_at = parse_timestamp(json["status"]["startTime"].text());
  pod.addressed_at = pod_addressed_at(json);
  for (const Json& entry : json["status"]["podIPs"].items()) {
    const auto address = parse_ip_address(entry["ip"].text());
    if (address && pod.addressed_at) pod.addresses.push_back(*address);
  }
  pod.containers = containers_of(json);
  return pod;
}

std::optional<std::string> kubelets_eviction_of(const Json& json) {
  const Json& status = json["status"];
  if (status["reason"].text() == "Evicted") return status["message"].text();
  // A pod that exits with 0 loses that reason. A node that shuts down sets this condition too.
  for (const Json& condition : status["conditions"].items()) {
    const std::string& message = condition["message"].text();
    if (condition["reason"].text() == "TerminationByKubelet" &&
        message.starts_with("The node was low on resource")) {
      return message;
    }
  }
  return std::nullopt;
}

Json to_json(const Pod& pod) {
  Json metadata = Json::object(
      {{"namespace", pod.ref.namespace_name}, {"name", pod.ref.name}, {"uid", pod.ref.uid}});
  if (pod.is_static) metadata.at("annotations").at(kMirrorAnnotation) = pod.host_uid;
  if (pod.annotated) metadata.at("annotations").at(kProtectAnnotation) = "true";
  if (const auto share = pod.evict_at_limit_share) {
    metadata.at("annotations").at(kEvictAtLimitAnnotation) = fmt::format("{:g}%", *share * 100);
  }
  if (const auto slash = pod.owner.find('/'); slash != std::string::npos) {
    metadata.at("ownerReferences") =
        Json::array({Json::object({{"apiVersion", pod.owner_api_version},
                                   {"uid", pod.owner_uid},
                                   {"kind", pod.owner.substr(0, slash)},
                                   {"name", pod.owner.substr(slash + 1)},
                                   {"controller", true}})});
  }
  if (!pod.template_hash.empty()) metadata.at("labels").at(kTemplateHashLabel) = pod.template_hash;
  // Only its presence is read: deadlines are kept on the monotonic clock.
  if (pod.terminating) metadata.at("deletionTimestamp") = "1970-01-01T00:00:00Z";

  Json status = Json::object(
      {{"qosClass", name_of(pod.qos)}, {"phase", pod.finished ? "Succeeded" : "Running"}});
  if (!pod.containers.empty()) status.at("containerStatuses") = to_json(pod.containers);
  if (pod.started_at) status.at("startTime") = format_timestamp(*pod.started_at);
  if (pod.addressed_at) {
    status.at("podIP") = "0.0.0.0";  // only its presence is read
    status.at("conditions") =
        Json::array({Json::object({{"type", kSandboxCondition},
                                   {"status", "True"},
                                   {"lastTransitionTime", format_timestamp(*pod.addressed_at)}})});
  }

  Json container;
  container.at("resources").at("requests") =
      Json::object({{"memory", pod.memory_request}, {"ephemeral-storage", pod.storage_request}});
  if (pod.memory_limit) container.at("resources").at("limits").at("memory") = pod.memory_limit;
  Json spec = Json::object({{"nodeName", pod.node_name},
                            {"priority", pod.priority},
                            {"restartPolicy", pod.is_job ? "Never" : "Always"},
                            {"terminationGracePeriodSeconds", pod.grace.count()},
                            {"containers", Json::array({container})}});
  if (pod.keeps_data) {
    spec.at("volumes") = Json::array({Json::object({{"persistentVolumeClaim", Json::object()}})});
  }
  return Json::object({{"metadata", metadata}, {"spec", spec}, {"status", status}});
}

}  // namespace barostat
