#include <fmt/core.h>
#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "tests/support/http.h"
#include "tests/support/loopback_server.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class SetupAndClearAlone : public ::testing::Test {
 protected:
  [[nodiscard]] Outcome barostat(const Arguments& arguments) const {
    return run_barostat(arguments, "",
                        {"HOME=" + host_.path(), "KUBECONFIG=", "KUBERNETES_SERVICE_HOST="});
  }

  [[nodiscard]] Outcome clear(const Arguments& flags = {}) const {
    return barostat(Arguments{"clear", "--host-root", host_.path()} + flags);
  }

  [[nodiscard]] std::string dead_kubeconfig() const {
    return host_.write("dead.kubeconfig", fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "https://127.0.0.1:{}"}}}}]
users: [{{name: u, user: {{token: t}}}}])",
                                                      free_ports()));
  }

  FakeHost host_;
};

TEST_F(SetupAndClearAlone, PrintNeedsNoCluster) {
  const auto kinds = [&](const Arguments& flags) {
    const Outcome outcome = barostat(Arguments{"setup", "--print"} + flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    Arguments found;
    for (const Json& object : parse_documents(outcome.out, "setup").or_throw()) {
      found.push_back(object["kind"].text());
    }
    return join(found, " ");
  };
  const std::string for_all_nodes = " ClusterRole ClusterRoleBinding Role RoleBinding";
  EXPECT_EQ(kinds({}), "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding" + for_all_nodes);
  EXPECT_EQ(kinds({"--node", "edge-1", "--node", "edge-1"}),
            "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ClusterRole "
            "ClusterRoleBinding" +
                for_all_nodes);
  EXPECT_EQ(barostat({"setup", "--print", "--kubeconfig", dead_kubeconfig()}).status, 3);
  EXPECT_EQ(barostat({"setup"}).status, 3);
}

TEST_F(SetupAndClearAlone, BadUsageNamesTheFlag) {
  for (const Arguments& arguments :
       std::vector<Arguments>{{"setup", "--node", "Edge_1"},
                              {"setup", "--taint-keys", "mine"},
                              {"setup", "--remove", "--print"},
                              {"setup", "--remove", "--node", "a"},
                              {"setup", "--kubeconfig", "/no/file"},
                              {"clear", "--kubeconfig", "/no/file", "--all"},
                              {"clear", "--all", "--node", "a"},
                              {"clear", "--node", ""}}) {
    const Outcome outcome = barostat(arguments);
    EXPECT_EQ(outcome.status, 2) << outcome.err;
    EXPECT_NE(outcome.err.find(arguments[1]), std::string::npos) << outcome.err;
  }
}

TEST_F(SetupAndClearAlone, ClearOnANodeThatNeverJoinedHasNothingToDo) {
  const Outcome outcome = clear();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "nothing to clear\n");
}

TEST_F(SetupAndClearAlone, ClearWithTheApiDownGivesTheCommandToRunLater) {
  const Outcome outcome = clear({"--kubeconfig", dead_kubeconfig(), "--node-name", "edge-1"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_NE(outcome.err.find("barostat clear --node edge-1"), std::string::npos) << outcome.err;
}

TEST_F(SetupAndClearAlone, ClearAllShowsItsProgressBeforeItEnds) {
  Arguments nodes;
  for (int number = 1; number <= 1000; ++number) {
    nodes.push_back(fmt::format(R"({{"metadata": {{"name": "edge-{}"}}, "spec": {{"taints":
        [{{"key": "barostat/memory-pressure", "effect": "NoSchedule"}}]}}}})",
                                number));
  }
  const LoopbackServer api([&](const SeenRequest& request, const Peer& peer) {
    if (request.mentions("/nodes/edge-25")) return peer.stay_silent();
    if (request.mentions("/nodes/edge-")) return peer.reply(404, "{}");
    peer.reply(200, R"({"kind": "NodeList", "metadata": {}, "items": [)" + join(nodes, ",") + "]}");
  });
  const std::string kubeconfig =
      host_.write("kubeconfig",
                  "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
                  "users: [{name: u, user: {token: t}}]\n"
                  "clusters: [{name: c, cluster: {server: '" +
                      api.url() + "'}}]");
  const Process clearing({built_path("barostat"), "clear", "--all", "--host-root", host_.path(),
                          "--kubeconfig", kubeconfig});
  ASSERT_TRUE(eventually([&] { return !api.requests("/nodes/edge-25").empty(); }))
      << clearing.err();
  EXPECT_TRUE(clearing.err().starts_with("10 of 1000 nodes done\n20 of 1000 nodes done\n"))
      << clearing.err();
}

TEST_F(SetupAndClearAlone, TheLocalNodeGetsTheStandardTaintsAndLosesThemToClear) {
  const TempDir folder;
  folder.write("node.yaml", R"({apiVersion: v1, kind: Node, metadata: {name: edge-1},
                                spec: {taints: [{key: foreign, effect: NoSchedule}]},
                                status: {nodeInfo: {kubeletVersion: v1.34.3}}})");
  const Arguments local{"--client", "local", "--local-dir", folder.path(), "--node-name", "edge-1"};
  const auto node_has = [&](const std::string& text) {
    return folder.read("node.yaml").find(text) != std::string::npos;
  };
  host_.set_memory_available(mebibytes(300));
  host_.set_cni_plugin_present(false);
  {
    const RunningDaemon daemon(host_, local);
    ASSERT_TRUE(eventually([&] {
      return node_has("node.kubernetes.io/memory-pressure") &&
             node_has("node.kubernetes.io/network-unavailable");
    }));
  }
  EXPECT_EQ(clear(local).status, 0);
  EXPECT_TRUE(node_has("foreign"));
  EXPECT_FALSE(node_has("node.kubernetes.io/") || node_has("arostat")) << folder.read("node.yaml");
}

}  // namespace
}  // namespace barostat::testing
