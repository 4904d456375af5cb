// Manifests are read as kubectl reads them, by every command that takes them.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>

#include "agent/base/documents.h"
#include "tests/support/fake_host.h"
#include "tests/support/process.h"

namespace barostat::testing {
namespace {

class ManifestReading : public ::testing::Test {
 protected:
  [[nodiscard]] Outcome explain(const std::string& path, const Arguments& flags) const {
    return run_barostat(Arguments{"explain", "-f", path} + flags, "",
                        {"HOME=" + host.path(), "KUBECONFIG="});
  }
  [[nodiscard]] Outcome rank(const std::string& path) const {
    return run_barostat({"rank", "--host-root", host.path(), "--pods", path});
  }
  // "yes", "no" or "yes/SECONDS" for the one pod in `yaml`; else the refusal.
  [[nodiscard]] std::string verdict(const std::string& yaml, const std::string& taint) const {
    const Outcome outcome = explain(host.write("in.yaml", yaml), {"--taint", taint, "-o", "json"});
    if (outcome.status != 0) return outcome.err;
    const Json result = parse_json(outcome.out, "output").or_throw()["results"].items().at(0);
    const std::string& seconds = result["evictAfterSeconds"].text();
    return result["schedule"].text() + (seconds.empty() ? "" : "/" + seconds);
  }
  static bool has(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
  }

