#include <fmt/core.h>

#include "agent/base/clock.h"
#include "agent/base/documents.h"
#include "agent/client/rest.h"
#include "tests/support/client_view.h"
#include "tests/support/control_plane.h"
#include "tests/support/credential_files.h"
#include "tests/support/loopback_server.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

using client::Failure;

class ClientCredentials : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    cluster().add_node(node);
    const KeyPair pair = issue_node_certificate();
    files.write("node.pem", pair.certificate + pair.key);
    files.write("ca.crt", read_file(cluster().path("ca.crt"), mebibytes(1)).or_throw());
  }

  KeyPair issue_node_certificate(int days = 1) const {
    return issue_certificate("/O=system:nodes/CN=system:node:" + node, cluster().path(""), days);
  }

  client::ClientOptions options(const std::string& user, const std::string& cluster_fields,
                                const std::string& server) const {
    return {.kubeconfig_candidates = {files.write(
                "kubeconfig",
                kubeconfig_text(server.empty() ? cluster().url() : server, user, cluster_fields))},
            .fallback_node_name = "host-name"};
  }

  std::unique_ptr<client::ApiClient> connect(const std::string& user = kNodeUser) const {
    return client::make_client(options(user, kAuthority, ""));
  }

  // Whom the server takes us for, or why it does not answer.
  std::string who(const std::string& user, const std::string& cluster_fields = kAuthority,
                  const std::string& server = "") const {
    const auto reply =
        client::make_rest_client(options(user, cluster_fields, server))
            ->send({"POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", Json::object()});
    return reply ? (*reply)["status"]["userInfo"]["username"].text() : reply.error().message;
  }

  static std::string account_token() {
    return cluster()
        .must("POST", "/api/v1/namespaces/default/serviceaccounts/default/token",
              "spec: {}")["status"]["token"]
        .text();
  }

  void write_plugin(const Json& status) const {
    const Json credential = Json::object({{"apiVersion", "client.authentication.k8s.io/v1"},
                                          {"kind", "ExecCredential"},
                                          {"status", status}});
    files.write("plugin", "#!/bin/sh\ncat <<'END'\n" + to_json_text(credential) + "\nEND\n", 0755);
  }

  void allow_tainting() const {
    const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/";
    cluster().must("POST", rbac + "clusterroles",
                   fmt::format(R"(
metadata: {{name: {0}}}
rules:
- {{apiGroups: [""], resources: [users], verbs: [impersonate], resourceNames: ["barostat:node:{0}"]}}
- {{apiGroups: [""], resources: [nodes], verbs: [patch], resourceNames: [{0}]}})",
                               node));
    cluster().must("POST", rbac + "clusterrolebindings",
                   fmt::format(R"(
metadata: {{name: {0}}}
roleRef: {{kind: ClusterRole, name: {0}}}
subjects: [{{kind: User, name: "system:node:{0}"}}, {{kind: User, name: "barostat:node:{0}"}}])",
                               node));
  }

  static constexpr const char* kAuthority = "certificate-authority: ca.crt";
  static constexpr const char* kNodeUser = "client-certificate: node.pem, client-key: node.pem";
  static constexpr const char* kPluginUser =
      "exec: {command: ./plugin, apiVersion: client.authentication.k8s.io/v1}";
  const std::string node = unique_name("credential");
  const std::string node_user = "system:node:" + node;
  const TempDir files;
};

TEST_F(ClientCredentials, EachFormIsAccepted) {
  const std::string account = "system:serviceaccount:default:default";
  const std::string token = account_token();
  files.write("token", token + "\r\n");
  EXPECT_EQ(who(kNodeUser), node_user);
  EXPECT_EQ(who("token: " + token), account);
  EXPECT_EQ(who("token: stale, tokenFile: " + files.path("token")), account);
  EXPECT_EQ(who("token: " + token + ", tokenFile: absent"), account);
  EXPECT_EQ(who(fmt::format("client-certificate: {}, client-key: {}, as: jo, as-groups: [a, b]",
                            cluster().path("admin.crt"), cluster().path("admin.key"))),
            "jo");

  write_plugin(Json::object({{"token", token}}));
  EXPECT_EQ(who(kPluginUser), account);
  const KeyPair pair = issue_node_certificate();
  write_plugin(
      Json::object({{"clientCertificateData", pair.certificate}, {"clientKeyData", pair.key}}));
  EXPECT_EQ(who(kPluginUser), node_user);
  EXPECT_EQ(connect(kPluginUser)->get_node().or_throw().name, node);
}

TEST_F(ClientCredentials, APodUsesItsOwnToken) {
  const std::string folder = "var/run/secrets/kubernetes.io/serviceaccount/";
  files.write(folder + "token", account_token());
  files.write(folder + "ca.crt", files.read("ca.crt"));
  setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1", 1);
  setenv("KUBERNETES_SERVICE_PORT", cluster().url().substr(cluster().url().rfind(':') + 1).c_str(),
         1);
  const auto reply =
      client::make_client({.host_root = files.path(), .node_name = node})->get_node();
  unsetenv("KUBERNETES_SERVICE_HOST");
  unsetenv("KUBERNETES_SERVICE_PORT");
  EXPECT_EQ(failure_of(reply), Failure::Forbidden);
  EXPECT_NE(message_of(reply).find("system:serviceaccount:default:default"), std::string::npos);
}

