#include <fmt/core.h>

#include <map>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "tests/support/control_plane.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class ExplainAgainstTaintEviction : public ClusterTest {
 protected:
  using Forecast = std::map<std::string, std::optional<std::int64_t>>;

  static std::string tolerating(const std::string& key, int seconds) {
    return fmt::format(
        "{{key: '{}', operator: Exists, effect: NoExecute, tolerationSeconds: {}}}, ", key,
        seconds);
  }

  static void add_pod(const std::string& name, const std::string& node,
                      const std::string& tolerations) {
    cluster().must("POST", "/api/v1/namespaces/default/pods",
                   fmt::format("{{metadata: {{name: {}}}, spec: {{nodeName: {}, tolerations: [{}], "
                               "containers: [{{name: c, image: i}}]}}}}",
                               name, node, tolerations));
  }

  static void set_taints(const std::string& node, const std::string& taints) {
    cluster().must("PATCH", "/api/v1/nodes/" + node, "spec: {taints: [" + taints + "]}");
  }

  // evictAfterSeconds by pod, on `node`.
  static Forecast forecast(const std::string& node, const Arguments& what_if) {
    const Outcome outcome =
        run_barostat(Arguments{"explain", "-o", "json", "--node", node} + what_if, "",
                     {"KUBECONFIG=" + cluster().admin_kubeconfig()});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const Json report = parse_json(outcome.out, "explain's output").or_throw();
    Forecast seconds;
    for (const Json& result : report["results"].items()) {
      const std::string& pod = result["pod"].text();
      if (pod.starts_with("default/"))
        seconds[pod.substr(8)] = result["evictAfterSeconds"].integer();
    }
    return seconds;
  }

  // With no kubelet, a deleted pod stays, and shows when the controller acted.
  static std::optional<WallTime> evicted_at(const std::string& name) {
    const Json pod = cluster().must("GET", "/api/v1/namespaces/default/pods/" + name);
    for (const Json& condition : pod["status"]["conditions"].items()) {
      if (condition["reason"].text() == "DeletionByTaintManager") {
        return parse_timestamp(condition["lastTransitionTime"].text());
      }
    }
    return std::nullopt;
  }

  // Pods go in the forecast order, none early, and the rest are still there when the last has gone.
  static void expect_evictions(const Forecast& seconds, WallTime before_taint) {
    std::multimap<std::int64_t, std::string> due;
    for (const auto& [pod, after] : seconds) {
      if (after && *after < 60) due.emplace(*after, pod);
    }
    WallTime previous;
    std::int64_t previous_after = 0;
    for (const auto& entry : due) {
      const auto& [after, pod] = entry;
      ASSERT_TRUE(eventually([&] { return evicted_at(entry.second).has_value(); })) << pod;
      const WallTime at = evicted_at(pod).value();
      // Timestamps are cut to the second.
      EXPECT_GT(at + 1s, before_taint + std::chrono::seconds(after)) << pod;
      EXPECT_TRUE(after == previous_after || at >= previous) << pod;
      previous = at;
      previous_after = after;
    }
    for (const auto& [pod, after] : seconds) {
      EXPECT_EQ(evicted_at(pod).has_value(), after && *after < 60) << pod;
    }
  }
};

TEST_F(ExplainAgainstTaintEviction, ForeseesWhoGoesAndWhen) {
  const std::string node = unique_name("tainted");
  cluster().add_node(node);
  add_pod("intolerant", node, "");
  add_pod("one-of-two", node, "{key: a}");
  add_pod("negative", node, tolerating("", -1));
  add_pod("least", node, tolerating("a", 3600) + tolerating("b", 2));
  add_pod("timed", node, "{key: a}, " + tolerating("b", 4));
  add_pod("first-match", node, tolerating("", 3600) + tolerating("a", 1));
  add_pod("never", node, "{operator: Exists}, " + tolerating("a", 1));
  const Forecast seconds = forecast(node, {"--taint", "a:NoExecute", "--taint", "b:NoExecute"});
  EXPECT_EQ(seconds, (Forecast{{"intolerant", 0},
                               {"one-of-two", 0},
                               {"negative", 0},
                               {"least", 2},
                               {"timed", 4},
                               {"first-match", 3600},
                               {"never", std::nullopt}}));
  EXPECT_EQ(cluster().taints(node), Arguments{});

  const WallTime before = wall_now();
  set_taints(node, "{key: a, effect: NoExecute}, {key: b, effect: NoExecute}");
  expect_evictions(seconds, before);
}

TEST_F(ExplainAgainstTaintEviction, ARemovalInTimeSavesThePod) {
  const std::string mended = unique_name("mended");
  const std::string broken = unique_name("broken");
  cluster().add_node(mended);
  cluster().add_node(broken);
  add_pod("saved", mended, tolerating("a", 8));
  add_pod("proof-that-the-clock-runs", mended, "");
  add_pod("witness", broken, tolerating("a", 9));

  EXPECT_EQ(forecast(mended, {"--pod", "saved", "--taint", "a:NoExecute"}),
            (Forecast{{"saved", 8}}));

  set_taints(mended, "{key: a, effect: NoExecute}");
  ASSERT_TRUE(eventually([] { return evicted_at("proof-that-the-clock-runs").has_value(); }));
  set_taints(broken, "{key: a, effect: NoExecute}");
  set_taints(mended, "");
  EXPECT_EQ(forecast(mended, {"--pod", "saved"}), (Forecast{{"saved", std::nullopt}}));

  ASSERT_TRUE(eventually([] { return evicted_at("witness").has_value(); }));
  EXPECT_FALSE(evicted_at("saved"));
}

TEST_F(ExplainAgainstTaintEviction, ForeseesWhatTheDaemonsMemoryTaintDoes) {
  const std::string node = unique_name("pressed");
  const std::string taint = "barostat/drain:NoExecute";
  cluster().add_node(node);
  add_pod("intolerant", node, "");
  add_pod("timed", node, tolerating("barostat/drain", 2));
  add_pod("never", node, "{key: barostat/drain}");
  const Forecast seconds = forecast(node, {"--pressure", "memory", "--taint", taint});
  EXPECT_EQ(seconds, (Forecast{{"intolerant", 0}, {"timed", 2}, {"never", std::nullopt}}));

  const FakeHost host;
  const RunningDaemon daemon(host, {"--kubeconfig", cluster().admin_kubeconfig(), "--node-name",
                                    node, "--mode", "taint", "--memory-taint", taint});
  const WallTime before = wall_now();
  host.set_memory_available(mebibytes(50));
  ASSERT_TRUE(eventually([&] { return cluster().has_taint(node, taint); }));
  EXPECT_EQ(forecast(node, {}), seconds);
  expect_evictions(seconds, before);
}

}  // namespace
}  // namespace barostat::testing
