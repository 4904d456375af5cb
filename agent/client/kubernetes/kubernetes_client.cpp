#include "agent/client/kubernetes/kubernetes_client.h"

#include <fmt/core.h>

#include "agent/base/back_off.h"
#include "agent/base/text.h"
#include "agent/client/event_json.h"
#include "agent/client/kubernetes/follower.h"
#include "agent/model/settings_map.h"
#include "agent/model/summary.h"

namespace barostat::client {
namespace {

// A page and its tree are the most that the client ever holds: some 400Ki, at 10Ki a pod.
constexpr int kPodsPerPage = 20;

std::vector<std::string_view> unread_node_keys() { return {"managedFields", "images"}; }

std::vector<std::string_view> unread_pod_keys() {
  return {"managedFields",
          "env",
          "envFrom",
          "command",
          "args",
          "ports",
          "volumeMounts",
          "livenessProbe",
          "readinessProbe",
          "startupProbe",
          "lifecycle",
          "securityContext",
          "affinity",
          "tolerations",
          "topologySpreadConstraints",
          "projected",
          "kubectl.kubernetes.io/last-applied-configuration"};
}

ApiResult<Node> node_in_reply(const Json& json) {
  auto node = node_from_json(json);
  if (!node) return ApiError{Failure::BadReply, "the reply is not a Node: " + node.error().message};
  return std::move(*node);
}

class KubernetesClient final : public ApiClient {
 public:
  KubernetesClient(const ClientOptions& options, const Timing& timing) : server_(options, timing) {}

  [[nodiscard]] ClientKind kind() const override { return ClientKind::Kubernetes; }
  [[nodiscard]] std::string node_name() const override { return server_.credentials().node_name(); }

  ApiResult<Node> get_node() override { return call_node({.operation = "get_node"}); }

  ApiResult<Node> patch_conditions(const ConditionPatch& patch) override {
    Json conditions = Json::array();
    for (const NodeCondition& condition : patch.set) {
      conditions.push_back(to_json(condition));
    }
    for (const std::string& type : patch.remove_types) {
      conditions.push_back(Json::object({{"type", type}, {"$patch", "delete"}}));
    }
    Json body = Json::object();
    if (!conditions.items().empty()) body.at("status").at("conditions") = std::move(conditions);
    if (patch.summary) {
      body.at("metadata").at("annotations").at(kSummaryAnnotation) = text_or_null(*patch.summary);
    }
    if (!patch.resource_version.empty())
      body.at("metadata").at("resourceVersion") = patch.resource_version;
    // Only a strategic merge goes by type. A plain one would replace the list, Ready included.
    return call_node({.operation = "patch_conditions",
                      .request = {"PATCH", patch.dry_run ? "/status?dryRun=All" : "/status", body,
                                  "application/strategic-merge-patch+json"}});
  }

  ApiResult<Node> replace_taints(const TaintPatch& patch) override {
    if (patch.resource_version.empty() && !patch.dry_run) return unversioned_taints_error();
    const auto access = server_.credentials().current();
    if (!access) return access.error();
    Json body;
    if (!patch.resource_version.empty())
      body.at("metadata").at("resourceVersion") = patch.resource_version;
    Json& taints = body.at("spec").at("taints") = Json::array();
    for (const Taint& taint : patch.taints) taints.push_back(to_json(taint));
    const auto write = [&](bool impersonate) {
      return call_node({.operation = "replace_taints",
                        .request = {"PATCH", patch.dry_run ? "?dryRun=All" : "", body,
                                    "application/merge-patch+json"},
                        .as_user = impersonate ? "barostat:node:" + node_name() : ""});
    };
    if (node_identity(**access)) return write(true);
    // A token does not say whose it is, but NodeRestriction's refusal does.
    auto node = write(false);
    const bool refused_as_node =
        !node && node.error().failure == Failure::Forbidden &&
        node.error().message.find("is not allowed to modify taints") != std::string::npos;
    return refused_as_node ? write(true) : node;
  }

  ApiResult<std::vector<Pod>> list_pods(const std::function<void(Error)>& on_malformed) override {
    std::vector<Pod> pods;
    const auto listed = list_pods_into(pods, on_malformed);
    if (!listed) return listed.error();
    return pods;
  }

