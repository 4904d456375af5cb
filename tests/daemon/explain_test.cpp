#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

namespace barostat::testing {
namespace {

// No kubeconfig of the person who runs the tests may be found.
Outcome run_explain(const Arguments& flags, const std::string& input = "",
                    const std::string& kubeconfig = "") {
  const TempDir home;
  return run_barostat(Arguments{"explain"} + flags, input,
                      {"HOME=" + home.path(), "KUBECONFIG=" + kubeconfig});
}

Json explained(const Arguments& flags, const std::string& input = "") {
  const Outcome outcome = run_explain(flags + Arguments{"-o", "json"}, input);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return parse_json(outcome.out, "explain's output").or_throw();
}

Arguments example_files() {
  return {"-f", source_path("docs/examples/nodes.yaml"), "-f",
          source_path("docs/examples/apps.yaml")};
}

void expect_refusal(const Outcome& outcome, const std::string& message) {
  EXPECT_EQ(outcome.status, 2) << message;
  EXPECT_EQ(outcome.out, "");
  EXPECT_NE(outcome.err.find(message), std::string::npos) << outcome.err << "lacks " << message;
}

TEST(ExplainCommand, NarrowsTheAnswerButLooksAtEveryNodeForAWayOut) {
  const Json report =
      explained(example_files() +
                Arguments{"--node", "edge-1", "--pod", "default/web", "--taint", "k:NoExecute"});
  EXPECT_EQ(
      to_json_text(report["results"]),
      R"([{"pod":"default/web","kind":"Deployment","node":"edge-1","schedule":"no",)"
      R"("evictAfterSeconds":0,"reasons":["does not tolerate k:NoExecute"],"replacement":null}])");
  EXPECT_EQ(report["pods"].items().at(0)["couldRunOn"], Json::array({"edge-2"}));
}

TEST(ExplainCommand, ListsThePodsOfOtherNodesLast) {
  const std::string text = run_explain(example_files() + Arguments{"--node", "edge-2"}).out;
  ASSERT_NE(text.find("Pod default/db-0"), std::string::npos);
  EXPECT_LT(text.find("Pod default/db-1"), text.find("Pod default/db-0"));
}

TEST(ExplainCommand, SupposesEachPressure) {
  for (const std::string name : {"memory", "disk", "pid", "network"}) {
    const Json report =
        explained({"-f", "-", "--pressure", name}, "{kind: Pod, metadata: {name: p}}");
    EXPECT_EQ(report["results"].items().at(0)["schedule"].text(), "no");
    EXPECT_TRUE(
        report["taints"].items().at(0)["taint"].text().starts_with("node.kubernetes.io/" + name));
  }
}

TEST(ExplainCommand, ReadsAFolderAndSkipsOtherKindsWithANote) {
  const TempDir folder;
  folder.write("nodes.json", R"({"kind": "NodeList", "items": [{"metadata": {"name": "a"}}]})");
  folder.write("app.yml",
               "{kind: Service, metadata: {name: front}}\n---\n"
               "{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: other}}\n---\n"
               "{kind: Pod, metadata: {name: \"p\\e[2J\"}}");
  folder.write("README", "not: [yaml");
  const Json report = explained({"-f", folder.path()});
  EXPECT_EQ(report["results"].items().size(), 1U);
  EXPECT_EQ(report["notes"].items().size(), 1U);
  const Outcome text = run_explain({"-f", folder.path()});
  EXPECT_NE(text.err.find(": 1 Job.batch.volcano.sh, 1 Service\n"), std::string::npos) << text.err;
  EXPECT_EQ(text.out.find('\x1b'), std::string::npos);
}

TEST(ExplainCommand, RefusesABadManifestWithItsLineAndRemedy) {
  const std::string pod = "kind: Pod\nmetadata: {name: p}\nspec:\n";
  const std::string tolerating = pod + "  tolerations:\n  - key: k\n";
  const std::string required = "requiredDuringSchedulingIgnoredDuringExecution:\n    ";
  const std::string node_term =
      pod + "  affinity: {nodeAffinity: {" + required + "{nodeSelectorTerms: [";
  const std::string node = "kind: Node\nmetadata: {name: a}\nspec:\n  taints:\n";
  const std::vector<std::array<std::string, 2>> cases{
      {tolerating + "    effect: Noexecute",
       "6: unknown effect \"Noexecute\"; did you mean NoExecute?"},
      {tolerating + "    operator: exists", "6: unknown operator \"exists\"; did you mean Exists?"},
      {tolerating + "    efect: NoExecute", "6: unknown field \"efect\"; did you mean effect?"},
      {tolerating + "  - operator: Equal", "6: a toleration with an empty key"},
      {tolerating + "    operator: Exists\n    value: v", "7: the operator Exists takes no value"},
      {tolerating + "    tolerationSeconds: 5", "6: tolerationSeconds needs \"effect: NoExecute\""},
      {tolerating + "    tolerationSeconds: 5m", "6: tolerationSeconds must be a whole number"},
      {tolerating + "    value: true", "6: value must be a string; put it in quotes"},
      {tolerating + "    value: " + std::string(64, 'v'), "6: value \"vvv"},
      {pod + "  tolerations: {key: k}", "4: tolerations must be a list"},
      {pod + "  nodeselector: {a: b}", "4: unknown field \"nodeselector\""},
      {"kind: Job\nmetadata: {name: j}\nspec:\n  nodeName: a", "4: nodeName is in the wrong place"},
      {"kind: Job\nmetadata: {name: j}", "1: this Job describes no pod"},
      {node_term + "]}}}", "5: a required node affinity needs nodeSelectorTerms"},
      {node_term + "{matchExpressions: [{key: k, operator: Gt}]}]}}}", "5: the operator Gt takes"},
      {node_term + "{matchExpressions: [{key: k, operator: In}]}]}}}", "5: the operator In needs"},
      {node_term + "{matchFields: [{key: spec.x, operator: In, values: [a]}]}]}}}",
       "5: unknown field"},
      {pod + "  affinity: {podAffinity: {" + required + "[{}]}}",
       "5: this term has no topologyKey"},
      {node + "  - {key: k}", "5: the effect is missing"},
      {node + "  - {key: k, effect: NoSchedule}\n  - {key: k, value: v, effect: NoSchedule}",
       "6: taint \"k=v:NoSchedule\" has the key and effect of an earlier one"},
      {"metadata: {name: p}", "1: this object has no kind"},
      {"kind: deployment", "1: unknown kind \"deployment\"; did you mean Deployment?"},
      {"kind: Pod", "1: this Pod has no name"},
      {"hello", "1: this is not a Kubernetes object"},
  };
  const TempDir folder;
  for (const auto& [text, message] : cases) {
    expect_refusal(run_explain({"-f", folder.write("bad.yaml", text), "--cordon"}),
                   "bad.yaml:" + message);
  }
}

TEST(ExplainCommand, RefusesBadFlags) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"--taint", "k:Noexecute"}, "--taint \"k:Noexecute\": unknown effect"},
      {{"--taint", "k=v-"}, "write KEY- or KEY:EFFECT-"},
      {{"--taint", "k=a:NoSchedule", "--taint", "k=b:NoSchedule"}, "give only one"},
      {{"--pressure", "memroy"}, "did you mean memory?"},
      {{"--node", "gpu1"}, "did you mean gpu-1?"},
      {{"--pod", "other/web"}, "there is no pod \"other/web\""},
      {{"-f", "absent.yaml"}, "absent.yaml"},
      {{"--kubeconfig", "absent.conf"}, "absent.conf"},
  };
  for (const auto& [flags, message] : cases)
    expect_refusal(run_explain(example_files() + flags), message);
  expect_refusal(run_explain({}), "there is no Node");
  expect_refusal(run_explain({"--cordon"}, "", "absent.conf"), "KUBECONFIG");
}