TEST_F(ClientCredentials, TheServerIsVerified) {
  const std::string authority = kAuthority;
  const auto refused = [](const std::string& answer) {
    return answer.find("check the kubeconfig's certificate-authority") != std::string::npos;
  };
  files.write("other.crt", issue_certificate("/CN=another-ca").certificate);
  EXPECT_PRED1(refused, who(kNodeUser, "certificate-authority: other.crt"));
  EXPECT_PRED1(refused, who(kNodeUser, ""));
  EXPECT_PRED1(refused, who(kNodeUser, authority + ", tls-server-name: wrong.invalid"));
  EXPECT_EQ(who(kNodeUser, "insecure-skip-tls-verify: true"), node_user);

  // The same server, at an address that its certificate does not name.
  const std::string unnamed =
      "https://[::ffff:127.0.0.1]" + cluster().url().substr(cluster().url().rfind(':'));
  try {
    const LoopbackServer trial({}, /*ipv6=*/true);
  } catch (const std::exception&) {
    return skip_or_fail("an IPv6 loopback address");
  }
  EXPECT_EQ(who(kNodeUser, "insecure-skip-tls-verify: true", unnamed), node_user);
  EXPECT_PRED1(refused, who(kNodeUser, authority, unnamed));
  EXPECT_EQ(who(kNodeUser, authority + ", tls-server-name: localhost", unnamed), node_user);
}

TEST_F(ClientCredentials, AProxyCarriesTheConnection) {
  const int port = std::stoi(cluster().url().substr(cluster().url().rfind(':') + 1));
  const LoopbackServer proxy([&](const SeenRequest&, const Peer& peer) {
    peer.send("HTTP/1.1 200 OK\r\n\r\n");
    peer.tunnel_to(port);
  });
  const std::string fields =
      fmt::format("{}, tls-server-name: localhost, proxy-url: '{}'", kAuthority, proxy.url());
  EXPECT_EQ(who(kNodeUser, fields, "https://behind-the-proxy.invalid:6443"), node_user);
  EXPECT_EQ(proxy.requests().at(0).target, "behind-the-proxy.invalid:6443");
}

TEST_F(ClientCredentials, ANodesOwnCredentialNamesItAndTaintsByImpersonation) {
  const auto client = connect();
  EXPECT_EQ(client->node_name(), node);
  const auto taint = [&] {
    return client->replace_taints(
        {{{.key = "barostat/disk-pressure"}}, client->get_node().or_throw().resource_version});
  };
  EXPECT_EQ(message_of(client->patch_conditions({.set = {{"BarostatDiskPressure"}}})), "");
  EXPECT_EQ(message_of(client->list_pods({})), "");
  EXPECT_EQ(message_of(client->post_event({.reason = "Test", .time = wall_now()})), "");
  EXPECT_EQ(failure_of(taint()), Failure::Forbidden);
  allow_tainting();
  EXPECT_TRUE(eventually([&] { return static_cast<bool>(taint()); }));
  EXPECT_TRUE(cluster().has_taint(node, "barostat/disk-pressure:NoSchedule"));
}

TEST_F(ClientCredentials, AMissingNodeIsNamedAndThenSeenToCome) {
  cluster().must("DELETE", "/api/v1/nodes/" + node);
  const auto client = connect();
  EXPECT_EQ(failure_of(client->get_node()), Failure::NotFound);
  EXPECT_NE(message_of(client->get_node()).find("--node-name"), std::string::npos);
  const ClientView seen(*client);
  ASSERT_TRUE(eventually([&] { return seen().node_reports > 0 && seen().pod_lists > 0; }));
  EXPECT_FALSE(seen().node);
  cluster().add_node(node);
  EXPECT_TRUE(eventually([&] { return seen().node.has_value(); }));
  cluster().must("DELETE", "/api/v1/nodes/" + node);
  EXPECT_TRUE(eventually([&] { return !seen().node; }));
  EXPECT_TRUE(seen().node_failures.empty() && seen().pod_failures.empty());
}

TEST_F(ClientCredentials, ABudgetsRefusalIsToldApart) {
  const std::string budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
  const auto add_budget = [&](const std::string& name) {
    cluster().must("POST", budgets,
                   fmt::format("{{metadata: {{name: {}}}, spec: {{minAvailable: 1, selector: "
                               "{{matchLabels: {{app: {}}}}}}}}}",
                               name, node));
  };
  cluster().must("POST", "/api/v1/namespaces/default/pods",
                 fmt::format("{{metadata: {{name: kept, labels: {{app: {0}}}}}, spec: {{nodeName: "
                             "{0}, containers: [{{name: c, image: i}}]}}}}",
                             node));
  cluster().must("PATCH", "/api/v1/namespaces/default/pods/kept/status",
                 "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}");
  const auto client = connect();
  const PodRef pod = client->list_pods({}).or_throw().at(0).ref;
  for (const char* name : {"one", "two"}) {
    add_budget(name);
    const auto refusal = client->evict(pod, 1s);
    EXPECT_EQ(failure_of(refusal), Failure::DisruptionBudget) << message_of(refusal);
  }
  for (const char* name : {"/one", "/two"}) cluster().must("DELETE", budgets + name);
  EXPECT_EQ(message_of(client->evict(pod, 1s)), "");
}

TEST_F(ClientCredentials, AnAuthorityThatIsSwappedIsUsedFromTheNextCall) {
  const std::string right = files.read("ca.crt");
  files.write("ca.crt", issue_certificate("/CN=old-ca").certificate);
  const auto client = connect();
  EXPECT_EQ(failure_of(client->get_node()), Failure::Unreachable);
  files.write("ca.crt", right);
  EXPECT_EQ(message_of(client->get_node()), "");
  files.write("ca.crt", right.substr(0, right.size() / 2));
  EXPECT_EQ(message_of(client->get_node()), "");
}

}  // namespace
}  // namespace barostat::testing
