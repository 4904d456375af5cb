#include <fmt/core.h>

#include <map>
#include <random>
#include <set>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "tests/support/control_plane.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

constexpr int kPairs = 320;
constexpr int kNodeGroups = 16;
constexpr unsigned kPlacementSeed = 20260101;
constexpr const char* kOtherNamespace = "explain-other";

// Random pairs of a pod and a group of nodes, all in one cluster. A nodeSelector ties each pod to
// its group, and every affinity term asks for the pair's number, so pairs cannot affect each other.
class RandomPairs {
 public:
  struct Member {
    std::string namespace_name;
    std::string name;
    std::string yaml;
    bool finished = false;
  };

  explicit RandomPairs(unsigned seed) : random_(seed) {
    for (int group = 0; group < kNodeGroups; ++group) {
      for (int i = 0; i < size_of(group); ++i) nodes.push_back(make_node(group, i));
    }
    for (pair_ = 0; pair_ < kPairs; ++pair_) add_pair();
  }

  std::vector<Member> nodes;
  std::vector<Member> neighbours;
  std::vector<Member> candidates;

 private:
  static int size_of(int group) { return group % 3 + 1; }
  static std::string node_name(int group, int i) { return fmt::format("group{}-{}", group, i); }

  // No distribution of the standard library is used, and each draw is a statement of its own, so
  // that a seed means the same with every compiler.
  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool percent(int chance) { return below(100) < chance; }
  std::string pick(const Arguments& choices) { return choices[random_() % choices.size()]; }
  std::string one_or_two(std::string (RandomPairs::*make)()) {
    const std::string first = (this->*make)();
    return percent(25) ? first + ", " + (this->*make)() : first;
  }
  [[nodiscard]] int group() const { return pair_ % kNodeGroups; }
  std::string node_of_pair() { return node_name(group(), below(size_of(group()))); }

  Member make_node(int group, int i) {
    std::string labels = fmt::format("group: g{}, host: {}", group, node_name(group, i));
    labels += pick({"", ", zone: east", ", zone: east", ", zone: west", ", zone: west"});
    labels += pick({"", ", cores: '2'", ", cores: '08'", ", cores: '16'", ", cores: many"});
    if (group % 2 == 0) labels += fmt::format(", rack: r{}", i / 2);
    std::string taints;
    for (const char* effect : {"NoSchedule", "PreferNoSchedule", "NoExecute"}) {
      if (!percent(25)) continue;
      taints += "{key: " + pick({"a", "b"});
      taints += pick({"", ", value: one"}) + ", effect: " + effect + "}, ";
    }
    return {
        .name = node_name(group, i),
        .yaml = fmt::format("{{kind: Node, apiVersion: v1, metadata: {{name: {}, labels: {{{}}}}}, "
                            "spec: {{unschedulable: {}, taints: [{}]}}}}",
                            node_name(group, i), labels, percent(15), taints)};
  }

  std::string toleration() {
    const std::string key = pick({"", "", "a", "a", "b", "b", "node.kubernetes.io/unschedulable"});
    std::string text = "{key: '" + key + "'";
    text += key.empty() || percent(50)
                ? ", operator: Exists"
                : pick({"", ", value: one", ", operator: Equal, value: one"});
    return text + pick({"}", "}", "}", ", effect: NoSchedule}", ", effect: PreferNoSchedule}",
                        ", effect: NoExecute}", ", effect: NoExecute, tolerationSeconds: 3600}"});
  }

  std::string node_expression() {
    if (percent(50)) {
      const std::string op = pick({"Gt", "Lt"});
      return fmt::format("{{key: cores, operator: {}, values: ['{}']}}", op,
                         pick({"1", "2", "8", "010", "16", "ten"}));
    }
    return "{key: zone, operator: " + pick({"In, values: [east]}", "In, values: [east, west]}",
                                            "NotIn, values: [west]}", "Exists}", "DoesNotExist}"});
  }

  std::string node_term() {
    Arguments parts;
    if (percent(70)) {
      parts.push_back("matchExpressions: [" + one_or_two(&RandomPairs::node_expression) + "]");
    }
    if (percent(40)) {
      const std::string op = pick({"In", "NotIn"});
      parts.push_back(fmt::format(
          "matchFields: [{{key: metadata.name, operator: {}, values: [{}]}}]", op, node_of_pair()));
    }
    return "{" + join(parts, ", ") + "}";
  }

