#include "tests/cluster/taints_fixture.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::testing {

void TaintsTest::TearDown() {
  daemon_.reset();
  if (setup_has_run_) {
    EXPECT_EQ(run_setup({"--remove"}).status, 0);
  }
  ClusterTest::TearDown();
}

void TaintsTest::add_bare_node() const { cluster().add_node(node_); }

// With two addresses of one type, as a dual-stack node has.
void TaintsTest::add_kubelet_node() const {
  cluster().add_node(node_, "v1.34.3");
  cluster().must("PATCH", node_path() + "/status", R"(status: {addresses: [{$patch: replace},
      {type: InternalIP, address: 192.0.2.1}, {type: InternalIP, address: "2001:db8::1"}]})");
  kubelet_reports();
}

void TaintsTest::start_as_node(const Arguments& flags) {
  daemon_.emplace(host_, Arguments{"--kubeconfig", cluster().node_kubeconfig(node_)} + flags);
}

void TaintsTest::start_as_admin(const Arguments& flags) {
  const std::string kubeconfig = cluster().user_kubeconfig("barostat-" + node_, "system:masters");
  daemon_.emplace(host_, Arguments{"--kubeconfig", kubeconfig, "--node-name", node_} + flags);
}

Outcome TaintsTest::run_setup(const Arguments& flags) {
  setup_has_run_ = true;
  Outcome outcome =
      run_barostat(Arguments{"setup", "--kubeconfig", cluster().admin_kubeconfig()} + flags);
  EXPECT_EQ(outcome.err, "");
  return outcome;
}

void TaintsTest::install_rights_alone() {
  const Json list =
      parse_json(run_setup({"--taint-keys", "own", "--print", "-o", "json"}).out, "setup")
          .or_throw();
  std::string manifests;
  for (const Json& item : list["items"].items()) {
    if (!item["kind"].text().starts_with("Mutating")) manifests += to_json_text(item) + "\n";
  }
  const Outcome created = cluster().kubectl({"create", "--validate=false", "-f", "-"}, manifests);
  ASSERT_EQ(created.status, 0) << created.err;
}

void TaintsTest::delete_hold_binding() const {
  cluster().must("DELETE",
                 "/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicybindings/"
                 "barostat-hold-conditions");
}

void TaintsTest::kubelet_reports(bool memory_pressure, Duration ahead) const {
  const std::string now = format_timestamp(wall_now() + ahead);
  Json conditions = Json::array({Json::object({{"type", "Ready"}, {"lastHeartbeatTime", now}})});
  for (const std::string type : {"MemoryPressure", "DiskPressure", "PIDPressure"}) {
    const std::string status = memory_pressure && type == "MemoryPressure" ? "True" : "False";
    Json condition = Json::object({{"type", type}, {"lastHeartbeatTime", now}});
    if (field_of(type, "status") != status) {
      condition.at("status") = status;
      condition.at("reason") = "KubeletSays" + status;
      condition.at("message") = "the kubelet's verdict";
      condition.at("lastTransitionTime") = now;
    }
    conditions.push_back(condition);
  }
  Json patch;
  patch.at("status").at("conditions") = conditions;
  cluster().must("PATCH", node_path() + "/status", to_json_text(patch));
}

void TaintsTest::set_condition(const std::string& type, const std::string& status,
                               const std::string& reason) const {
  cluster().must("PATCH", node_path() + "/status",
                 fmt::format(R"(status: {{conditions: [{{type: {}, status: "{}", reason: {},
                                                        message: "theirs: [kept]"}}]}})",
                             type, status, reason));
}

void TaintsTest::patch_node(const std::string& patch) const {
  cluster().must("PATCH", node_path(), patch);
}

std::string TaintsTest::field_of(const std::string& type, const std::string& field) const {
  return cluster().condition(node_, type)[field].text();
}

::testing::AssertionResult TaintsTest::taints_become(Arguments expected) const {
  std::sort(expected.begin(), expected.end());
  if (eventually([&] { return cluster().taints(node_) == expected; })) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << to_json_text(cluster().get(node_path()));
}

bool TaintsTest::taints_stay(const Arguments& expected) const {
  return taints_become(expected) &&
         holds_for([&] { return cluster().taints(node_).size() == expected.size(); }, 500ms);
}

bool TaintsTest::status_becomes(const std::string& type, const std::string& status) const {
  return eventually([&] { return field_of(type, "status") == status; });
}

bool TaintsTest::route_becomes(const std::string& route) const {
  const std::string series = fmt::format("barostat_taint_route{{route=\"{}\"}}", route);
  return eventually([&] { return daemon_.value().metric(series) == 1; });
}

bool TaintsTest::event_comes(const std::string& reason, const std::string& text) const {
  const std::string path = fmt::format(
      "/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={},reason={}", node_,
      reason);
  return eventually(
      [&] { return cluster().request("GET", path).body.find(text) != std::string::npos; });
}

bool TaintsTest::summary_comes() const {
  return eventually([&] {
    const Json node = cluster().get(node_path());
    return node["metadata"]["annotations"]["barostat/summary"].text().find("running") !=
           std::string::npos;
  });
}

int TaintsTest::stored_writes(const std::string& path_part) const {
  const std::string audit = read_file(cluster().path("audit.jsonl"), gibibytes(1)).or_throw();
  int writes = 0;
  for (const std::string_view line : split(audit, '\n')) {
    const auto has = [&](const std::string& text) { return line.find(text) != std::string::npos; };
    if (!has("\"username\":\"system:node:" + node_ + "\"") &&
        !has("\"username\":\"barostat-" + node_ + "\"")) {
      continue;
    }
    const bool read = has(R"("verb":"get")") || has(R"("verb":"list")") || has(R"("verb":"watch")");
    if (!read && !has("dryRun=All") && has(R"("code":20)") && has(path_part)) ++writes;
  }
  return writes;
}

TaintWatch::TaintWatch(const ControlPlane& cluster, const std::string& node)
    : cluster_(cluster),
      node_(node),
      kubectl_({"kubectl", "--kubeconfig", cluster.admin_kubeconfig(), "--cache-dir",
                cluster.path("cache"), "get", "node", node, "--watch", "-o",
                R"(jsonpath={.metadata.resourceVersion}={.spec.taints[*].key}{"\n"})"}) {
  EXPECT_TRUE(eventually([&] { return !kubectl_.out().empty(); })) << kubectl_.err();
}

std::vector<std::string> TaintWatch::versions() {
  const std::string last =
      cluster_.get("/api/v1/nodes/" + node_)["metadata"]["resourceVersion"].text() + "=";
  EXPECT_TRUE(eventually([&] { return kubectl_.out().find(last) != std::string::npos; }));
  const std::string output = kubectl_.out();
  std::vector<std::string> keys;
  for (const std::string_view line : split(trim(output), '\n')) {
    keys.emplace_back(line.substr(line.find('=') + 1));
  }
  return keys;
}

int TaintWatch::gaps_in(const std::string& part) {
  int gaps = 0;
  for (const std::string& keys : versions()) gaps += keys.find(part) == std::string::npos ? 1 : 0;
  return gaps;
}

}  // namespace barostat::testing
