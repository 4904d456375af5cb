#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/cli/doctor/checks.h"
#include "agent/client/rest.h"
#include "agent/cluster/client_options.h"
#include "agent/cluster/permissions.h"
#include "agent/model/settings_map.h"
#include "agent/model/toleration.h"
#include "agent/policy/eviction/ranking.h"

namespace barostat::cli {
namespace {

using client::Failure;

struct Permission {
  std::string verb;
  std::string resource;
  std::string subresource;
  Mode needed_from = Mode::Observe;
};

Finding finding_for_failure(const std::string& check, const client::ApiError& error) {
  switch (error.failure) {
    case Failure::NoCredential:
      return {Severity::Unreachable, "credential", error.message,
              "run as root on a node that has joined its cluster, or give --kubeconfig"};
    case Failure::Unauthorized:
      return {Severity::Problem, "credential", error.message,
              "renew the credential, and check this node's clock"};
    case Failure::Forbidden:
      return {Severity::Problem, check, error.message,
              "use this node's kubelet credential and check --node-name, or grant the right"};
    case Failure::NotFound:
      return {Severity::Problem, check, error.message,
              "let the kubelet register, or set --node-name as `kubectl get nodes` shows it"};
    case Failure::Unreachable:
    case Failure::Conflict:
    case Failure::Gone:
    case Failure::Throttled:
    case Failure::DisruptionBudget:
    case Failure::Invalid:
    case Failure::ServerError:
    case Failure::BadReply: break;
  }
  return {Severity::Unreachable, "cluster", error.message,
          "check that the API server is up, and this node's network and clock"};
}

Json access_review(const Permission& permission, const std::string& node) {
  Json attributes = Json::object({{"verb", permission.verb},
                                  {"resource", permission.resource},
                                  {"subresource", permission.subresource}});
  if (permission.resource == "nodes") attributes.at("name") = node;
  if (permission.resource == "events") attributes.at("namespace") = "default";
  if (permission.resource == "pods" && permission.subresource.empty()) {
    attributes.at("fieldSelector").at("rawSelector") = "spec.nodeName=" + node;
  }
  Json review = Json::object(
      {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}});
  review.at("spec").at("resourceAttributes") = attributes;
  return review;
}

// The standard network taint is left out: a pod that lacks the toleration needs the pod network,
// and could not start anyway.
std::vector<Taint> repelling_taints(const config::Settings& settings, policy::TaintRoute route) {
  std::vector<Taint> taints;
  for (const Condition condition : kConditions) {
    if (condition != Condition::Network && policy::permits_taints(route)) {
      taints.push_back({.key = route == policy::TaintRoute::OwnKeys
                                   ? own_taint_key(condition)
                                   : standard_taint_key(condition)});
    }
    for (const Taint& taint : settings.further_taints[condition]) {
      if (taint.effect != Effect::PreferNoSchedule) taints.push_back(taint);
    }
  }
  return taints;
}

// NAMESPACE/NAME, or empty for a pod of another kind.
std::string daemon_set_of(const Json& pod) {
  for (const Json& owner : pod["metadata"]["ownerReferences"].items()) {
    if (owner["kind"].text() == "DaemonSet") {
      return pod["metadata"]["namespace"].text() + "/" + owner["name"].text();
    }
  }
  return "";
}

std::vector<std::string> untolerated(const Json& pod, const std::vector<Taint>& taints) {
  const auto tolerations = tolerations_of(pod["spec"]);
  std::vector<std::string> specs;
  for (const Taint& taint : taints) {
    if (!tolerations || find_toleration(*tolerations, taint) == nullptr) {
      specs.push_back(format_taint(taint));
    }
  }
  return specs;
}

class ClusterExam {
 public:
  explicit ClusterExam(const config::Settings& settings)
      : settings_(settings),
        mode_(settings.mode),
        client_(client::make_client(cluster::client_options(settings))) {
    if (settings.client == ClientKind::Kubernetes) {
      rest_ = client::make_rest_client(cluster::client_options(settings));
    }
  }

