#include <algorithm>
#include <set>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/client/rest.h"
#include "tests/support/control_plane.h"
#include "tests/support/fake_pods.h"
#include "tests/support/mounts.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

std::string monitoring_file(const std::string& name) {
  return read_file(source_path("packaging/monitoring/" + name), kMaxConfigFileSize).or_throw();
}

std::string with_substitutes(std::string text,
                             const std::vector<std::array<std::string, 2>>& pairs) {
  for (const auto& [from, to] : pairs) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

// A real Prometheus, on the shipped scrape config and rules.
class ScrapingPrometheus {
 public:
  explicit ScrapingPrometheus(int target_port)
      : address_("127.0.0.1:" + std::to_string(free_ports())) {
    folder_.write("alerts.yml", monitoring_file("alerts.yml"));
    const std::string config = folder_.write(
        "prometheus.yml",
        "global: {evaluation_interval: 1s}\n" +
            with_substitutes(
                monitoring_file("scrape.yml"),
                {{"localhost:9746", "127.0.0.1:" + std::to_string(target_port)}, {"15s", "1s"}}));
    process_.emplace(Arguments{"prometheus", "--config.file", config, "--storage.tsdb.path",
                               folder_.path("data"), "--web.listen-address", address_});
  }

  [[nodiscard]] Json data(const std::string& path) const {
    const HttpReply reply = http({.url = "http://" + address_ + "/api/v1/" + path});
    return reply.ok() ? reply.json()["data"] : Json();
  }

  [[nodiscard]] bool has_data(const std::string& expression) const {
    const Json answer = data("query?query=" + client::url_encode(expression));
    const auto& series = answer["result"].items();
    return std::any_of(series.begin(), series.end(),
                       [](const Json& one) { return one["value"].items().at(1).text() != "NaN"; });
  }

  [[nodiscard]] std::string log() const { return process_->err(); }

 private:
  TempDir folder_;
  std::string address_;
  std::optional<Process> process_;
};

std::vector<std::string> panel_queries(const Json& dashboard) {
  std::vector<std::string> queries;
  for (const Json& panel : dashboard["panels"].items()) {
    EXPECT_FALSE(panel["targets"].items().empty()) << panel["title"].text();
    for (const Json& target : panel["targets"].items()) {
      queries.push_back(with_substitutes(
          target["expr"].text(),
          {{"$node", "127.0.0.1"}, {"$__rate_interval", "5m"}, {"$__range", "6h"}}));
    }
  }
  return queries;
}

// Rule tests invent their input, so only a real scrape shows that a name or a label exists.
std::set<std::string> selectors_in_alerts() {
  const std::string rules = monitoring_file("alerts.yml");
  std::set<std::string> selectors;
  for (auto at = rules.find("barostat_"); at != std::string::npos;
       at = rules.find("barostat_", at + 1)) {
    // A summary's query has a placeholder for each label's value.
    selectors.insert(with_substitutes(rules.substr(at, rules.find_first_of(" [\n\\", at) - at),
                                      {{"='%s'", "!=''"}}));
  }
  return selectors;
}

using MonitoringOnACluster = ClusterTest;

TEST_F(MonitoringOnACluster, EveryDashboardQueryAndAlertSelectorFindsData) {
  if (!on_path("prometheus")) {
    skip_or_fail("prometheus on PATH (`./dev tools` installs it)");
    return;
  }
  if (!enter_private_mounts()) return;
  const std::string node = unique_name("monitored");
  cluster().add_node(node);
  const FakeHost host;
  host.set_memory_available(mebibytes(800));
  Json manifest = FakePod{"leak"}.manifest(node);
  manifest.at("metadata").erase("uid");
  const FakePod leak{.uid = cluster()
                                .must("POST", "/api/v1/namespaces/default/pods",
                                      to_json_text(manifest))["metadata"]["uid"]
                                .text()};
  leak.set_memory(host, mebibytes(100));
  host.lease_addresses(1);
  host.write("proc/vmstat", "oom_kill 0\n");
  host.write("sys/fs/cgroup/kubepods/pids.max", "2000\n");
  host.write("sys/fs/cgroup/kubepods/pids.current", "10\n");
  const auto run = ScopedMount::tmpfs(host.path("run"), "size=1m");
  run.fill("filler");
  const auto log_disk = ScopedMount::tmpfs(host.path("var/log"), "size=1m");
  const RunningDaemon daemon(
      host, {"--kubeconfig", cluster().admin_kubeconfig(), "--node-name", node, "--mode", "taint",
             "--metrics-workloads", "--eviction-hard", "nodefs.available<1,nodefs.inodesFree<1"});
  const ScrapingPrometheus prometheus(daemon.metrics_port());
  ASSERT_TRUE(eventually([&] { return prometheus.has_data("barostat_taints_permitted == 1"); }))
      << prometheus.log();
  EXPECT_FALSE(prometheus.has_data("ALERTS{alertname='BarostatNodePressure'}"));

  EXPECT_FALSE(prometheus.has_data("ALERTS{alertname='BarostatOOMKill'}"));
  host.write("sys/fs/cgroup/kubepods/besteffort/pod" + leak.uid + "/memory.events",
             "oom 1\noom_kill 1\n");
  host.write("proc/vmstat", "oom_kill 1\n");
  EXPECT_TRUE(eventually([&] {
    return prometheus.has_data(
        "ALERTS{alertname='BarostatOOMKill',scope='limit',alertstate='firing'}");
  }));

  EXPECT_TRUE(eventually([&] {
    return to_json_text(prometheus.data("alerts")).find("The holder is /run.") != std::string::npos;
  })) << to_json_text(prometheus.data("alerts"));

  // Pressure between two scrapes gives the API's counters a rate.
  leak.set_memory(host, mebibytes(850));
  host.set_memory_available(mebibytes(50));
  ASSERT_TRUE(eventually([&] {
    return prometheus.has_data("barostat_taint_applied == 1") &&
           prometheus.has_data("ALERTS{alertname='BarostatNodePressure',instance='127.0.0.1'}") &&
           prometheus.has_data(
               "ALERTS{alertname='BarostatWouldHaveEvicted',alertstate='firing'}") &&
           prometheus.has_data("barostat_time_to_threshold_seconds == 0");
  }));

  const Json dashboard = parse_json(monitoring_file("dashboard.json"), "dashboard.json").or_throw();
  const std::vector<std::string> queries = panel_queries(dashboard);
  const std::set<std::string> selectors = selectors_in_alerts();
  ASSERT_FALSE(queries.empty() || selectors.empty());
  for (const std::string& query : queries)
    EXPECT_TRUE(eventually([&] { return prometheus.has_data(query); })) << query;
  for (const std::string& selector : selectors)
    EXPECT_TRUE(prometheus.has_data(selector)) << selector;

  // Grafana turns label_values(SERIES, LABEL) into this request.
  const std::string& variable = dashboard["templating"]["list"].items().at(1)["query"].text();
  const std::string inner =
      with_substitutes(variable, {{"label_values(", ""}, {",", ""}, {")", ""}});
  const auto words = split_words(inner);
  EXPECT_EQ(prometheus.data("label/" + std::string(words.at(1)) +
                            "/values?match%5B%5D=" + client::url_encode(words.at(0))),
            Json::array({"127.0.0.1"}));
}

}  // namespace
}  // namespace barostat::testing
