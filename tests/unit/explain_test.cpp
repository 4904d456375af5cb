#include <fmt/core.h>
#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/explain/judge.h"
#include "agent/explain/known_taints.h"
#include "agent/explain/what_if.h"

namespace barostat::explain {
namespace {

Scene scene_of(const std::string& yaml) {
  Scene scene;
  const auto documents = parse_documents(yaml, "in.yaml").or_throw();
  for (const Manifest& manifest : flatten_manifests(documents, "in.yaml").or_throw()) {
    add_manifest(scene, manifest, "in.yaml").or_throw();
  }
  return scene;
}

std::string object_yaml(const std::string& kind, const std::string& metadata,
                        const std::string& spec, const std::string& status = "") {
  return fmt::format("---\n{{kind: {}, metadata: {{name: {}}}, spec: {{{}}}, status: {{{}}}}}\n",
                     kind, metadata, spec, status);
}

// For each node in order: the verdict on "p", with "/SECONDS" if it would be evicted.
std::string verdicts_in(const Scene& scene, bool of_replacement = false) {
  const Workload pod = choose_workloads(scene, {"p"}).or_throw().at(0);
  const Outlook outlook = Judge(scene).outlook(pod, choose_nodes(scene, {}).or_throw());
  // The open nodes are found without the reasons, and must agree with them.
  std::vector<const Node*> open;
  for (const auto& [node, fit] : outlook.replacement ? *outlook.replacement : outlook.as_written) {
    if (fit.schedule != Schedule::No) open.push_back(&scene.nodes.at(node));
  }
  EXPECT_EQ(Judge(scene).outlook(pod, {}).open_nodes, open);
  std::vector<std::string> words;
  for (const auto& [node, fit] :
       of_replacement ? outlook.replacement.value() : outlook.as_written) {
    EXPECT_FALSE(fit.reasons.empty());
    words.emplace_back(name_of(fit.schedule));
    if (fit.evict_after_seconds) words.back() += fmt::format("/{}", *fit.evict_after_seconds);
  }
  return join(words, " ");
}

std::string verdict_with_taints(const std::string& pod, const std::string& taints) {
  Scene scene = scene_of(object_yaml("Node", "a", "") + pod);
  const auto specs = split_words(taints);
  suppose(scene, parse_what_if({specs.begin(), specs.end()}, {}, false).or_throw(), {"a"});
  return verdicts_in(scene);
}

TEST(Explain, WeighsTaintsAgainstTolerations) {
  const auto timed = [](const std::string& key, int seconds) {
    return fmt::format("{{key: '{}', operator: Exists, effect: NoExecute, tolerationSeconds: {}}},",
                       key, seconds);
  };
  const std::vector<std::array<std::string, 3>> cases{
      {"", "", "yes"},
      {"k=v:NoSchedule", "", "no"},
      {"k=v:PreferNoSchedule", "", "avoid"},
      {"k=v:NoExecute", "", "no/0"},
      {"k=v:NoSchedule", "{key: k, value: v}", "yes"},
      {"k=v:NoSchedule", "{key: k}", "no"},
      {"k=:NoSchedule", "{key: k}", "yes"},
      {"k=v:NoSchedule", "{key: k, operator: Exists, effect: NoExecute}", "no"},
      {"k=v:NoSchedule j:NoExecute", "{operator: Exists}", "yes"},
      {"k:NoSchedule j:PreferNoSchedule", "{operator: Exists, effect: NoSchedule}", "avoid"},
      {"k:NoExecute j:NoExecute", timed("k", 60) + timed("j", 20), "yes/20"},
      {"k:NoExecute j:NoExecute", timed("k", 60) + "{key: j}", "yes/60"},
      {"k:NoExecute j:NoExecute", timed("k", 60), "no/0"},
      {"k:NoExecute j:NoSchedule", timed("k", 60), "no/60"},
      {"k:NoExecute", timed("", 60) + timed("k", 20), "yes/60"},
      {"k:NoExecute", "{key: k}," + timed("k", 20), "yes"},
      {"k:NoExecute", timed("k", -5), "yes/0"},
      {"node.kubernetes.io/unreachable:NoExecute", "", "yes/300"},
      {"node.kubernetes.io/not-ready:NoExecute", timed("", 7), "yes/7"},
      {"node.kubernetes.io/not-ready:NoExecute", "{key: node.kubernetes.io/not-ready, value: x}",
       "no/0"},
      {"k:NoSchedule k:NoExecute k:NoExecute-", "", "no"},
      {"k=v:NoSchedule k=other:NoSchedule-", "", "yes"},
      {"k:NoSchedule k:NoExecute j:PreferNoSchedule k-", "", "avoid"},
  };
  for (const auto& [taints, tolerations, expected] : cases) {
    const std::string pod = object_yaml("Pod", "p", "tolerations: [" + tolerations + "]");
    EXPECT_EQ(verdict_with_taints(pod, taints), expected) << taints << " / " << tolerations;
  }
}

TEST(Explain, AddsWhatKubernetesAddsToEachKind) {
  const std::string key = "node.kubernetes.io/";
  const std::string plain = "template: {spec: {}}";
  const std::vector<std::array<std::string, 4>> cases{
      {"DaemonSet", plain, key + "unreachable:NoExecute " + key + "not-ready:NoExecute", "yes"},
      {"DaemonSet", plain, key + "pid-pressure:NoSchedule " + key + "unschedulable:NoSchedule",
       "yes"},
      {"DaemonSet", plain, key + "not-ready:NoSchedule", "no"},
      {"DaemonSet", plain, key + "network-unavailable:NoSchedule", "no"},
      {"DaemonSet", "template: {spec: {hostNetwork: true}}", key + "network-unavailable:NoSchedule",
       "yes"},
      {"DaemonSet", plain, "node-role.kubernetes.io/control-plane:NoSchedule", "no"},
      {"DaemonSet", plain, "barostat/memory-pressure:NoSchedule", "no"},
      {"DaemonSet",
       "template: {spec: {tolerations: [{key: " + key +
           "not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]}}",
       key + "not-ready:NoExecute", "yes"},
      {"Deployment", plain, key + "memory-pressure:NoSchedule", "no"},
      {"StatefulSet", plain, key + "not-ready:NoExecute", "yes/300"},
      {"ReplicaSet", plain, key + "not-ready:NoExecute", "yes/300"},
      {"Job", plain, key + "not-ready:NoExecute", "yes/300"},
      {"CronJob", "jobTemplate: {spec: {template: {spec: {tolerations: [{key: k}]}}}}",
       "k:NoSchedule", "yes"},
      {"Pod", "nodeName: a", "k:NoSchedule j:PreferNoSchedule", "yes"},
      {"Pod", "nodeName: a", "k:NoExecute", "no/0"},
  };
  for (const auto& [kind, spec, taints, expected] : cases) {
    EXPECT_EQ(verdict_with_taints(object_yaml(kind, "p", spec), taints), expected)
        << kind << taints;
  }
  const std::string stored = object_yaml("Pod", "p, uid: u, resourceVersion: '1'", "");
  EXPECT_EQ(verdict_with_taints(stored, key + "not-ready:NoExecute"), "no/0");
}

std::string three_nodes() {
  return object_yaml("Node", "a, labels: {host: a, zone: east, cores: '08'}", "") +
         object_yaml("Node", "b, labels: {host: b, zone: east, cores: many}", "") +
         object_yaml("Node", "c, labels: {host: c}", "");
}

TEST(Explain, FiltersByNodeAffinity) {
  const std::vector<std::array<std::string, 2>> cases{
      {"{matchExpressions: [{key: zone, operator: In, values: [west, east]}]}", "yes yes no"},
      {"{matchExpressions: [{key: zone, operator: NotIn, values: [east]}]}", "no no yes"},
      {"{matchExpressions: [{key: zone, operator: Exists}]}", "yes yes no"},
      {"{matchExpressions: [{key: zone, operator: DoesNotExist}]}", "no no yes"},
      {"{matchExpressions: [{key: cores, operator: Gt, values: ['7']}]}", "yes no no"},
      {"{matchExpressions: [{key: cores, operator: Gt, values: ['8']}]}", "no no no"},
      {"{matchExpressions: [{key: cores, operator: Lt, values: ['10']}]}", "yes no no"},
      {"{matchExpressions: [{key: cores, operator: Lt, values: [ten]}]}", "no no no"},
      {"{}", "no no no"},
      {"{}, {matchFields: [{key: metadata.name, operator: In, values: [c]}]}", "no no yes"},
      {"{matchExpressions: [{key: zone, operator: Exists}],"
       " matchFields: [{key: metadata.name, operator: NotIn, values: [a]}]}",
       "no yes no"},
  };
  for (const auto& [terms, expected] : cases) {
    const std::string spec =
        "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [], "
        "requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" +
        terms + "]}}}";
    EXPECT_EQ(verdicts_in(scene_of(three_nodes() + object_yaml("Pod", "p", spec))), expected)
        << terms;
  }
}

std::string pod_rule(const std::string& kind, const std::string& terms) {
  return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [" + terms +
         "]}}";
}

TEST(Explain, FiltersByPodAffinity) {
  const std::string others =
      three_nodes() + object_yaml("Namespace", "shop, labels: {team: red}", "") +
      object_yaml("Pod", "db, labels: {app: db, rev: one}", "nodeName: a") +
      object_yaml("Pod", "old, labels: {app: db}", "nodeName: c", "phase: Failed") +
      object_yaml("Pod", "db, namespace: shop, labels: {app: db}", "nodeName: b") +
      object_yaml("Pod", "cache, labels: {app: cache}", "nodeName: a");
  const std::string db = "labelSelector: {matchLabels: {app: db}}, topologyKey: ";
  const std::vector<std::array<std::string, 3>> cases{
      // Terms, and the verdicts as affinity and as anti-affinity.
      {db + "host", "yes no no", "no yes yes"},
      {db + "zone", "yes yes no", "no no yes"},
      {db + "host, namespaces: [shop]", "no yes no", "yes no yes"},
      {db + "host, namespaceSelector: {}", "yes yes no", "no no yes"},
      {db + "host, namespaceSelector: {matchLabels: {team: red}}", "no yes no", "yes no yes"},
      {db + "host, namespaces: [shop], "
            "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}",
       "yes yes no", "no no yes"},
      {db + "host, matchLabelKeys: [rev]", "no no no", "yes yes yes"},
      {db + "host, mismatchLabelKeys: [rev], matchLabelKeys: [absent]", "yes no no", "no yes yes"},
      {"topologyKey: host", "no no no", "yes yes yes"},
      {"labelSelector: {}, topologyKey: host", "yes no no", "no yes yes"},
      {"labelSelector: {matchLabels: {app: web}}, topologyKey: zone", "yes yes no", "yes yes yes"},
      {db + "host}, {labelSelector: {matchLabels: {app: cache}}, topologyKey: host", "no no no",
       "no yes yes"},
  };
  for (const auto& [term, near, apart] : cases) {
    for (const std::string kind : {"podAffinity", "podAntiAffinity"}) {
      const std::string pod =
          object_yaml("Pod", "p, labels: {app: web, rev: two}", pod_rule(kind, "{" + term + "}"));
      EXPECT_EQ(verdicts_in(scene_of(others + pod)), kind == "podAffinity" ? near : apart)
          << kind << ": " << term;
    }
  }
}

TEST(Explain, AnotherPodsAntiAffinityKeepsAPodOutButItsOwnDoesNot) {
  const std::string rule =
      pod_rule("podAntiAffinity", "{labelSelector: {matchLabels: {app: web}}, topologyKey: host}");
  const std::string twin = three_nodes() + object_yaml("Pod", "twin", "nodeName: b, " + rule);
  EXPECT_EQ(verdicts_in(scene_of(twin + object_yaml("Pod", "p, labels: {app: web}", ""))),
            "yes no yes");
  const Scene placed =
      scene_of(twin + object_yaml("Pod", "p, labels: {app: web}", "nodeName: a, " + rule));
  EXPECT_EQ(verdicts_in(placed), "yes no no");
  EXPECT_EQ(verdicts_in(placed, true), "yes no yes");
}

TEST(Explain, ANodeSelectorStopsABoundPodOnlyBeforeItRuns) {
  const std::string spec = "nodeName: c, nodeSelector: {zone: east}";
  EXPECT_EQ(verdicts_in(scene_of(three_nodes() + object_yaml("Pod", "p", spec))), "no no no");
  const Scene running = scene_of(three_nodes() + object_yaml("Pod", "p", spec, "phase: Running"));
  EXPECT_EQ(verdicts_in(running), "no no yes");
  EXPECT_EQ(verdicts_in(running, true), "yes yes no");
}

TEST(Explain, ACordonHoldsWithoutItsTaintAndYieldsToAToleration) {
  const std::string node = object_yaml("Node", "a", "unschedulable: true");
  EXPECT_EQ(verdicts_in(scene_of(node + object_yaml("Pod", "p", ""))), "no");
  EXPECT_EQ(verdicts_in(scene_of(node + object_yaml("DaemonSet", "p", "template: {spec: {}}"))),
            "yes");
}

TEST(Explain, KnowsEveryBuiltInTaintAndNoOther) {
  for (const char* name : {"not-ready", "unreachable", "memory-pressure", "disk-pressure",
                           "pid-pressure", "network-unavailable", "unschedulable", "out-of-disk"}) {
    EXPECT_TRUE(story_of(std::string("node.kubernetes.io/") + name)) << name;
  }
  for (const char* key :
       {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "node.cloudprovider.kubernetes.io/shutdown", "barostat/disk-pressure", "barostat/drain"}) {
    EXPECT_TRUE(story_of(key)) << key;
  }
  EXPECT_FALSE(story_of("example.com/gpu"));
}

}  // namespace
}  // namespace barostat::explain