  Findings run() && {
    if (rest_ && !examine_credential()) return std::move(findings_);
    const auto node = client_->get_node();
    if (node) {
      examine_node(*node);
    } else {
      fail("node", node.error());
    }
    if (rest_ && reachable()) examine_permissions();
    if (rest_ && reachable() && settings_.reads_cluster) examine_settings_map();
    if (node && reachable()) examine_route(*node);
    if (node && rest_ && reachable()) examine_daemon_sets(*node);
    if (node && reachable()) examine_protection();
    return std::move(findings_);
  }

 private:
  void fail(const std::string& check, const client::ApiError& error) {
    findings_.push_back(finding_for_failure(check, error));
  }

  [[nodiscard]] bool reachable() const {
    return findings_.empty() || findings_.back().severity != Severity::Unreachable;
  }

  [[nodiscard]] Severity severity_from(Mode needed_from) const {
    return mode_ >= needed_from ? Severity::Problem : Severity::Info;
  }

  // Whether the server knows us.
  bool examine_credential() {
    const auto reply =
        rest_->send({.method = "POST",
                     .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                     .body = Json::object({{"apiVersion", "authentication.k8s.io/v1"},
                                           {"kind", "SelfSubjectReview"}})});
    if (!reply) {
      fail("credential", reply.error());
      return false;
    }
    const auto& candidates = settings_.kubeconfig_candidates;
    const auto file = std::find_if(candidates.begin(), candidates.end(), path_exists);
    findings_.push_back(
        {Severity::Ok, "credential",
         fmt::format("{}, from {}", (*reply)["status"]["userInfo"]["username"].text(),
                     file == candidates.end() ? "this pod's token" : *file)});
    return true;
  }

  void examine_node(const Node& node) {
    findings_.push_back({Severity::Ok, "node", node.name});
    const ModeMark& mark = node.mode_mark;
    if (!mark.slip.empty()) {
      findings_.push_back({mark.mode ? Severity::Problem : Severity::Info, "mode", mark.slip,
                           fmt::format("write {}=observe, taint or evict", kModeAnnotation)});
    }
    if (!mark.mode || *mark.mode >= mode_) return;
    mode_ = *mark.mode;
    findings_.push_back({Severity::Info, "mode", mark.source + " lowers this node's mode",
                         fmt::format("remove it with `kubectl {}`", mark.removal)});
  }

  // A failure to list them has been reported as a permission.
  void examine_protection() {
    const auto pods = client_->list_pods([](const Error&) {});
    if (!pods) return;
    for (const Pod& pod : *pods) {
      if (pod.finished) continue;
      const std::string name = "pod " + full_name(pod.ref);
      if (!pod.slip.empty()) {
        findings_.push_back({Severity::Info, "protection", name + ": " + pod.slip,
                             fmt::format("write {}: \"true\"", kProtectAnnotation)});
      }
      if (!policy::is_shielded(pod, settings_.eviction)) continue;
      findings_.push_back(
          {Severity::Info, "protection",
           fmt::format("{} is outside kube-system, so {} protects it only from others' growth",
                       name, kProtectAnnotation),
           fmt::format("to protect it from its own too, set `protect-annotation-namespaces = "
                       "kube-system, {}`",
                       pod.ref.namespace_name)});
    }
  }

  void examine_permissions() {
    const std::vector<Permission> permissions{{"get", "nodes"},
                                              {"list", "nodes"},
                                              {"watch", "nodes"},
                                              {"patch", "nodes", "status", Mode::Taint},
                                              {"list", "pods", "", Mode::Evict},
                                              {"watch", "pods", "", Mode::Evict},
                                              {"create", "pods", "eviction", Mode::Evict},
                                              {"create", "events", "", Mode::Taint}};
    for (const Permission& permission : permissions) {
      const auto reply =
          rest_->send({.method = "POST",
                       .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                       .body = access_review(permission, client_->node_name())});
      if (!reply) return fail("permission", reply.error());
      const std::string right =
          fmt::format("{} {}{}{}", permission.verb, permission.resource,
                      permission.subresource.empty() ? "" : "/", permission.subresource);
      if ((*reply)["status"]["allowed"].boolean() == true) {
        findings_.push_back({Severity::Ok, "permission", "may " + right});
      } else {
        findings_.push_back(
            {severity_from(permission.needed_from), "permission", "may not " + right,
             fmt::format("use the kubelet's credential, or grant `{}` in a ClusterRole", right)});
      }
    }
  }