  std::string pod_term() {
    std::string text = "{topologyKey: " + pick({"host", "zone", "group", "rack"});
    if (percent(4)) return text + "}";
    text += fmt::format(
        ", labelSelector: {{matchLabels: {{pair: p{}}}, matchExpressions: [{}]}}", pair_,
        pick({"", "", "", "{key: app, operator: In, values: [web]}",
              "{key: app, operator: NotIn, values: [web]}", "{key: app, operator: Exists}",
              "{key: app, operator: DoesNotExist}"}));
    text += pick({"", "", "", fmt::format(", namespaces: [{}]", kOtherNamespace)});
    text += pick(
        {"", "", ", namespaceSelector: {}", ", namespaceSelector: {matchLabels: {team: red}}"});
    return text + pick({"}", "}", "}", ", matchLabelKeys: [rev]}", ", mismatchLabelKeys: [rev]}"});
  }

  std::string pod_rule(const std::string& kind) {
    return kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [" +
           one_or_two(&RandomPairs::pod_term) + "]}, ";
  }

  Member make_pod(const std::string& name, const std::string& spec, bool finished = false) {
    Member pod{pick({"default", "default", "default", kOtherNamespace}), name, "", finished};
    std::string labels = fmt::format("pair: p{}{}", pair_, pick({"", ", app: web", ", app: db"}));
    labels += pick({"", ", rev: one", ", rev: two"});
    pod.yaml = fmt::format(
        "{{kind: Pod, apiVersion: v1, metadata: {{name: {}, namespace: {}, labels: {{{}}}}}, "
        "spec: {{containers: [{{name: c, image: i}}], {}}}, status: {{phase: {}}}}}",
        name, pod.namespace_name, labels, spec, finished ? "Succeeded" : "Pending");
    return pod;
  }

  void add_neighbour(int number) {
    std::string spec = "tolerations: [{operator: Exists}], nodeName: " + node_of_pair();
    if (percent(40)) spec += ", affinity: {" + pod_rule("podAntiAffinity") + "}";
    neighbours.push_back(
        make_pod(fmt::format("neighbour-{}-{}", pair_, number), spec, percent(15)));
  }

  void add_pair() {
    std::string spec = fmt::format("nodeSelector: {{group: g{}{}}}, tolerations: [", group(),
                                   percent(12) ? ", zone: east" : "");
    for (int left = below(5); left > 0; --left) spec += toleration() + ", ";
    spec += "], affinity: {";
    if (percent(35)) {
      spec +=
          "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" +
          one_or_two(&RandomPairs::node_term) + "]}}, ";
    }
    if (percent(55)) {
      for (int left = 1 + below(2); left > 0; --left) add_neighbour(left);
      if (percent(45)) spec += pod_rule("podAffinity");
      if (percent(45)) spec += pod_rule("podAntiAffinity");
    }
    candidates.push_back(make_pod(fmt::format("pair-{}", pair_), spec + "}"));
  }

  std::mt19937 random_;
  int pair_ = 0;
};

std::string documents_of(const std::vector<RandomPairs::Member>& members) {
  std::string text;
  for (const auto& member : members) text += "---\n" + member.yaml + "\n";
  return text;
}

// The one filter that keeps a pod off a node; empty if there is none, or more than one.
std::string sole_filter(const Json& result) {
  std::set<std::string> found;
  for (const Json& reason : result["reasons"].items()) {
    const std::string& text = reason.text();
    if (text.starts_with("tolerates") || text.ends_with(":PreferNoSchedule")) continue;
    for (const char* filter :
         {"cordoned", ":NoSchedule", ":NoExecute", "nodeSelector needs group", "nodeSelector",
          "node affinity", "is the topologyKey", "pod affinity", "it shuns", "keeps it out of"}) {
      if (text.find(filter) == std::string::npos) continue;
      found.insert(filter);
      break;
    }
  }
  return found.size() == 1 ? *found.begin() : "";
}

class ExplainAgainstScheduler : public ClusterTest {
 protected:
  void TearDown() override {
    if (ControlPlane::installed()) {
      cluster().must("DELETE", pods_path(kOtherNamespace) + "?gracePeriodSeconds=0");
    }
    ClusterTest::TearDown();
  }

  static std::string pods_path(const std::string& namespace_name) {
    return "/api/v1/namespaces/" + namespace_name + "/pods";
  }

  static void create(const RandomPairs::Member& pod) {
    cluster().must("POST", pods_path(pod.namespace_name), pod.yaml);
    if (!pod.finished) return;
    cluster().must("PATCH", pods_path(pod.namespace_name) + "/" + pod.name + "/status",
                   "status: {phase: Succeeded}");
  }

