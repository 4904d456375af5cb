#include "agent/setup/manifests.h"

#include <fmt/core.h>

#include "agent/base/text.h"
#include "agent/model/settings_map.h"
#include "agent/policy/node/condition_message.h"
#include "agent/policy/node/update.h"

namespace barostat::setup {
namespace {

constexpr std::string_view kRbacGroup = "rbac.authorization.k8s.io";
constexpr std::string_view kNodeUserPrefix = "barostat:node:";

struct KubeletCondition {
  Condition condition;
  std::string_view variable;
  std::string_view calm_reason;  // the kubelet rewrites these two only when the status changes
  std::string_view calm_message;
};

constexpr std::array<KubeletCondition, 3> kKubeletConditions{{
    {Condition::Memory, "memory", "KubeletHasSufficientMemory",
     "kubelet has sufficient memory available"},
    {Condition::Disk, "disk", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"},
    {Condition::Pid, "pid", "KubeletHasSufficientPID", "kubelet has sufficient PID available"},
}};

// In these, OURS is barostat's condition and THEIRS the kubelet's.

// The kubelet's False becomes True, until our heartbeat is five minutes behind the kubelet's.
constexpr std::string_view kHoldTest = R"(
  OURS.status == 'True' && !OURS.message.endsWith('OWN_KEYS_NOTE') && THEIRS.status == 'False' &&
  !object.status.conditions.exists(c, c.type == 'Ready' &&
    has(c.lastHeartbeatTime) && c.lastHeartbeatTime != null &&
    timestamp(c.lastHeartbeatTime) - timestamp(OURS.lastHeartbeatTime) >= duration('5m')))";

// A kubelet that has come to see pressure itself finds True there, and writes nothing. So a hold
// ends early only if the kubelet's last word was False, and its next, after 10 s, is not yet due.
constexpr std::string_view kReleaseTest = R"(
  (OURS.status != 'True' || OURS.message.endsWith('OWN_KEYS_NOTE')) && THEIRS.status == 'True' &&
  THEIR_HEARTBEAT != '' && THEIRS.?message.orValue('').endsWith('HELD_NOTE' + THEIR_HEARTBEAT + ']') &&
  timestamp(OURS.lastHeartbeatTime) >= timestamp(THEIR_HEARTBEAT) &&
  timestamp(OURS.lastHeartbeatTime) - timestamp(THEIR_HEARTBEAT) < duration('10s'))";

std::string replaced_everywhere(std::string text, std::string_view name, std::string_view value) {
  for (auto at = text.find(name); at != std::string::npos;
       at = text.find(name, at + value.size())) {
    text.replace(at, name.size(), value);
  }
  return text;
}

std::string on_one_line(std::string_view text) {
  const auto words = split_words(text);
  return join({words.begin(), words.end()}, " ");
}

Json named_expression(std::string_view name, std::string_view expression) {
  return Json::object({{"name", name}, {"expression", on_one_line(expression)}});
}

Json setup_object(std::string_view group, std::string_view version, std::string_view kind,
                  std::string_view name) {
  const Json labels = Json::object({{std::string(kSetupLabel), "true"}});
  return Json::object({{"apiVersion", fmt::format("{}/{}", group, version)},
                       {"kind", kind},
                       {"metadata", Json::object({{"name", name}, {"labels", labels}})}});
}

Json node_match(const Json& operations, std::string_view resource) {
  const Json rule = Json::object({{"apiGroups", Json::array({""})},
                                  {"apiVersions", Json::array({"v1"})},
                                  {"operations", operations},
                                  {"resources", Json::array({resource})}});
  return Json::object({{"resourceRules", Json::array({rule})}});
}

struct ConditionRewrite {
  std::string_view test;
  // CEL for each field of the kubelet's condition.
  std::string status;
  std::string reason;
  std::string message;
  std::string transition_time;
};

// A JSON patch, because an apply configuration fails on a Node with two addresses of one type.
Json condition_mutation(const KubeletCondition& kubelet, const ConditionRewrite& rewrite) {
  std::vector<std::string> patches;
  for (const auto& [field, value] : {std::pair{"status", rewrite.status},
                                     {"reason", rewrite.reason},
                                     {"message", rewrite.message},
                                     {"lastTransitionTime", rewrite.transition_time}}) {
    patches.push_back(fmt::format(
        "JSONPatch{{op: 'add', path: '/status/conditions/' + string(variables.types.indexOf('{}')) "
        "+ '/{}', value: {}}}",
        name_of(kubelet.condition), field, value));
  }
  std::string cel = on_one_line(
      fmt::format("'{}' in variables.types && '{}' in variables.types && {} ? [{}] : []",
                  own_condition_type(kubelet.condition), name_of(kubelet.condition), rewrite.test,
                  join(patches, ", ")));
  const std::string theirs = fmt::format("variables.{}", kubelet.variable);
  cel = replaced_everywhere(cel, "OURS.message", "OURS.?message.orValue('')");
  cel = replaced_everywhere(cel, "OURS", theirs + "Ours");
  cel = replaced_everywhere(cel, "THEIRS", theirs);
  cel = replaced_everywhere(cel, "THEIR_HEARTBEAT", theirs + "Heartbeat");
  cel = replaced_everywhere(cel, "OWN_KEYS_NOTE", policy::kOwnKeysNote);
  cel = replaced_everywhere(cel, "HELD_NOTE", policy::kHeldNote);
  return Json::object(
      {{"patchType", "JSONPatch"}, {"jsonPatch", Json::object({{"expression", cel}})}});
}

void add_hold_of(const KubeletCondition& kubelet, Json& spec) {
  const auto condition_of_type = [](std::string_view type) {
    return fmt::format("object.status.conditions.filter(c, c.type == '{}')[0]", type);
  };
  const std::string name(kubelet.variable);
  Json& variables = spec.at("variables");
  variables.push_back(named_expression(name, condition_of_type(name_of(kubelet.condition))));
  variables.push_back(
      named_expression(name + "Ours", condition_of_type(own_condition_type(kubelet.condition))));
  variables.push_back(named_expression(name + "Heartbeat",
                                       fmt::format("has({0}) && {0} != null ? string({0}) : ''",
                                                   "variables." + name + ".lastHeartbeatTime")));
  spec.at("mutations")
      .push_back(condition_mutation(kubelet, {kHoldTest, "'True'", "OURS.reason",
                                              "OURS.message + 'HELD_NOTE' + THEIR_HEARTBEAT + ']'",
                                              "OURS.lastTransitionTime"}));
  spec.at("mutations")
      .push_back(condition_mutation(
          kubelet, {kReleaseTest, "'False'", fmt::format("'{}'", kubelet.calm_reason),
                    fmt::format("'{}'", kubelet.calm_message), "OURS.lastHeartbeatTime"}));
}

// By key, so that it covers fields that a later Kubernetes adds.
std::string unchanged_but_for(std::string_view part, std::string_view key) {
  return fmt::format(
      "dyn(object.{0}).all(k, k == '{1}' || (k in dyn(oldObject.{0}) && "
      "dyn(object.{0})[k] == dyn(oldObject.{0})[k])) && "
      "dyn(oldObject.{0}).all(k, k == '{1}' || k in dyn(object.{0}))",
      part, key);
}

Json refusal_unless(const std::string& expression, std::string_view message) {
  return Json::object({{"expression", expression}, {"message", message}, {"reason", "Forbidden"}});
}

Json rbac_reference(const char* kind, std::string_view name) {
  return Json::object({{"apiGroup", kRbacGroup}, {"kind", kind}, {"name", name}});
}

}  // namespace