  // By a list, so that it takes no right beyond those for following the pods.
  ApiResult<std::optional<Pod>> find_pod(const PodRef& pod) override {
    if (const auto ready = settle_name(); !ready) return ready.error();
    Collection named = own_pods();
    named.path +=
        url_encode(",metadata.namespace=" + pod.namespace_name + ",metadata.name=" + pod.name);
    std::optional<Pod> found;
    const auto listed = server_.list(named, [&](const Json& item) {
      if (auto one = pod_from_json(item); one && one->ref == pod) found = std::move(*one);
    });
    if (!listed) return listed.error();
    return found;
  }

  ApiResult<Done> evict(const PodRef& pod, std::chrono::seconds grace) override {
    // A grace of 0 would delete the object at once, and leave its containers running.
    const Json options =
        Json::object({{"gracePeriodSeconds", std::max<std::int64_t>(grace.count(), 1)},
                      {"preconditions", Json::object({{"uid", pod.uid}})}});
    const Json body = Json::object(
        {{"apiVersion", "policy/v1"},
         {"kind", "Eviction"},
         {"metadata", Json::object({{"name", pod.name}, {"namespace", pod.namespace_name}})},
         {"deleteOptions", options}});
    return post("evict", pod.namespace_name, "pods/" + url_encode(pod.name) + "/eviction", body,
                server_.timing().eviction);
  }

  ApiResult<Done> post_event(const Event& event) override {
    if (auto ready = settle_name(); !ready) return ready;
    const auto addressed = addressed_to_deployment(event);
    if (!addressed) return addressed.error();
    const Json body = event_to_json(*addressed, node_name());
    return post("post_event", body["metadata"]["namespace"].text(), "events", body,
                server_.timing().request);
  }

  void follow_node(const NodeObserver& observer) override {
    const auto list = [&]() -> ApiResult<std::string> {
      if (const auto ready = settle_name(); !ready) return ready.error();
      std::optional<ApiResult<Node>> found;
      auto version =
          server_.list(own_node(), [&](const Json& item) { found = node_in_reply(item); });
      if (!version) return version;
      if (found && !*found) return found->error();
      observer.on_node(found ? std::optional(std::move(**found)) : std::nullopt);
      return version;
    };
    const auto on_change = [&](bool deleted, const Json& object) -> std::optional<ApiError> {
      auto node = node_in_reply(object);
      if (!node) return node.error();
      observer.on_node(deleted ? std::nullopt : std::optional(std::move(*node)));
      return std::nullopt;
    };
    follow(server_, {list, [this] { return own_node(); }, on_change, observer.on_failure, true});
  }

  void follow_pods(const PodObserver& observer) override {
    const auto list = [&] {
      std::vector<Pod> pods;
      auto version = list_pods_into(pods, observer.on_malformed);
      if (version) observer.on_list(std::move(pods));
      return version;
    };
    const auto on_change = [&](bool deleted, const Json& object) -> std::optional<ApiError> {
      const Json& metadata = object["metadata"];
      auto pod = pod_from_json(object);
      if (const auto why = kubelets_eviction_of(object);
          why && pod && pod->finished && observer.on_evicted_by_kubelet)
        observer.on_evicted_by_kubelet(pod->ref, *why);
      if (deleted || (pod && pod->finished)) {
        observer.on_gone(
            {metadata["namespace"].text(), metadata["name"].text(), metadata["uid"].text()});
      } else if (pod) {
        observer.on_change(std::move(*pod));
      } else if (observer.on_malformed) {
        observer.on_malformed(pod.error());
      }
      return std::nullopt;
    };
    // A watch gets no last state of a pod that leaves its selection, so it must take ended pods
    // to see an eviction. The list leaves them out, as a sick node can have thousands.
    const auto watched = [this] { return own_pods(""); };
    follow(server_, {list, watched, on_change, observer.on_failure});
  }

  void follow_settings(const SettingsObserver& observer) override {
    // A node's right is for this name alone, and holds only with this selector.
    Collection named{
        "list_settings",
        "watch_settings",
        fmt::format("/api/v1/namespaces/{}/configmaps?fieldSelector={}", kSettingsMapNamespace,
                    url_encode("metadata.name=" + std::string(kSettingsMapName))),
        1,
        {"managedFields", "annotations"}};
    int refusals = 0;
    const auto list = [&]() -> ApiResult<std::string> {
      Json found;
      auto version = server_.list(named, [&](const Json& item) { found = item; });
      if (version) observer.on_config_map(std::move(found));
      refusals = version || version.error().failure != Failure::Forbidden ? 0 : refusals + 1;
      if (refusals == 0) return version;
      // Where `barostat setup` has not granted it, that may last for good.
      return ApiError{Failure::Forbidden, version.error().message,
                      back_off_after(refusals, 250ms, 2min)};
    };
    const auto on_change = [&](bool deleted, const Json& object) -> std::optional<ApiError> {
      observer.on_config_map(deleted ? Json() : object);
      return std::nullopt;
    };
    follow(server_, {list, [&] { return named; }, on_change, observer.on_failure});
  }

