#include "tests/support/control_plane.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

void control_plane_script(const Arguments& arguments, const Arguments& environment = {}) {
  const auto outcome =
      run_program(Arguments{source_path("tests/lab/control-plane")} + arguments, "", environment);
  if (outcome.status != 0) throw std::runtime_error("control-plane failed: " + outcome.err);
}

}  // namespace

ControlPlane::ControlPlane(const Arguments& environment) : port_(free_ports(3)) {
  // The controller manager would mark a Node that has no kubelet unreachable after a minute.
  const Arguments settings{"PORT=" + std::to_string(port_), "NODE_GRACE=1h"};
  try {
    control_plane_script({"up", folder_.path()}, settings + environment);
  } catch (const std::exception&) {
    control_plane_script({"down", folder_.path()});
    throw;
  }
}

ControlPlane::~ControlPlane() {
  try {
    control_plane_script({"down", folder_.path()});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
}

bool ControlPlane::installed() {
  const Arguments programs{"etcd",           "kube-apiserver", "kube-controller-manager",
                           "kube-scheduler", "kubectl",        "helm"};
  return std::all_of(programs.begin(), programs.end(), on_path);
}

ControlPlane& ControlPlane::shared() {
  static ControlPlane instance;
  return instance;
}

std::string ControlPlane::url() const { return "https://127.0.0.1:" + std::to_string(port_); }
std::string ControlPlane::path(const std::string& name) const { return folder_.path(name); }
std::string ControlPlane::admin_kubeconfig() const { return path("admin.kubeconfig"); }

std::string ControlPlane::user_kubeconfig(const std::string& name, const std::string& group) const {
  std::string file = name + ".kubeconfig";
  std::replace(file.begin(), file.end(), ':', '-');
  if (folder_.read(file).empty()) control_plane_script({"user", folder_.path(), name, group});
  return path(file);
}

std::string ControlPlane::node_kubeconfig(const std::string& node) const {
  return user_kubeconfig("system:node:" + node, "system:nodes");
}

HttpReply ControlPlane::request(const std::string& method, const std::string& path,
                                const std::string& body) const {
  return http(
      {.method = method,
       .url = url() + path,
       .body = body.empty() ? "" : to_json_text(parse_documents(body, "body").or_throw().at(0)),
       .content_type =
           method == "PATCH" ? "application/strategic-merge-patch+json" : "application/json",
       .ca_file = folder_.path("ca.crt"),
       .certificate_file = folder_.path("admin.crt"),
       .key_file = folder_.path("admin.key")});
}

Json ControlPlane::must(const std::string& method, const std::string& path,
                        const std::string& body) const {
  const auto reply = request(method, path, body);
  if (!reply.ok()) {
    throw std::runtime_error(fmt::format("{} {}: {} {}", method, path, reply.status, reply.body));
  }
  return reply.json();
}

Json ControlPlane::get(const std::string& path) const {
  const auto reply = request("GET", path);
  if (reply.status == 404) return {};
  return reply.ok() ? reply.json() : must("GET", path);
}

Outcome ControlPlane::kubectl(const Arguments& arguments, const std::string& input) const {
  return run_program(
      Arguments{"kubectl", "--kubeconfig", admin_kubeconfig(), "--cache-dir", path("cache")} +
          arguments,
      input);
}

void ControlPlane::add_node(const std::string& name, const std::string& kubelet_version) const {
  must("POST", "/api/v1/nodes",
       fmt::format(R"(
metadata: {{name: "{0}", labels: {{kubernetes.io/hostname: "{0}"}}}}
status:
  nodeInfo: {{kubeletVersion: "{1}"}}
  capacity: {{cpu: "64", memory: 64Gi, ephemeral-storage: 1Ti, pods: "2000"}}
  conditions:
  - {{type: Ready, status: "True", lastHeartbeatTime: "{2}", lastTransitionTime: "{2}"}})",
                   name, kubelet_version, format_timestamp(wall_now())));
  if (!eventually([&] { return taints(name).empty(); })) {
    throw std::runtime_error("the not-ready taint stays on " + name);
  }
}

std::vector<std::string> ControlPlane::taints(const std::string& node) const {
  const Json object = get("/api/v1/nodes/" + node);
  std::vector<std::string> found;
  for (const auto& taint : object["spec"]["taints"].items()) {
    const std::string& value = taint["value"].text();
    found.push_back(fmt::format("{}{}{}:{}", taint["key"].text(), value.empty() ? "" : "=", value,
                                taint["effect"].text()));
  }
  std::sort(found.begin(), found.end());
  return found;
}

bool ControlPlane::has_taint(const std::string& node, const std::string& taint) const {
  const auto present = taints(node);
  return std::find(present.begin(), present.end(), taint) != present.end();
}

Json ControlPlane::condition(const std::string& node, const std::string& type) const {
  const Json object = get("/api/v1/nodes/" + node);
  for (const auto& condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() == type) return condition;
  }
  return {};
}

void ControlPlane::stop(const std::string& part) const {
  control_plane_script({"stop", folder_.path(), part});
}

void ControlPlane::start(const std::string& part) const {
  control_plane_script({"start", folder_.path(), part});
}

void ClusterTest::SetUp() {
  if (!ControlPlane::installed()) {
    skip_or_fail("etcd, Helm and the Kubernetes programs on PATH (`./dev tools` installs them)");
  }
}

void ClusterTest::TearDown() {
  if (!ControlPlane::installed()) return;
  cluster().must("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0");
  cluster().must("DELETE", "/api/v1/nodes");
}

std::string ClusterTest::unique_name(const std::string& prefix) {
  static int count = 0;
  return fmt::format("{}-{}", prefix, ++count);
}

}  // namespace barostat::testing
