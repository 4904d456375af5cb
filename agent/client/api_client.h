#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/result.h"
#include "agent/model/mode.h"
#include "agent/model/node.h"
#include "agent/model/owner.h"
#include "agent/model/pod.h"

namespace barostat::client {

enum class Failure {
  NoCredential,  // the node has not joined yet, or its credential cannot be read
  Unreachable,   // no connection, a TLS failure, a timeout, a reply cut short
  Unauthorized,
  Forbidden,
  NotFound,
  Conflict,
  Gone,
  Throttled,
  DisruptionBudget,
  Invalid,
  ServerError,
  BadReply,
};

struct ApiError {
  Failure failure = Failure::Unreachable;
  std::string message;  // never holds a token or a key
  std::optional<Duration> retry_after;
  bool by_webhook = false;  // one that denies a request, or cannot be called, may give any status
  bool starts_migration = false;  // of the virtual machine in the pod that was to be evicted
};

template <class T>
using ApiResult = Result<T, ApiError>;

struct ConditionPatch {
  std::vector<NodeCondition> set;
  std::vector<std::string> remove_types;
  std::string resource_version;  // empty: whatever the node's version is
  bool dry_run = false;
  std::optional<std::string> summary;  // the annotation's new text; empty to remove it
};

struct TaintPatch {
  std::vector<Taint> taints;     // the whole list
  std::string resource_version;  // of the Node that the list was made from; never empty
  bool dry_run = false;
};

// Written blindly, a whole list would wipe out the taints that others have added meanwhile.
inline ApiError unversioned_taints_error() {
  return {Failure::Invalid, "taints cannot be written without the Node's resourceVersion"};
}

struct Event {
  std::optional<PodRef> pod;  // empty: about the node
  bool warning = false;
  std::string reason;
  std::string message;
  WallTime time;
  std::optional<OwnerRef> owner;  // it is about this owner of the pod instead

  bool operator==(const Event&) const = default;
};

struct NodeObserver {
  std::function<void(std::optional<Node>)> on_node;  // empty: there is no such Node
  std::function<void(ApiError)> on_failure;
};

struct PodObserver {
  std::function<void(std::vector<Pod>)> on_list;  // replaces all that came before
  std::function<void(Pod)> on_change;
  std::function<void(PodRef)> on_gone;
  std::function<void(Error)> on_malformed;
  std::function<void(ApiError)> on_failure;
  // Before its on_gone, with the kubelet's message. It may come again for the same pod.
  std::function<void(PodRef, std::string)> on_evicted_by_kubelet;
};

struct SettingsObserver {
  std::function<void(Result<Json>)> on_config_map;  // null: there is none
  std::function<void(ApiError)> on_failure;
};

struct ClientOptions;

// The cluster as one node sees it. Calls block, each has a deadline, and any thread may make them.
class ApiClient {
 public:
  virtual ~ApiClient() = default;

  [[nodiscard]] virtual ClientKind kind() const = 0;
  // Never blocks. May change with the credential, or with retarget().
  [[nodiscard]] virtual std::string node_name() const = 0;

  virtual ApiResult<Node> get_node() = 0;
  // Other conditions stay as they are.
  virtual ApiResult<Node> patch_conditions(const ConditionPatch& patch) = 0;
  // Acts as barostat:node:NAME when the credential is a node's.
  virtual ApiResult<Node> replace_taints(const TaintPatch& patch) = 0;
  // This node's pods that have not finished.
  virtual ApiResult<std::vector<Pod>> list_pods(const std::function<void(Error)>& on_malformed) = 0;
  // That one of them as it is now; empty if it is gone.
  virtual ApiResult<std::optional<Pod>> find_pod(const PodRef& pod) = 0;
  virtual ApiResult<Done> evict(const PodRef& pod, std::chrono::seconds grace) = 0;
  virtual ApiResult<Done> post_event(const Event& event) = 0;

  // List, watch and reconnect on the calling thread, until stop(). After on_failure, the next
  // on_node or on_list says that the cluster is back.
  virtual void follow_node(const NodeObserver& observer) = 0;
  virtual void follow_pods(const PodObserver& observer) = 0;
  virtual void follow_settings(const SettingsObserver& observer) = 0;
  // Never blocks. The watches go on over new connections, and the Node is read anew.
  virtual void reconnect() = 0;
  // Takes the kubeconfig paths and node names from `options`.
  virtual void retarget(const ClientOptions& options) = 0;
  // Also ends the calls under way. They, and all later ones, may answer Unreachable.
  virtual void stop() = 0;
};

}  // namespace barostat::client