TEST(ExplainCommand, AsksTheClusterOnlyWhenTheFilesHaveNoNode) {
  const TempDir folder;
  const std::string dead =
      folder.write("kubeconfig",
                   "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
                   "users: [{name: u, user: {token: t}}]\n"
                   "clusters: [{name: c, cluster: {server: 'https://127.0.0.1:" +
                       std::to_string(free_ports()) + "'}}]");
  EXPECT_EQ(run_explain(example_files(), "", dead).status, 0);
  const Outcome outcome = run_explain({"-f", source_path("docs/examples/apps.yaml")}, "", dead);
  EXPECT_EQ(outcome.status, 3) << outcome.err;
  EXPECT_EQ(outcome.out, "");
}

TEST(ExplainCommand, PrintsWhatTheDocsShow) {
  const std::string page = read_file(source_path("docs/explain.md"), kMaxConfigFileSize).or_throw();
  const std::string prompt = "$ barostat explain ";
  int examples = 0;
  for (auto at = page.find(prompt); at != std::string::npos; at = page.find(prompt, at + 1)) {
    const auto output = page.find('\n', at) + 1;
    const std::string command = page.substr(at + prompt.size(), output - at - prompt.size());
    Arguments flags;
    for (const std::string_view word : split_words(command)) {
      flags.push_back(word.ends_with(".yaml") ? source_path("docs/examples/" + std::string(word))
                                              : std::string(word));
    }
    EXPECT_EQ(run_explain(flags).out, page.substr(output, page.find("```", output) - output));
    ++examples;
  }
  EXPECT_GE(examples, 5);
}

}  // namespace
}  // namespace barostat::testing