  void examine_settings_map() {
    const auto reply = rest_->send({.path = fmt::format("/api/v1/namespaces/{}/configmaps/{}",
                                                        kSettingsMapNamespace, kSettingsMapName)});
    const std::string what = fmt::format("the ConfigMap {}", kSettingsMapFullName);
    if (reply || reply.error().failure == Failure::NotFound) {
      findings_.push_back({Severity::Ok, "cluster-settings",
                           "may read " + what + (reply ? "" : ", which does not exist")});
    } else if (reply.error().failure == Failure::Forbidden) {
      findings_.push_back({Severity::Info, "cluster-settings", "may not read " + what,
                           "to take settings from there, run `barostat setup` again"});
    } else {
      fail("cluster-settings", reply.error());
    }
  }

  void examine_route(const Node& node) {
    const auto permissions = cluster::ask_permissions(*client_, node);
    if (!permissions) return fail("taints", permissions.error());
    route_ = policy::choose_route(settings_.taint_keys, node, *permissions);
    const bool further = settings_.further_taints != PerCondition<std::vector<Taint>>();
    const std::string remedy =
        policy::route_remedy(settings_.taint_keys, further, node, *permissions);
    findings_.push_back({remedy.empty() ? Severity::Ok : severity_from(Mode::Taint), "taints",
                         fmt::format("{} (route {})", describe(route_), name_of(route_)), remedy});
  }

  // By their pods, since a node's credential cannot read a DaemonSet.
  void examine_daemon_sets(const Node& node) {
    const std::vector<Taint> taints = repelling_taints(settings_, route_);
    if (taints.empty()) return;
    std::map<std::string, std::vector<std::string>> lacking;
    const std::string selector =
        "spec.nodeName=" + node.name + ",status.phase!=Succeeded,status.phase!=Failed";
    const auto listed = rest_->for_each(
        "/api/v1/pods?fieldSelector=" + client::url_encode(selector), [&](const Json& pod) {
          const std::string owner = daemon_set_of(pod);
          if (owner.empty()) return;
          if (auto specs = untolerated(pod, taints); !specs.empty()) lacking[owner] = specs;
        });
    if (!listed) {
      // A refusal has been reported as a permission.
      if (listed.error().failure != Failure::Forbidden) fail("daemonsets", listed.error());
      return;
    }
    for (const auto& [owner, specs] : lacking) {
      findings_.push_back({severity_from(Mode::Taint), "daemonsets",
                           fmt::format("{} does not tolerate {}", owner, join(specs, ", ")),
                           "if it must run under pressure, add `{key: KEY, operator: Exists}` to "
                           "its tolerations for each key"});
    }
    if (lacking.empty()) {
      findings_.push_back(
          {Severity::Ok, "daemonsets", "all on this node tolerate the keys in use"});
    }
  }

  const config::Settings& settings_;
  Mode mode_;
  std::unique_ptr<client::ApiClient> client_;
  std::unique_ptr<client::RestClient> rest_;  // null with the local client
  policy::TaintRoute route_ = policy::TaintRoute::Unknown;
  Findings findings_;
};

}  // namespace

Findings examine_cluster(const config::Settings& settings) {
  try {
    return ClusterExam(settings).run();
  } catch (const InputError& error) {
    if (settings.kubeconfig_given || settings.client != ClientKind::Kubernetes) throw;
    return {finding_for_failure("credential", {Failure::NoCredential, error.what()})};
  }
}

}  // namespace barostat::cli
