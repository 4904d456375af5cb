#include "agent/setup/cluster_admin.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/cluster/permissions.h"
#include "agent/setup/manifests.h"

namespace barostat::setup {
namespace {

using client::ApiError;
using client::ApiResult;
using client::Failure;

constexpr Duration kPolicyDeadline = 30s;
constexpr Duration kPolicyPollInterval = 100ms;

std::string collection_path(const Json& object) {
  std::string plural = lower_case(object["kind"].text());
  if (plural.ends_with('y')) plural.replace(plural.size() - 1, 1, "ie");
  const std::string& space = object["metadata"]["namespace"].text();
  return fmt::format("/apis/{}{}/{}s", object["apiVersion"].text(),
                     space.empty() ? "" : "/namespaces/" + space, plural);
}

std::string object_path(const Json& object) {
  return collection_path(object) + "/" + client::url_encode(object["metadata"]["name"].text());
}

ApiResult<Done> await_policy(const std::string& if_never,
                             const std::function<ApiResult<bool>()>& has_come) {
  const Instant deadline = monotonic_now() + kPolicyDeadline;
  while (monotonic_now() < deadline) {
    const ApiResult<bool> come = has_come();
    if (!come) return come.error();
    if (*come) return Done{};
    std::this_thread::sleep_for(kPolicyPollInterval);
  }
  return ApiError{Failure::Invalid, if_never};
}

std::string not_in_force(std::string_view policy) {
  return fmt::format(
      "the admission policy {} is not in force after {}: see that the API server has not disabled "
      "its admission plugin",
      policy, format_duration(kPolicyDeadline));
}

}  // namespace

std::string object_label(const Json& object) {
  return object["kind"].text() + "/" + object["metadata"]["name"].text();
}

ClusterAdmin::ClusterAdmin(client::ClientOptions options)
    : options_(std::move(options)), rest_(client::make_rest_client(options_)) {}

ApiResult<std::vector<ListedNode>> ClusterAdmin::list_nodes() {
  std::vector<ListedNode> nodes;
  const auto listed = rest_->for_each("/api/v1/nodes", [&](const Json& item) {
    const auto node = node_from_json(item);
    nodes.push_back({item["metadata"]["name"].text(), !node || !own_entries_on(*node).empty()});
  });
  if (!listed) return listed.error();
  return nodes;
}

ApiResult<ClusterSurvey> ClusterAdmin::survey() {
  ClusterSurvey survey;
  for (const char* version : {"v1beta1", "v1"}) {
    const auto served = rest_->send({.path = fmt::format("/apis/{}/{}", kAdmissionGroup, version)});
    if (!served && served.error().failure != Failure::NotFound) return served.error();
    if (!served) continue;
    for (const Json& resource : (*served)["resources"].items()) {
      if (resource["kind"].text() == "MutatingAdmissionPolicy")
        survey.hold_policy_version = version;
    }
  }
  const auto policy = rest_->send({.path = object_path(confinement_policy_manifests().front())});
  if (!policy && policy.error().failure != Failure::NotFound) return policy.error();
  survey.has_confinement_policy = static_cast<bool>(policy);
  auto nodes = list_nodes();
  if (!nodes) return nodes.error();
  survey.nodes = std::move(*nodes);
  return survey;
}

ApiResult<Done> ClusterAdmin::apply(const Json& object) {
  const auto reply =
      rest_->send({"PATCH", object_path(object) + "?fieldManager=barostat&force=true", object,
                   "application/apply-patch+yaml"});
  if (reply) return Done{};
  return ApiError{reply.error().failure,
                  fmt::format("cannot apply {}: {}", object_label(object), reply.error().message)};
}

ApiResult<Done> ClusterAdmin::await_confinement() {
  const Json node = Json::object({{"apiVersion", "v1"},
                                  {"kind", "Node"},
                                  {"metadata", Json::object({{"name", kPolicyCheckNode}})}});
  return await_policy(not_in_force(kConfinementPolicyName), [&]() -> ApiResult<bool> {
    const auto reply = rest_->send({"POST", "/api/v1/nodes?dryRun=All", node});
    if (reply) return false;
    if (reply.error().message.find(kConfinementPolicyName) != std::string::npos) return true;
    return reply.error();
  });
}

ApiResult<Done> ClusterAdmin::await_hold(const std::string& node) {
  const auto client = client_for(node);
  return await_policy(not_in_force(kHoldPolicyName), [&] { return cluster::probe_hold(*client); });
}

ApiResult<Done> ClusterAdmin::await_end_of_hold(const std::string& node) {
  const auto client = client_for(node);
  return await_policy(
      fmt::format("a mutating policy other than {} holds barostat's conditions: delete it",
                  kHoldPolicyName),
      [&]() -> ApiResult<bool> {
        const auto held = cluster::probe_hold(*client);
        if (!held) return held.error();
        return !*held;
      });
}

ApiResult<std::vector<std::string>> ClusterAdmin::delete_node_rights() {
  std::vector<Json> samples = settings_rights_manifests();
  for (Json& each : node_rights_manifests("any")) samples.push_back(std::move(each));
  return delete_all_like(samples);
}

ApiResult<std::vector<std::string>> ClusterAdmin::delete_policies(const ClusterSurvey& survey) {
  std::vector<Json> samples = confinement_policy_manifests();
  if (!survey.hold_policy_version.empty()) {
    for (Json& each : hold_policy_manifests(survey.hold_policy_version)) {
      samples.push_back(std::move(each));
    }
  }
  return delete_all_like(samples);
}

ApiResult<std::vector<std::string>> ClusterAdmin::delete_all_like(
    const std::vector<Json>& samples) {
  const std::string selector =
      "?labelSelector=" + client::url_encode(fmt::format("{}=true", kSetupLabel));
  std::vector<std::string> deleted;
  // Bindings come last among the samples, and go first.
  for (auto sample = samples.rbegin(); sample != samples.rend(); ++sample) {
    std::vector<Json> objects;
    const auto listed = rest_->for_each(collection_path(*sample) + selector, [&](const Json& item) {
      objects.push_back(Json::object({{"apiVersion", (*sample)["apiVersion"]},
                                      {"kind", (*sample)["kind"]},
                                      {"metadata", item["metadata"]}}));
    });
    if (!listed) return listed.error();
    for (const Json& object : objects) {
      const auto reply = rest_->send({"DELETE", object_path(object)});
      if (!reply && reply.error().failure != Failure::NotFound) return reply.error();
      deleted.push_back(object_label(object));
    }
  }
  return deleted;
}

void ClusterAdmin::nudge(const std::string& node) {
  for (const Json& value : {Json("now"), Json()}) {
    Json patch;
    patch.at("metadata").at("annotations").at(cluster::kRecheckAnnotation) = value;
    if (!rest_->send({"PATCH", "/api/v1/nodes/" + client::url_encode(node), patch,
                      "application/merge-patch+json"})) {
      return;
    }
  }
}

ApiResult<ClearedNode> ClusterAdmin::clear(const std::string& node) {
  return clear_node(*client_for(node));
}

std::unique_ptr<client::ApiClient> ClusterAdmin::client_for(const std::string& node) const {
  client::ClientOptions options = options_;
  options.node_name = node;
  return client::make_client(options);
}

}  // namespace barostat::setup
