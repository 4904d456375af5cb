// Single calls of the Kubernetes client, against replies that a real server will not give on
// demand.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/client/kubernetes/connection.h"
#include "agent/client/kubernetes/kubernetes_client.h"
#include "agent/client/rest.h"
#include "agent/config/values.h"
#include "tests/support/client_view.h"
#include "tests/support/credential_files.h"
#include "tests/support/scripted_api.h"
#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace barostat::client {
namespace {

using namespace barostat::testing;

class ClientProtocol : public ::testing::Test {
 protected:
  std::unique_ptr<ApiClient> connect(const std::string& server,
                                     const std::string& user = "token: SECRET",
                                     const Timing& timing = {.request = 60s}) const {
    return make_kubernetes_client(
        {.kubeconfig_candidates = {folder.write("config", kubeconfig_text(server, user))},
         .node_name = "edge"},
        timing);
  }
  void always(const LoopbackServer::Handler& handler) {
    api.set_fault([=](const SeenRequest& request, const Peer& peer) {
      handler(request, peer);
      return true;
    });
  }

  const TempDir folder;
  ScriptedApi api;
  const std::unique_ptr<ApiClient> client = connect(api.server().url());
};

TEST_F(ClientProtocol, EachRefusalHasItsKindAndNoSecret) {
  const std::vector<std::tuple<int, std::string, Failure>> cases{
      {401, R"({"message": "Bearer SECRET is bad"})", Failure::Unauthorized},
      {403, R"({"message": "\u001b[2J\nforged line"})", Failure::Forbidden},
      {403, R"({"details": {"kind": "poddisruptionbudget"}})", Failure::DisruptionBudget},
      {409, "{}", Failure::Conflict},
      {410, "", Failure::Gone},
      {422, "[]", Failure::Invalid},
      {429, "Too many requests, please try again later.\n", Failure::Throttled},
      {429, R"({"details": {"causes": [{"reason": "DisruptionBudget"}]}})",
       Failure::DisruptionBudget},
      {500, std::string(590, 'x') + "SECRETSECRET" + std::string(9999, 'x'), Failure::ServerError},
      {502, "<html>Authorization: Bearer SECRET</html>", Failure::ServerError},
      {504, R"({"details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}})", Failure::Gone},
      {302, "", Failure::BadReply},
      {200, "<html>Sign in SECRET</html>", Failure::BadReply},
      {200, R"({"metadata": {"name": )", Failure::BadReply},
      {200, "{}", Failure::BadReply},
      {200, std::string(100000, '['), Failure::BadReply},
      {200, std::string(kMaxReplySize.count() + 1, ' '), Failure::BadReply},
  };
  for (const auto& one : cases) {
    always([one](const SeenRequest&, const Peer& peer) {
      peer.reply(std::get<0>(one), std::get<1>(one));
    });
    const auto reply = client->get_node();
    const std::string message = message_of(reply);
    EXPECT_EQ(failure_of(reply), std::get<2>(one)) << message;
    EXPECT_EQ(message.find("SECR"), std::string::npos) << message;
    EXPECT_EQ(message.find_first_of("\x1b\n"), std::string::npos) << message;
    EXPECT_LT(message.size(), 800U);
  }
  api.set_fault({});
  EXPECT_EQ(message_of(client->get_node()), "");
}

TEST_F(ClientProtocol, RetryAfterIsPassedOnUpToAMinute) {
  for (const auto& wait : {std::pair("7", 7s), std::pair("86400", 60s)}) {
    always([=](const SeenRequest&, const Peer& peer) {
      peer.reply(429, "", fmt::format("Retry-After: {}\r\n", wait.first));
    });
    EXPECT_EQ(client->get_node().error().retry_after, wait.second);
  }
}

TEST_F(ClientProtocol, AConnectionIsKeptUntilItFails) {
  ASSERT_TRUE(client->get_node() && client->patch_conditions({}) && client->get_node());
  always([](const SeenRequest&, const Peer& peer) {
    peer.send("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}");
    peer.hang_up();
  });
  EXPECT_EQ(failure_of(client->get_node()), Failure::Unreachable);
  always([](const SeenRequest&, const Peer& peer) { peer.reply(503, ""); });
  EXPECT_EQ(failure_of(client->get_node()), Failure::ServerError);
  api.set_fault({});
  EXPECT_TRUE(client->get_node());
  std::string history;
  for (const SeenRequest& request : api.server().requests()) {
    history +=
        fmt::format("{}{}{} ", request.method, request.connection, request.body.empty() ? "" : "+");
  }
  EXPECT_EQ(history, "GET1 PATCH1+ GET1 GET1 GET2 GET3 ");
}

TEST_F(ClientProtocol, ASilentServerMeetsTheDeadline) {
  always([](const SeenRequest&, const Peer& peer) { peer.stay_silent(); });
  const auto reply = connect(api.server().url(), "", {.request = 50ms})->get_node();
  EXPECT_EQ(failure_of(reply), Failure::Unreachable);
  // What connecting took comes on top.
  const std::string message = message_of(reply);
  ASSERT_NE(message.find("no answer within "), std::string::npos) << message;
  const Duration waited = config::parse_duration(split_words(message).back()).or_throw();
  EXPECT_GE(waited, 50ms);
  EXPECT_LT(waited, Timing().request);
}