  const FakeHost host;
  const std::string pod = "kind: Pod\nmetadata: {name: p}\nspec:\n";
};

TEST_F(ManifestReading, MalformedYamlIsRefusedWithTheLineOfTheSlip) {
  const std::string container = pod + "  containers:\n  - name: c\n";
  const std::vector<std::array<std::string, 3>> cases{
      {container + "    image: \"nginx\n  nodeName: a\n", ":6: ", "quote"},
      {container + "    image: 'nginx\n---\n" + pod, ":6: ", "quote"},
      {container + "    image: \"nginx\n  hostname: h\n  nodeName: \"a\"\n", ":6: ", "quote"},
      {pod + "\u00a0\u00a0nodeName: a\n", ":4: ", "U+00A0"},
      {container + "    \u00a0image: nginx\n", ":6: ", "U+00A0"},
      {pod + "  containers:\n  -\u00a0name: c\n", ":5: ", "U+00A0"},
      {pod + "  nodeName:\u00a0a\n  hostname: h\n", ":4: ", "U+00A0"},
      {container + "    args:\n      \u3000- a\n", ":7: ", "U+3000"},
      {container + "\u00a0\n  nodeName: a\n", ":6: ", "U+00A0"},
      {container + "    image: a\x01\n", ":6: ", "control characters"}};
  for (const auto& [yaml, line, cause] : cases) {
    const std::string path = host.write("bad.yaml", yaml);
    for (const Outcome& outcome : {explain(path, {"--cordon"}), rank(path)}) {
      EXPECT_EQ(outcome.status, 2) << yaml;
      EXPECT_TRUE(has(outcome.err, path + line) && has(outcome.err, cause)) << yaml << outcome.err;
    }
  }
}

TEST_F(ManifestReading, AMalformedNodeFileIsNeverOverwritten) {
  const std::string marked =
      "kind: Node\nmetadata: {name: a}\n"
      "spec: {taints: [{key: barostat/memory-pressure, effect: NoSchedule}]}\nstatus:\n";
  for (const std::string rest :
       {"  phase: \"Running\n  capacity: {}\n", "\u00a0\u00a0phase: a\n"}) {
    host.write("local/node.yaml", marked + rest);
    const Outcome outcome = run_barostat({"clear", "--host-root", host.path(), "--client", "local",
                                          "--local-dir", host.path("local")});
    EXPECT_TRUE(has(outcome.err, "node.yaml:5: ")) << outcome.err;
    EXPECT_EQ(host.read("local/node.yaml"), marked + rest);
  }
}

TEST_F(ManifestReading, BooleansAndNumbersAreThoseOfKubectl) {
  const std::string daemon_set =
      "kind: DaemonSet\nmetadata: {name: d}\nspec: {template: {spec: {hostNetwork: ";
  const std::string no_network = "node.kubernetes.io/network-unavailable:NoSchedule";
  EXPECT_EQ(verdict(daemon_set + "yes}}}", no_network), "yes");
  EXPECT_EQ(verdict(daemon_set + "Off}}}", no_network), "no");
  const std::string timed = pod + "  tolerations: [{key: k, effect: NoExecute, tolerationSeconds: ";
  EXPECT_EQ(verdict(timed + "1e+06}]", "k:NoExecute"), "yes/1000000");
  EXPECT_TRUE(has(verdict(timed + "1.5}]", "k:NoExecute"), "must be a whole number"));
  EXPECT_TRUE(has(verdict(pod + "  nodeSelector: {gpu: yes}", "k:NoExecute"), "put it in quotes"));
}

TEST_F(ManifestReading, GtAndLtCompareTheTaintsValueWithTheTolerations) {
  const auto compared = [&](const char* op, const char* bound, const char* value) {
    return verdict(
        fmt::format("{}  tolerations: [{{key: k, operator: {}, value: '{}'}}]", pod, op, bound),
        fmt::format("k={}:NoSchedule", value));
  };
  EXPECT_EQ(compared("Gt", "900", "1000"), "yes");
  EXPECT_EQ(compared("Gt", "900", "900"), "no");
  EXPECT_EQ(compared("Gt", "-1", "0"), "yes");
  EXPECT_EQ(compared("Lt", "900", "95"), "yes");
  EXPECT_EQ(compared("Lt", "900", "900"), "no");
  for (const char* no_number : {"095", "high", ""}) {
    EXPECT_EQ(compared("Lt", "900", no_number), "no");
    EXPECT_TRUE(has(compared("Lt", no_number, "1"), ":4: the operators Gt and Lt")) << no_number;
  }
}

TEST_F(ManifestReading, AKustomizationIsLeftOutWithANote) {
  host.write("app/pod.yaml", pod + "  containers: [{name: c}]");
  host.write("app/kustomization.yaml", "resources: [pod.yaml]");
  for (const Outcome& outcome : {explain(host.path("app"), {"--cordon"}), rank(host.path("app"))}) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(has(outcome.out, "default/p")) << outcome.out;
    EXPECT_TRUE(has(outcome.err, "kubectl kustomize")) << outcome.err;
  }
}

TEST_F(ManifestReading, ALargeChartsOtherKindsTakeOneLine) {
  std::string chart = "{kind: Node, metadata: {name: a}}\n";
  for (int count = 0; count < 100; ++count) {
    chart += "---\nkind: Service\n---\nkind: ConfigMap\n---\n" + pod + "status: {phase: Failed}\n";
  }
  EXPECT_EQ(explain(host.write("chart.yaml", chart), {}).err,
            "note: skipped, as explain does not judge them: 100 ConfigMap, 100 Service, 100 "
            "finished Pod\n");
  EXPECT_TRUE(has(rank(host.path("chart.yaml")).err, R"("ConfigMap", "Node", "Service")"));
}

TEST_F(ManifestReading, ANameCannotReorderTheTerminalsText) {
  const std::string named = "{kind: Pod, metadata: {name: a\u202e}, spec: {containers: [{}]}}";
  const std::string path = host.write("in.yaml", named + "\n---\n" + named);
  for (const Outcome& outcome : {explain(path, {"--cordon"}), rank(path), rank("a\u202e")}) {
    EXPECT_FALSE(has(outcome.out + outcome.err, "\u202e"));
    EXPECT_TRUE(has(outcome.err, "a\\u202e")) << outcome.err;
  }
}

}  // namespace
}  // namespace barostat::testing