  // By NAMESPACE/NAME: the node, or nothing for a pod that the scheduler has turned down.
  static std::map<std::string, std::string> decisions(const std::string& name_prefix) {
    const Json pods = cluster().get("/api/v1/pods");
    std::map<std::string, std::string> decided;
    for (const Json& pod : pods["items"].items()) {
      const std::string& name = pod["metadata"]["name"].text();
      if (!name.starts_with(name_prefix)) continue;
      for (const Json& condition : pod["status"]["conditions"].items()) {
        if (condition["type"].text() != "PodScheduled") continue;
        decided[pod["metadata"]["namespace"].text() + "/" + name] = pod["spec"]["nodeName"].text();
      }
    }
    return decided;
  }

  static void build(const RandomPairs& pairs, const std::string& namespace_yaml) {
    cluster().must("POST", "/api/v1/namespaces", namespace_yaml);
    for (const auto& node : pairs.nodes) {
      cluster().add_node(node.name);
      cluster().must("PATCH", "/api/v1/nodes/" + node.name, node.yaml);
    }
    const std::string account =
        fmt::format("/api/v1/namespaces/{}/serviceaccounts/default", kOtherNamespace);
    ASSERT_TRUE(eventually([&] { return !cluster().get(account).is_null(); }));
    for (const auto& pod : pairs.neighbours) create(pod);

    // Watches keep order: once the scheduler has put the last pod on the last node, it has seen
    // all.
    cluster().add_node("last");
    create({"default", "last",
            "{metadata: {name: last}, spec: {containers: [{name: c, image: i}], "
            "nodeSelector: {kubernetes.io/hostname: last}}}"});
    ASSERT_TRUE(eventually(
        [] { return cluster().get(pods_path("default") + "/last")["spec"].has("nodeName"); }));
  }

  static Json explain(const Arguments& flags, const std::string& input) {
    const Outcome outcome =
        run_barostat(Arguments{"explain", "-o", "json", "-f", "-"} + flags, input);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return parse_json(outcome.out, "explain's output").or_throw();
  }

  static void expect_agreement(const Json& report,
                               const std::map<std::string, std::string>& placed) {
    std::map<std::string, std::set<std::string>> open_nodes;
    std::map<std::string, int> decisive;
    for (const Json& result : report["results"].items()) {
      const auto decision = placed.find(result["pod"].text());
      if (decision == placed.end()) continue;
      auto& open = open_nodes[decision->first];
      if (result["schedule"].text() != "no") open.insert(result["node"].text());
      if (decision->second.empty()) ++decisive[sole_filter(result)];
    }
    ASSERT_EQ(open_nodes.size(), placed.size());
    int refused = 0;
    for (const auto& [pod, node] : placed) {
      refused += node.empty() ? 1 : 0;
      EXPECT_TRUE(node.empty() ? open_nodes[pod].empty() : open_nodes[pod].contains(node))
          << pod << ": the scheduler chose \"" << node << "\", and explain allows "
          << join({open_nodes[pod].begin(), open_nodes[pod].end()}, " ");
    }
    // The sample proves little unless each filter, alone, was what kept some pod off a node.
    EXPECT_GE(std::min(refused, kPairs - refused), kPairs / 4);
    for (const char* filter :
         {"cordoned", ":NoSchedule", ":NoExecute", "nodeSelector", "node affinity",
          "is the topologyKey", "pod affinity", "it shuns", "keeps it out of"}) {
      EXPECT_GE(decisive[filter], 3) << filter;
      RecordProperty(filter, decisive[filter]);
    }
    RecordProperty("refused", refused);
  }
};

TEST_F(ExplainAgainstScheduler, AgreesOnRandomPairsOfPodAndNodes) {
  const RandomPairs pairs(kPlacementSeed);
  const std::string namespace_yaml = fmt::format(
      "{{kind: Namespace, metadata: {{name: {}, labels: {{team: red}}}}}}\n", kOtherNamespace);
  ASSERT_NO_FATAL_FAILURE(build(pairs, namespace_yaml));
  const Json from_files =
      explain({}, namespace_yaml + documents_of(pairs.nodes) + documents_of(pairs.neighbours) +
                      documents_of(pairs.candidates));
  const Json from_cluster =
      explain({"--kubeconfig", cluster().admin_kubeconfig()}, documents_of(pairs.candidates));

  for (const auto& pod : pairs.candidates) create(pod);
  // Listing every pod at each look would starve the scheduler, so wait for the last one first.
  const auto& last = pairs.candidates.back();
  ASSERT_TRUE(eventually(
      [&] {
        return cluster().get(pods_path(last.namespace_name) + "/" + last.name)["status"].has(
            "conditions");
      },
      180s));
  std::map<std::string, std::string> placed;
  ASSERT_TRUE(eventually([&] { return (placed = decisions("pair-")).size() == kPairs; }));
  expect_agreement(from_files, placed);
  expect_agreement(from_cluster, placed);
}

}  // namespace
}  // namespace barostat::testing