std::vector<Json> hold_policy_manifests(std::string_view version) {
  Json hold = setup_object(kAdmissionGroup, version, "MutatingAdmissionPolicy", kHoldPolicyName);
  hold.at("spec") = Json::object(
      {{"failurePolicy", "Ignore"},
       {"reinvocationPolicy", "Never"},
       {"matchConstraints", node_match(Json::array({"UPDATE"}), "nodes/status")},
       {"matchConditions", Json::array({named_expression("raised-by-barostat", R"(
          has(object.status.conditions) && object.status.conditions.exists(c,
            c.status == 'True' && has(c.reason) && c.reason.startsWith('Barostat') ||
            c.status == 'True' && c.type.startsWith('Barostat')))")})},
       {"variables",
        Json::array({named_expression("types", "object.status.conditions.map(c, c.type)")})},
       {"mutations", Json::array()}});
  for (const KubeletCondition& kubelet : kKubeletConditions) add_hold_of(kubelet, hold.at("spec"));

  Json binding =
      setup_object(kAdmissionGroup, version, "MutatingAdmissionPolicyBinding", kHoldPolicyName);
  binding.at("spec").at("policyName") = kHoldPolicyName;
  return {hold, binding};
}

std::vector<Json> confinement_policy_manifests() {
  const std::string is_ours = fmt::format(
      "request.userInfo.username.startsWith('{}') || "
      "(request.?dryRun.orValue(false) && request.?name.orValue('') == '{}')",
      kNodeUserPrefix, kPolicyCheckNode);
  const std::string foreign = fmt::format(
      ".spec.?taints.orValue([]).filter(t, !t.key.startsWith('{}'))", policy::kOwnTaintPrefix);
  const Json validations = Json::array(
      {refusal_unless(fmt::format("request.operation == 'UPDATE' && "
                                  "request.userInfo.username == '{}' + object.metadata.name",
                                  kNodeUserPrefix),
                      "barostat may change only its own Node"),
       refusal_unless(fmt::format("object{0} == oldObject{0}", foreign),
                      "barostat may change only barostat/ taints"),
       refusal_unless(unchanged_but_for("spec", "taints"),
                      "barostat may change nothing in a Node's spec but taints"),
       refusal_unless(unchanged_but_for("metadata", "managedFields"),
                      "barostat may not change a Node's metadata")});

  // Not nodes/status, which this user has no right to: no fault here can block a kubelet's report.
  Json confinement =
      setup_object(kAdmissionGroup, "v1", "ValidatingAdmissionPolicy", kConfinementPolicyName);
  confinement.at("spec") =
      Json::object({{"failurePolicy", "Fail"},
                    {"matchConstraints", node_match(Json::array({"CREATE", "UPDATE"}), "nodes")},
                    {"matchConditions", Json::array({named_expression("by-barostat", is_ours)})},
                    {"validations", validations}});
  Json binding = setup_object(kAdmissionGroup, "v1", "ValidatingAdmissionPolicyBinding",
                              kConfinementPolicyName);
  binding.at("spec") = Json::object(
      {{"policyName", kConfinementPolicyName}, {"validationActions", Json::array({"Deny"})}});
  return {confinement, binding};
}

std::vector<Json> event_rights_manifests() {
  constexpr std::string_view kName = "barostat:find-deployments";
  Json role = setup_object(kRbacGroup, "v1", "ClusterRole", kName);
  role.at("rules") = Json::array({Json::object({{"apiGroups", Json::array({"apps"})},
                                                {"resources", Json::array({"deployments/scale"})},
                                                {"verbs", Json::array({"get"})}})});
  Json binding = setup_object(kRbacGroup, "v1", "ClusterRoleBinding", kName);
  binding.at("roleRef") = rbac_reference("ClusterRole", kName);
  binding.at("subjects") = Json::array({rbac_reference("Group", "system:nodes")});
  return {role, binding};
}

std::vector<Json> settings_rights_manifests() {
  constexpr std::string_view kName = "barostat:read-settings";
  Json role = setup_object(kRbacGroup, "v1", "Role", kName);
  role.at("rules") =
      Json::array({Json::object({{"apiGroups", Json::array({""})},
                                 {"resources", Json::array({"configmaps"})},
                                 {"verbs", Json::array({"get", "list", "watch"})},
                                 {"resourceNames", Json::array({kSettingsMapName})}})});
  Json binding = setup_object(kRbacGroup, "v1", "RoleBinding", kName);
  binding.at("roleRef") = rbac_reference("Role", kName);
  binding.at("subjects") = Json::array({rbac_reference("Group", "system:nodes")});
  for (Json* each : {&role, &binding}) each->at("metadata").at("namespace") = kSettingsMapNamespace;
  return {role, binding};
}

std::vector<Json> node_rights_manifests(const std::string& node) {
  const std::string user = std::string(kNodeUserPrefix) + node;
  const auto rule = [](const char* resource, const Json& verbs, const std::string& name) {
    return Json::object({{"apiGroups", Json::array({""})},
                         {"resources", Json::array({resource})},
                         {"verbs", verbs},
                         {"resourceNames", Json::array({name})}});
  };
  Json role = setup_object(kRbacGroup, "v1", "ClusterRole", user);
  role.at("rules") = Json::array({rule("users", Json::array({"impersonate"}), user),
                                  rule("nodes", Json::array({"get", "patch"}), node)});
  Json binding = setup_object(kRbacGroup, "v1", "ClusterRoleBinding", user);
  binding.at("roleRef") = rbac_reference("ClusterRole", user);
  binding.at("subjects") =
      Json::array({rbac_reference("User", "system:node:" + node), rbac_reference("User", user)});
  return {role, binding};
}

}  // namespace barostat::setup
