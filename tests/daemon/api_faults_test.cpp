// The real daemon against an API server that fails in ways the real one will not on demand.
#include <gtest/gtest.h>

#include <csignal>
#include <list>

#include "agent/client/kubernetes/limits.h"
#include "tests/support/credential_files.h"
#include "tests/support/fake_pods.h"
#include "tests/support/growing_pod.h"
#include "tests/support/running_daemon.h"
#include "tests/support/scripted_api.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

constexpr const char* kApiToken = "t0ken-never-in-a-log";

// A node with one pod that barostat would evict, were memory low while the API server is well.
struct GuardedNode {
  explicit GuardedNode(const std::string& pod_name = "bystander", bool joined = true)
      : pod{.name = pod_name, .uid = "u1"}, api(Json::array({pod.manifest("edge")})) {
    pod.set_memory(host, mebibytes(300));
    if (joined) join();
    daemon.emplace(host,
                   Arguments{"--node-name", "edge", "--eviction-hard", "memory.available<500Mi"});
  }

  void join() const {
    host.write("etc/kubernetes/token", kApiToken);
    host.write("etc/kubernetes/kubelet.conf",
               kubeconfig_text(api.server().url(), "tokenFile: token"));
  }
  [[nodiscard]] bool settled() const {
    return api.open_watches() == 3 && daemon->metric("barostat_pods") == 1;
  }
  [[nodiscard]] bool memory_is(const std::string& status) const {
    return daemon->metric(R"(barostat_condition{condition="MemoryPressure",status=")" + status +
                          "\"}") == 1;
  }
  void set_pid_pressure(bool raised) const { host.set_threads(raised ? 30000 : 500); }
  [[nodiscard]] bool shows_pid_pressure(bool raised) const {
    std::vector<std::string> expected{ScriptedApi::kForeignTaint};
    if (raised) expected.emplace_back("node.kubernetes.io/pid-pressure");
    return api.taint_keys() == expected;
  }
  void require_token(const std::string& token) {
    api.set_fault([token](const SeenRequest& request, const Peer& peer) {
      if (request.header("authorization") == "Bearer " + token) return false;
      peer.reply(401, "refused: " + request.header("authorization"));
      return true;
    });
  }
  void expect_unharmed() {
    EXPECT_EQ(api.evictions(), 0);
    daemon->process().signal(SIGTERM);
    EXPECT_EQ(daemon->process().wait(), 0);
    EXPECT_FALSE(daemon->logged(kApiToken));
  }

  const FakeHost host;
  const FakePod pod;
  ScriptedApi api;
  std::optional<RunningDaemon> daemon;
  std::size_t requests_in_outage = 0;
};

ScriptedApi::Fault answering(int status, const std::string& body, const std::string& headers = "") {
  return [=](const SeenRequest&, const Peer& peer) {
    peer.reply(status, body, headers);
    return true;
  };
}

bool never_answering(const SeenRequest& /*request*/, const Peer& peer) {
  peer.stay_silent();
  return true;
}

bool cutting_short(const SeenRequest& /*request*/, const Peer& peer) {
  peer.send("HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{\"items\": [");
  peer.hang_up();
  return true;
}

TEST(ApiFaults, AnEvictionThatFailsIsSentAgain) {
  for (const int status : {409, 404, 500}) {
    std::atomic<int> asked = 0;
    GuardedNode node;
    node.api.set_fault([&](const SeenRequest& request, const Peer& peer) {
      if (request.target.find("/eviction") == std::string::npos || asked++ > 0) return false;
      peer.reply(status, R"({"message": "the object has been modified"})");
      return true;
    });
    const GrowingPod growing(node.host, node.pod, mebibytes(6000));
    node.host.set_memory_available(mebibytes(400));
    EXPECT_TRUE(eventually([&] { return node.api.evictions() == 1; })) << status;
    EXPECT_EQ(asked, 2);
  }
}