  void reconnect() override { server_.begin_epoch(); }

  void retarget(const ClientOptions& options) override {
    if (server_.credentials().retarget(options)) server_.begin_epoch();
  }

  void stop() override { server_.stop_signal().raise(); }

 private:
  // The node's name may come with a credential that has only just appeared.
  ApiResult<Done> settle_name() {
    const auto access = server_.credentials().current();
    if (!access) return access.error();
    // Without a name, the selectors would choose every pod that has no node yet.
    if (node_name().empty()) {
      return ApiError{Failure::NotFound, "the node's name is not known; give --node-name"};
    }
    return Done{};
  }

  // `kubectl describe` finds Events by UID, and a pod holds only its ReplicaSet's. A Deployment's
  // scale has the one that is needed, and shows nothing of its pods. Without it, the ReplicaSet
  // stays.
  ApiResult<Event> addressed_to_deployment(Event event) {
    if (!event.pod || !event.owner || event.owner->deployment.empty()) return event;
    const std::string name = event.owner->deployment;
    const std::string path = fmt::format("/apis/apps/v1/namespaces/{}/deployments/{}/scale",
                                         url_encode(event.pod->namespace_name), url_encode(name));
    const auto scale = server_.send({.operation = "get_scale", .request = {.path = path}});
    if (scale) {
      event.owner = {"apps/v1", "Deployment", name, (*scale)["metadata"]["uid"].text()};
    } else if (scale.error().failure != Failure::Forbidden &&
               scale.error().failure != Failure::NotFound) {
      return scale.error();
    }
    return event;
  }

  // A node's credential may list only with these selectors.
  [[nodiscard]] Collection own_node() const {
    return {"list_node", "watch_node",
            "/api/v1/nodes?fieldSelector=" + url_encode("metadata.name=" + node_name()), 1,
            unread_node_keys()};
  }

  [[nodiscard]] Collection own_pods(
      const char* phases = ",status.phase!=Succeeded,status.phase!=Failed") const {
    const std::string selector = "spec.nodeName=" + node_name() + phases;
    return {"list_pods", "watch_pods", "/api/v1/pods?fieldSelector=" + url_encode(selector),
            kPodsPerPage, unread_pod_keys()};
  }

  ApiResult<std::string> list_pods_into(std::vector<Pod>& pods,
                                        const std::function<void(Error)>& on_malformed) {
    if (const auto ready = settle_name(); !ready) return ready.error();
    return server_.list(own_pods(), [&](const Json& item) {
      auto pod = pod_from_json(item);
      if (!pod && on_malformed) on_malformed(pod.error());
      if (pod && !pod->finished) pods.push_back(std::move(*pod));
    });
  }

  // The call's path is what follows the Node's own.
  ApiResult<Node> call_node(ApiCall call) {
    if (const auto ready = settle_name(); !ready) return ready.error();
    call.request.path = "/api/v1/nodes/" + url_encode(node_name()) + call.request.path;
    call.unread_keys = unread_node_keys();
    const auto reply = server_.send(call);
    if (reply) return node_in_reply(*reply);
    ApiError error = reply.error();
    if (error.failure == Failure::NotFound) {
      error.message = fmt::format(
          "the cluster has no Node {}; give --node-name as `kubectl get nodes` "
          "shows it",
          in_quotes(node_name()));
    }
    return error;
  }

  ApiResult<Done> post(std::string_view operation, const std::string& namespace_name,
                       const std::string& resource, const Json& body, Duration deadline) {
    const std::string path = "/api/v1/namespaces/" + url_encode(namespace_name) + "/" + resource;
    const auto reply = server_.send(
        {.operation = operation, .request = {"POST", path, body}, .deadline = deadline});
    if (!reply) return reply.error();
    return Done{};
  }

  ApiServer server_;
};

}  // namespace

std::unique_ptr<ApiClient> make_kubernetes_client(const ClientOptions& options,
                                                  const Timing& timing) {
  return std::make_unique<KubernetesClient>(options, timing);
}

}  // namespace barostat::client
