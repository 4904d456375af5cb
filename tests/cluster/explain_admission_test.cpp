#include <fmt/core.h>

#include <set>

#include "agent/base/documents.h"
#include "tests/support/control_plane.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

using ExplainAgainstApiServer = ClusterTest;

TEST_F(ExplainAgainstApiServer, RefusesThePodsThatItRefuses) {
  const std::string required = "{requiredDuringSchedulingIgnoredDuringExecution: ";
  Arguments specs{"nodeSelector: {gpu: true}", "nodeSelector: {gpu: 'a b'}", "nodeselector: {a: b}",
                  "affinity: {nodeAffinity: " + required + "{nodeSelectorTerms: []}}}"};
  for (const std::string& toleration : Arguments{
           "{}", "{operator: Exists}", "{key: k, effect: Noexecute}", "{key: k, effect: ''}",
           "{key: k, operator: Exists, value: v}", "{key: k, operator: Exists, value: ''}",
           "{key: k, operator: Gt, value: '01'}", "{key: k, tolerationSeconds: 0}",
           "{key: k, effect: NoExecute, tolerationSeconds: -1}", "{key: k, value: 1}",
           "{key: k, effect: NoExecute, tolerationSeconds: '1'}", "{key: A.b/c}", "{key: a.b/C}",
           "{key: " + std::string(63, 'k') + "}", "{key: " + std::string(64, 'k') + "}",
           "{key: " + std::string(253, 'p') + "/k}", "{key: " + std::string(254, 'p') + "/k}"}) {
    specs.push_back("tolerations: [" + toleration + "]");
  }
  for (const char* term : {"{}", "{matchExpressions: [{key: k, operator: Gt, values: [ten]}]}",
                           "{matchExpressions: [{key: k, operator: Gt, values: ['-1']}]}",
                           "{matchExpressions: [{key: k, operator: Lt, values: ['1', '2']}]}",
                           "{matchExpressions: [{key: k, operator: Exists, values: [v]}]}",
                           "{matchFields: [{key: metadata.name, operator: In, values: [a, b]}]}",
                           "{matchFields: [{key: metadata.name, operator: Exists}]}"}) {
    specs.push_back("affinity: {nodeAffinity: " + required + "{nodeSelectorTerms: [" + term +
                    "]}}}");
  }
  for (const char* term :
       {"{labelSelector: {}}", "{topologyKey: t}", "{topologyKey: t, matchLabelKeys: [k]}",
        "{topologyKey: t, labelSelector: {app: web}}",
        ("{topologyKey: t, labelSelector: {matchExpressions: [{key: k, operator: Gt, values: "
         "['1']}]}}")}) {
    specs.push_back("affinity: {podAntiAffinity: " + required + "[" + term + "]}}");
  }
  for (const std::string& spec : specs) {
    const std::string pod =
        "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: "
        "i}], " +
        spec + "}}";
    const HttpReply reply = cluster().request(
        "POST", "/api/v1/namespaces/default/pods?dryRun=All&fieldValidation=Strict", pod);
    const Outcome outcome =
        run_barostat({"explain", "-f", "-"}, pod + "\n---\n{kind: Node, metadata: {name: a}}");
    EXPECT_EQ(outcome.status, reply.ok() ? 0 : 2) << spec << "\n" << outcome.err << reply.body;
  }
}

TEST_F(ExplainAgainstApiServer, KnowsWhereTheDaemonSetControllerPutsPods) {
  const std::vector<std::array<std::string, 3>> states{
      {"pressed", "/status", "status: {conditions: [{type: DiskPressure, status: 'True'}]}"},
      {"offline", "/status", "status: {conditions: [{type: NetworkUnavailable, status: 'True'}]}"},
      {"cordoned", "", "spec: {unschedulable: true}"},
      {"control", "",
       "spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}"},
  };
  for (const auto& state : states) {
    cluster().add_node(state[0]);
    cluster().must("PATCH", "/api/v1/nodes/" + state[0] + state[1], state[2]);
    ASSERT_TRUE(eventually([&] { return !cluster().taints(state[0]).empty(); }));
  }
  for (const bool host_network : {false, true}) {
    const std::string name = unique_name("agent");
    const std::string manifest = fmt::format(
        "{{kind: DaemonSet, metadata: {{name: {0}}}, spec: {{selector: {{matchLabels: {{app: "
        "{0}}}}}, "
        "template: {{metadata: {{labels: {{app: {0}}}}}, spec: {{hostNetwork: {1}, "
        "containers: [{{name: c, image: i}}]}}}}}}}}",
        name, host_network);
    const Outcome outcome = run_barostat(
        {"explain", "-f", "-", "-o", "json", "--kubeconfig", cluster().admin_kubeconfig()},
        manifest);
    const Json report = parse_json(outcome.out, outcome.err).or_throw();
    std::set<std::string> foreseen;
    for (const Json& node : report["pods"].items().at(0)["couldRunOn"].items())
      foreseen.insert(node.text());
    EXPECT_EQ(foreseen.size(), host_network ? 3U : 2U);

    const std::string path = "/apis/apps/v1/namespaces/default/daemonsets/";
    cluster().must("POST", path, manifest);
    EXPECT_TRUE(eventually([&] {
      const Json pods =
          cluster().get("/api/v1/namespaces/default/pods?labelSelector=app%3D" + name);
      std::set<std::string> used;
      for (const Json& pod : pods["items"].items()) used.insert(pod["spec"]["nodeName"].text());
      return used == foreseen && cluster().get(path + name)["status"]["desiredNumberScheduled"] ==
                                     Json(foreseen.size());
    }));
    cluster().must("DELETE", path + name);
  }
}

}  // namespace
}  // namespace barostat::testing