// Each on a node of its own, side by side, since most of the time goes on waiting.
TEST(ApiFaults, AfterEachOutageOnlyThePresentStateIsSent) {
  const std::string echo = std::string(R"({"message": "no: Bearer )") + kApiToken + "\"}";
  const std::vector<std::pair<const char*, ScriptedApi::Fault>> faults{
      {"never answers", never_answering},
      {"cut mid-reply", cutting_short},
      {"401", answering(401, echo)},
      {"403", answering(403, echo)},
      {"409", answering(409, "{}")},
      {"410", answering(410, "{}")},
      {"429", answering(429, "Too many requests", "Retry-After: 1\r\n")},
      {"500", answering(500, echo)},
      {"not JSON", answering(200, "<html>\n" + echo)},
      {"past the limit", answering(200, std::string(client::kMaxReplySize.count() + 1, 'x'))},
  };
  std::list<GuardedNode> nodes(faults.size());
  const auto on_each =
      [&](const std::function<void(GuardedNode&, const ScriptedApi::Fault&)>& step) {
        auto fault = faults.begin();
        for (GuardedNode& node : nodes) {
          SCOPED_TRACE(fault->first);
          step(node, (fault++)->second);
        }
      };
  on_each(
      [](GuardedNode& node, auto&) { ASSERT_TRUE(eventually([&] { return node.settled(); })); });
  on_each([](GuardedNode& node, auto& fault) {
    node.api.set_fault(fault);
    node.host.set_memory_available(mebibytes(400));
  });
  on_each([](GuardedNode& node, auto&) {
    EXPECT_TRUE(eventually([&] { return node.memory_is("true"); }));
    node.host.set_memory_available(gibibytes(6));
    node.set_pid_pressure(true);
  });
  on_each([](GuardedNode& node, auto&) {
    EXPECT_TRUE(eventually([&] { return node.memory_is("false"); }));
    EXPECT_TRUE(node.shows_pid_pressure(false));
  });
  on_each([](GuardedNode& node, auto&) {
    node.requests_in_outage = node.api.server().requests().size();
    node.api.set_fault({});
  });
  on_each([](GuardedNode& node, auto&) {
    EXPECT_TRUE(eventually([&] { return node.shows_pid_pressure(true) && node.settled(); }));
    const std::vector<SeenRequest> requests = node.api.server().requests();
    for (std::size_t at = node.requests_in_outage; at < requests.size(); ++at) {
      if (requests[at].method != "PATCH" || requests[at].mentions("dryRun")) continue;
      EXPECT_EQ(requests[at].body.find("memory-pressure"), std::string::npos);
    }
    node.expect_unharmed();
  });
}

TEST(ApiFaults, AWatchThatComesAByteAtATimeIsUnderstood) {
  GuardedNode node;
  node.api.dribble();
  node.set_pid_pressure(true);
  ASSERT_TRUE(eventually([&] { return node.settled() && node.shows_pid_pressure(true); }));
  node.api.set_annotation("barostat/mode", "observe");
  EXPECT_TRUE(eventually([&] { return node.shows_pid_pressure(false); }));
  EXPECT_EQ(node.api.server().requests("/nodes?").size(), 2U) << "one list and one watch";
  node.expect_unharmed();
}

TEST(ApiFaults, ATokenIsFollowedAsItComesIsHalfWrittenAndRotates) {
  GuardedNode node("bystander", /*joined=*/false);
  node.require_token(kApiToken);
  node.set_pid_pressure(true);
  ASSERT_TRUE(eventually([&] { return node.daemon->logged("there is no kubeconfig"); }));
  node.join();
  ASSERT_TRUE(eventually([&] { return node.shows_pid_pressure(true); }));

  const std::string next = kApiToken + std::string("-the-second");
  node.host.write("etc/kubernetes/token", next.substr(0, next.size() - 4));
  node.set_pid_pressure(false);
  ASSERT_TRUE(eventually([&] { return node.shows_pid_pressure(false); }));

  node.require_token(next);
  node.set_pid_pressure(true);
  ASSERT_TRUE(eventually([&] { return node.daemon->logged("HTTP 401"); }));
  node.host.write("etc/kubernetes/token", next);
  EXPECT_TRUE(eventually([&] { return node.shows_pid_pressure(true); }));
  node.expect_unharmed();
}

TEST(ApiFaults, ASilentServerDoesNotHoldUpShutdown) {
  GuardedNode node("bystander", /*joined=*/false);
  node.api.set_fault(never_answering);
  node.join();
  ASSERT_TRUE(eventually([&] { return !node.api.server().requests().empty(); }));
  node.expect_unharmed();
  EXPECT_FALSE(node.daemon->logged("no answer within"));
}

TEST(ApiFaults, NothingIsTaintedBeforeTheClustersSettingsHaveBeenRead) {
  GuardedNode node("bystander", /*joined=*/false);
  node.api.set_fault([](const SeenRequest& request, const Peer& peer) {
    if (request.mentions("/configmaps")) peer.reply(429, "{}");
    return request.mentions("/configmaps");
  });
  node.set_pid_pressure(true);
  node.join();
  ASSERT_TRUE(eventually([&] {
    return node.api.open_watches() == 2 && node.api.server().requests("/configmaps").size() > 2;
  }));
  EXPECT_TRUE(node.api.server().requests("/status").empty());
  node.api.set_fault({});
  EXPECT_TRUE(eventually([&] { return node.shows_pid_pressure(true); }));
}

TEST(ApiFaults, AnOddPodNameStaysText) {
  GuardedNode node("a/../b?\"\n\x1b[2J");
  ASSERT_TRUE(eventually([&] { return node.settled(); }));
  const GrowingPod growing(node.host, node.pod, mebibytes(6000));
  node.host.set_memory_available(mebibytes(400));
  ASSERT_TRUE(
      eventually([&] { return node.api.evictions() > 0 && node.daemon->logged("a/../b?"); }));
  EXPECT_EQ(node.api.server().requests("/eviction").at(0).target,
            "/api/v1/namespaces/default/pods/a%2F..%2Fb%3F%22%0A%1B%5B2J/eviction");
  EXPECT_FALSE(node.daemon->logged("\x1b"));
  EXPECT_FALSE(node.daemon->logged("b?\"\n"));
  const std::string scrape = node.daemon->scrape();
  ASSERT_NE(scrape, "");
  EXPECT_EQ(scrape.find("a/../b"), std::string::npos);
}

}  // namespace
}  // namespace barostat::testing
