#include <fmt/core.h>

#include <algorithm>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/cli/node_clearing.h"
#include "agent/policy/node/route.h"
#include "agent/setup/manifests.h"

namespace barostat::cli {
namespace {

using client::ApiResult;
using setup::ClusterAdmin;
using setup::ClusterSurvey;

constexpr std::string_view kSetupRemedy =
    "`barostat setup` needs a cluster administrator's --kubeconfig. It is safe to run again.";

struct SetupPlan {
  std::vector<Json> hold;
  std::vector<Json> confinement;
  std::vector<Json> rights;
  std::vector<Json> event_rights = setup::event_rights_manifests();
  std::vector<Json> settings_rights = setup::settings_rights_manifests();
  std::vector<std::string> nodes;  // that get the rights

  [[nodiscard]] std::vector<Json> objects() const {
    std::vector<Json> all = hold;
    all.insert(all.end(), confinement.begin(), confinement.end());
    all.insert(all.end(), rights.begin(), rights.end());
    all.insert(all.end(), event_rights.begin(), event_rights.end());
    all.insert(all.end(), settings_rights.begin(), settings_rights.end());
    return all;
  }
};

TaintKeys setup_keys(const Invocation& invocation) {
  const std::string given = invocation.value("taint-keys").value_or("auto");
  for (const TaintKeys keys : {TaintKeys::Auto, TaintKeys::Standard, TaintKeys::Own}) {
    if (given == name_of(keys)) return keys;
  }
  throw InputError(
      fmt::format("--taint-keys: unknown value {}: write auto, standard or own", in_quotes(given)));
}

// Rights that an earlier run installed are kept up, for the nodes that have joined since.
SetupPlan plan_setup(TaintKeys keys, const ClusterSurvey& survey, std::vector<std::string> nodes) {
  SetupPlan plan;
  if (!survey.hold_policy_version.empty()) {
    plan.hold = setup::hold_policy_manifests(survey.hold_policy_version);
  }
  if (keys != TaintKeys::Own && !plan.hold.empty() && !survey.has_confinement_policy) return plan;
  plan.confinement = setup::confinement_policy_manifests();
  for (const setup::ListedNode& node : survey.nodes) nodes.push_back(node.name);
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  for (const std::string& node : nodes) {
    for (Json& each : setup::node_rights_manifests(node)) plan.rights.push_back(std::move(each));
  }
  plan.nodes = std::move(nodes);
  return plan;
}

void print_setup_json(const Json& json) { fmt::print("{}\n", trim(to_indented_json_text(json))); }

ExitCode print_manifests(const Invocation& invocation, const SetupPlan& plan) {
  if (!plan.confinement.empty() && plan.nodes.empty()) {
    fmt::print(stderr, "barostat: no node gets the rights: name each with --node\n");
  }
  Json items = Json::array();
  for (const Json& object : plan.objects()) {
    if (!invocation.wants_json()) fmt::print("---\n{}\n", trim(to_yaml_text(object)));
    items.push_back(object);
  }
  if (invocation.wants_json()) {
    print_setup_json(Json::object({{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}}));
  }
  return ExitCode::Fine;
}

// The per-node rights suit every cluster, but need names.
ExitCode print_without_cluster(const Invocation& invocation, TaintKeys keys,
                               const std::vector<std::string>& nodes,
                               const client::ApiError& error) {
  const bool hold = keys == TaintKeys::Standard || (keys == TaintKeys::Auto && nodes.empty());
  fmt::print(stderr, "barostat: {}\nWith no cluster to ask, this is {}.\n",
             printable(error.message),
             hold ? "the mutating policy as Kubernetes 1.36 serves it; for an older cluster, name "
                    "its nodes with --node"
                  : "the per-node rights, for the nodes that --node names");
  return print_manifests(invocation,
                         plan_setup(keys, {.hold_policy_version = hold ? "v1" : ""}, nodes));
}

ApiResult<Done> apply_each(ClusterAdmin& admin, const std::vector<Json>& objects) {
  for (const Json& object : objects) {
    if (auto applied = admin.apply(object); !applied) return applied;
  }
  return Done{};
}

// Without the validating policy, the rights would reach every field of the Node.
ApiResult<Done> install_plan(ClusterAdmin& admin, const ClusterSurvey& survey,
                             const SetupPlan& plan) {
  ApiResult<Done> step = apply_each(admin, plan.hold);
  if (step) step = apply_each(admin, plan.confinement);
  if (step && !plan.confinement.empty()) step = admin.await_confinement();
  if (step) step = apply_each(admin, plan.rights);
  if (step) step = apply_each(admin, plan.event_rights);
  if (step) step = apply_each(admin, plan.settings_rights);
  if (step && !plan.hold.empty() && !survey.nodes.empty()) {
    step = admin.await_hold(survey.nodes.front().name);
  }
  return step;
}

void nudge_daemons(ClusterAdmin& admin, const ClusterSurvey& survey) {
  for (const setup::ListedNode& node : survey.nodes) {
    if (node.has_own_entries) admin.nudge(node.name);
  }
}

ExitCode install_setup(const Invocation& invocation, ClusterAdmin& admin,
                       const ClusterSurvey& survey, const SetupPlan& plan) {
  const auto installed = install_plan(admin, survey, plan);
  if (!installed) return report_api_failure(installed.error(), kSetupRemedy);
  nudge_daemons(admin, survey);

  std::vector<std::string> applied;
  for (const Json& object : plan.objects()) applied.push_back(setup::object_label(object));
  const auto route =
      plan.hold.empty() ? policy::TaintRoute::OwnKeys : policy::TaintRoute::StandardHeld;
  if (invocation.wants_json()) {
    print_setup_json(Json::object({{"route", name_of(route)},
                                   {"nodes", strings_to_json(plan.nodes)},
                                   {"applied", strings_to_json(applied)}}));
    return ExitCode::Fine;
  }
  for (const std::string& label : applied) fmt::print("applied {}\n", printable(label));
  fmt::print("Taint route {}: {}.\n", name_of(route), policy::describe(route));
  if (plan.confinement.empty() && invocation.has("node")) {
    fmt::print("On this route a node needs no rights of its own, so --node changed nothing.\n");
  }
  if (!plan.confinement.empty() && !plan.hold.empty()) {
    fmt::print("A daemon with taint-keys = own takes the route own-keys instead.\n");
  }
  if (!plan.confinement.empty()) {
    fmt::print("Nodes that may write barostat/ taints: {}. Run this again when another joins.\n",
               plan.nodes.size());
  }
  return ExitCode::Fine;
}

struct SetupRemoval {
  std::vector<setup::ClearedNode> nodes;
  std::vector<std::string> deleted;
};

ApiResult<SetupRemoval> undo_setup(ClusterAdmin& admin, const ClusterSurvey& survey) {
  auto cleared = clear_changed_nodes(admin, survey.nodes);
  if (!cleared) return cleared.error();
  SetupRemoval removal{.nodes = std::move(*cleared)};
  const auto rights = admin.delete_node_rights();
  if (!rights) return rights.error();
  const auto policies = admin.delete_policies(survey);
  if (!policies) return policies.error();
  removal.deleted = *rights;
  removal.deleted.insert(removal.deleted.end(), policies->begin(), policies->end());
  if (!policies->empty() && !survey.nodes.empty()) {
    const auto ended = admin.await_end_of_hold(survey.nodes.front().name);
    if (!ended) return ended.error();
  }

  // A running daemon has put its taints back meanwhile, and can no longer take them off.
  const auto nodes = admin.list_nodes();
  if (!nodes) return nodes.error();
  const auto again = clear_changed_nodes(admin, *nodes);
  if (!again) return again.error();
  for (setup::ClearedNode& node : removal.nodes) {
    const auto is_it = [&](const setup::ClearedNode& each) { return each.name == node.name; };
    const auto second = std::find_if(again->begin(), again->end(), is_it);
    node.left = second == again->end() ? std::vector<std::string>() : second->left;
  }
  nudge_daemons(admin, {.nodes = *nodes});
  return removal;
}

ExitCode remove_setup(const Invocation& invocation, ClusterAdmin& admin,
                      const ClusterSurvey& survey) {
  const auto removal = undo_setup(admin, survey);
  if (!removal) return report_api_failure(removal.error(), kSetupRemedy);
  if (invocation.wants_json()) {
    print_setup_json(Json::object({{"nodes", cleared_to_json(removal->nodes)},
                                   {"deleted", strings_to_json(removal->deleted)}}));
  } else {
    print_cleared(removal->nodes);
    for (const std::string& label : removal->deleted) fmt::print("deleted {}\n", printable(label));
    if (removal->deleted.empty()) fmt::print("nothing was installed\n");
  }
  return anything_left(removal->nodes) ? ExitCode::Finding : ExitCode::Fine;
}

ExitCode run_setup(const Invocation& invocation) {
  const TaintKeys keys = setup_keys(invocation);
  const std::vector<std::string> nodes = named_nodes(invocation);
  const bool print = invocation.has("print");
  const bool remove = invocation.has("remove");
  if (remove && print) throw InputError("--remove and --print exclude each other: give one");
  if (remove && !nodes.empty()) {
    throw InputError(
        "--remove acts on the whole cluster: for one node, use `barostat clear --node`");
  }
  ClusterAdmin admin(personal_options(invocation));
  const auto survey = admin.survey();
  if (!survey) {
    // A guess would be worse than no answer where a script takes the output for the cluster's.
    const bool enough_to_go_by = survey.error().failure == client::Failure::NoCredential ||
                                 keys == TaintKeys::Standard || !nodes.empty();
    return print && enough_to_go_by ? print_without_cluster(invocation, keys, nodes, survey.error())
                                    : report_api_failure(survey.error(), kSetupRemedy);
  }
  if (remove) return remove_setup(invocation, admin, *survey);
  if (keys == TaintKeys::Standard && survey->hold_policy_version.empty()) {
    fmt::print(stderr,
               "barostat: --taint-keys standard needs mutating admission policies, which this "
               "cluster does not serve (they are opt-in in Kubernetes 1.34 and 1.35, and on from "
               "1.36): leave the flag out to use barostat/ taints\n");
    return ExitCode::Finding;
  }
  const SetupPlan plan = plan_setup(keys, *survey, nodes);
  return print ? print_manifests(invocation, plan)
               : install_setup(invocation, admin, *survey, plan);
}

}  // namespace

Command setup_command() {
  return {.name = "setup",
          .summary = "Install what a cluster needs for barostat's taints, once for all its nodes",
          .examples =
              "  barostat setup --kubeconfig /etc/kubernetes/admin.conf\n"
              "  barostat setup --taint-keys own --node edge-7\n"
              "  barostat setup --print > barostat.yaml\n"
              "  barostat setup --remove\n",
          .flags = {{"kubeconfig", 0, "FILE",
                     "An administrator's kubeconfig. Default: $KUBECONFIG, else ~/.kube/config"},
                    context_flag(),
                    {"taint-keys", 0, "auto|standard|own",
                     "With own, install the per-node rights in any case, as further taints need. "
                     "Default: auto"},
                    {"node", 0, "NAME",
                     "Also give the per-node rights to this node, which is still to join. May be "
                     "repeated",
                     true},
                    {"print", 0, "", "Print the objects as YAML, and change nothing"},
                    {"remove", 0, "", "Clear every node, then delete what setup installed"}},
          .takes_settings = false,
          .run = run_setup};
}

}  // namespace barostat::cli