TEST_F(ClientProtocol, NoCallWaitsBehindAnotherAndStopEndsThemAll) {
  api.set_fault([](const SeenRequest& request, const Peer& peer) {
    if (request.method == "POST") peer.stay_silent();
    return request.method == "POST";
  });
  std::string ending;
  std::thread stuck([&] { ending = message_of(client->post_event({})); });
  EXPECT_TRUE(eventually([&] { return !api.server().requests().empty(); }));
  EXPECT_EQ(message_of(client->get_node()), "");
  client->stop();
  stuck.join();
  EXPECT_TRUE(ending.ends_with("stopping")) << ending;
}

TEST_F(ClientProtocol, OddNamesStayTextInUrlsAndJson) {
  const PodRef pod{"a/../b", "p?x=1#\"\r\n\x1b %", "u\"}"};
  ASSERT_TRUE(client->evict(pod, 5s));
  ASSERT_TRUE(client->post_event({.pod = pod, .message = "\"}\n\x1b[0m"}));
  const auto requests = api.server().requests();
  EXPECT_EQ(requests.at(0).target,
            "/api/v1/namespaces/a%2F..%2Fb/pods/p%3Fx%3D1%23%22%0D%0A%1B%20%25/eviction");
  const Json eviction = parse_json(requests.at(0).body, "eviction").or_throw();
  EXPECT_EQ(eviction["metadata"]["name"].text(), pod.name);
  EXPECT_EQ(eviction["deleteOptions"]["preconditions"]["uid"].text(), pod.uid);
  EXPECT_EQ(parse_json(requests.at(1).body, "event").or_throw()["message"].text(), "\"}\n\x1b[0m");
}

TEST_F(ClientProtocol, SendsWhatTheKubeconfigSays) {
  const std::string user =
      "username: jo, password: pw, as: al, as-uid: '7', as-groups: [a, b], "
      "as-user-extra: {x/y: [z]}";
  ASSERT_TRUE(connect(api.server().url() + "/k8s/c-1/", user)->get_node());
  const SeenRequest request = api.server().requests().at(0);
  EXPECT_EQ(request.target, "/k8s/c-1/api/v1/nodes/edge");
  EXPECT_TRUE(request.header("user-agent").starts_with("barostat/"));
  EXPECT_EQ(request.header("authorization"), "Basic am86cHc=");
  EXPECT_EQ(request.header("impersonate-user"), "al");
  EXPECT_EQ(request.header("impersonate-uid"), "7");
  EXPECT_EQ(request.header("impersonate-group"), "a,b");
  EXPECT_EQ(request.header("impersonate-extra-x%2fy"), "z");
}

TEST_F(ClientProtocol, ANodesTokenIsRecognisedByTheRefusal) {
  api.set_fault([](const SeenRequest& request, const Peer& peer) {
    if (request.header("impersonate-user") == "barostat:node:edge") return false;
    peer.reply(403, R"({"message": "node \"edge\" is not allowed to modify taints"})");
    return true;
  });
  EXPECT_EQ(message_of(client->replace_taints({{{.key = "barostat/x"}}, "1"})), "");
  EXPECT_EQ(api.taint_keys(), std::vector<std::string>{"barostat/x"});
}

TEST_F(ClientProtocol, PagesShrinkWhenTheyAreTooLargeAndAMalformedPodIsSkipped) {
  always([](const SeenRequest& request, const Peer& peer) {
    if (request.mentions("limit=20"))
      return peer.reply(200, std::string(kMaxReplySize.count() + 1, ' '));
    const bool last = request.mentions("continue=a%2Bb%3D");
    peer.reply(
        200,
        fmt::format(R"({{"metadata": {{"continue": "{}"}}, "items": [{{"metadata": {{"name": "{}"}},
                       "spec": {{"containers": [{{}}]}}}}, {{"metadata": {{}}}}]}})",
                    last ? "" : "a+b=", last ? "two" : "one"));
  });
  int malformed = 0;
  const auto pods = client->list_pods([&](const Error&) { ++malformed; }).or_throw();
  ASSERT_EQ(pods.size(), 2U);
  EXPECT_EQ(pods[1].ref.name, "two");
  EXPECT_EQ(malformed, 2);
}

TEST_F(ClientProtocol, SomethingElseIsNeverTakenForAnEmptyList) {
  for (const char* body :
       {"{}", R"({"kind": "Status"})", R"({"items": [], "metadata": {"continue": "x"}})"}) {
    always([=](const SeenRequest&, const Peer& peer) { peer.reply(200, body); });
    EXPECT_EQ(failure_of(client->list_pods({})), Failure::BadReply) << body;
  }
}

TEST_F(ClientProtocol, AKnownAddressSparesTheLookUp) {
  const Url server = parse_url(fmt::format("http://api.invalid:{}", api.server().port())).value();
  const std::string known = server.authority() + ":127.0.0.1";
  setenv("no_proxy", "*", 1);
  Connection connection(std::make_shared<Access>(Access{.endpoint = {server}}), {}, known);
  const HttpResponse response =
      connection.perform({.method = "GET", .path = "/", .deadline = 60s}, {});
  unsetenv("no_proxy");
  EXPECT_EQ(response.status, 200) << response.why;
  EXPECT_EQ(connection.address(), known);
}

TEST_F(ClientProtocol, ReachesAnIpv6Server) {
  std::optional<LoopbackServer> server;
  try {
    server.emplace([](const SeenRequest&,
                      const Peer& peer) { peer.reply(200, R"({"metadata": {"name": "edge"}})"); },
                   /*ipv6=*/true);
  } catch (const std::runtime_error& error) {
    return skip_or_fail(fmt::format("an IPv6 loopback address ({})", error.what()));
  }
  EXPECT_EQ(message_of(connect(server->url())->get_node()), "");
}

}  // namespace
}  // namespace barostat::client
