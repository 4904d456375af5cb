#include <fmt/core.h>

#include <algorithm>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/cli/node_clearing.h"
#include "agent/cluster/client_options.h"

namespace barostat::cli {
namespace {

using ClearedNodes = std::vector<setup::ClearedNode>;

ExitCode report_cleared(const Invocation& invocation, const ClearedNodes& nodes) {
  if (invocation.wants_json()) {
    fmt::print("{}\n",
               trim(to_indented_json_text(Json::object({{"nodes", cleared_to_json(nodes)}}))));
  } else {
    if (nodes.empty()) fmt::print("nothing to clear\n");
    print_cleared(nodes);
  }
  for (const setup::ClearedNode& node : nodes) {
    if (node.left.empty()) continue;
    fmt::print(stderr,
               "barostat: conditions or taints are left: stop barostat on the node, and with an "
               "admin kubeconfig "
               "run: barostat clear --node {}\n",
               printable(node.name));
  }
  return anything_left(nodes) ? ExitCode::Finding : ExitCode::Fine;
}

ExitCode clear_later(const client::ApiError& error, std::string_view target) {
  return report_api_failure(error, fmt::format("Conditions or taints may be left. Later, with an "
                                               "admin kubeconfig, run: barostat clear {}",
                                               target));
}

bool has_credential_file(const client::ClientOptions& options) {
  const auto& files = options.kubeconfig_candidates;
  return std::any_of(files.begin(), files.end(), path_exists);
}

ExitCode clear_this_node(const Invocation& invocation, const config::Settings& settings) {
  const client::ClientOptions options = cluster::client_options(settings);
  const auto client = client::make_client(options);
  const auto outcome = setup::clear_node(*client);
  if (outcome) return report_cleared(invocation, {*outcome});
  const client::Failure failure = outcome.error().failure;
  const bool never_joined = failure == client::Failure::NoCredential &&
                            !settings.kubeconfig_given && !has_credential_file(options);
  if (failure == client::Failure::NotFound && invocation.has("node-name")) {
    throw InputError(fmt::format("--node-name: the cluster has no Node {}: see `kubectl get nodes`",
                                 in_quotes(client->node_name())));
  }
  if (never_joined || failure == client::Failure::NotFound) {
    fmt::print(stderr, "barostat: {}\n", printable(outcome.error().message));
    return report_cleared(invocation, {});
  }
  return clear_later(outcome.error(), "--node " + client->node_name());
}

// A person's kubeconfig if there is one, else the kubelet's.
client::ClientOptions admin_options(const config::Settings& settings) {
  const client::ClientOptions personal{.kubeconfig_candidates = client::personal_kubeconfigs(""),
                                       .context = settings.context};
  return !settings.kubeconfig_given && has_credential_file(personal)
             ? personal
             : cluster::client_options(settings);
}

ExitCode clear_named_nodes(const Invocation& invocation, setup::ClusterAdmin& admin,
                           const std::vector<std::string>& names) {
  ClearedNodes cleared;
  std::vector<std::string> unknown;
  for (const std::string& name : names) {
    auto outcome = admin.clear(name);
    if (outcome) {
      cleared.push_back(std::move(*outcome));
    } else if (outcome.error().failure == client::Failure::NotFound) {
      unknown.push_back(in_quotes(name));
    } else {
      return clear_later(outcome.error(), "--node " + join(names, " --node "));
    }
  }
  if (unknown.empty()) return report_cleared(invocation, cleared);
  if (!cleared.empty()) report_cleared(invocation, cleared);
  throw InputError(fmt::format("--node: the cluster has no Node {}: see `kubectl get nodes`",
                               join(unknown, " or ")));
}

ExitCode run_clear(const Invocation& invocation) {
  const std::vector<std::string> names = named_nodes(invocation);
  const bool all = invocation.has("all");
  if (all && !names.empty()) throw InputError("--all and --node exclude each other: give one");
  // A package is removed, or taints are lifted, most urgently when the config is broken.
  std::string refusal;
  config::Settings settings = invocation.load_usable_settings(refusal);
  if (!refusal.empty()) fmt::print(stderr, "warning: {}\n", printable(refusal));
  require_client_files(invocation, settings);
  if (settings.client == ClientKind::Local && !names.empty()) {
    if (names.size() > 1) throw InputError("--node: the local client has one node: name only it");
    settings.node_name = names.front();
    const auto stored = client::make_client(cluster::client_options(settings))->get_node();
    if (stored && stored->name != names.front()) {
      throw InputError(fmt::format("--node {}: the local folder holds the Node {}: name that one",
                                   in_quotes(names.front()), in_quotes(stored->name)));
    }
  }
  if (settings.client != ClientKind::Kubernetes || (!all && names.empty())) {
    return clear_this_node(invocation, settings);
  }
  setup::ClusterAdmin admin(admin_options(settings));
  if (!all) return clear_named_nodes(invocation, admin, names);
  const auto nodes = admin.list_nodes();
  if (!nodes) return clear_later(nodes.error(), "--all");
  const auto cleared = clear_changed_nodes(admin, *nodes);
  return cleared ? report_cleared(invocation, *cleared) : clear_later(cleared.error(), "--all");
}

}  // namespace

Command clear_command() {
  return {.name = "clear",
          .summary = "Remove the conditions and taints that barostat put on a node",
          .examples =
              "  systemctl stop barostat && barostat clear\n"
              "  barostat clear --node edge-1 --kubeconfig admin.conf\n"
              "  barostat clear --all\n",
          .flags = {{"node", 0, "NAME", "Clear this Node, from anywhere. May be repeated", true},
                    {"all", 0, "", "Clear every Node of the cluster"}},
          .run = run_clear};
}

}  // namespace barostat::cli
