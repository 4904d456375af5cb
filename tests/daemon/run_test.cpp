#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "agent/base/documents.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "tests/support/http.h"
#include "tests/support/running_daemon.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

class RunTest : public ::testing::Test {
 protected:
  [[nodiscard]] Arguments local() const {
    return {"--client", "local", "--local-dir", folder.path("node")};
  }
  [[nodiscard]] bool tainted() const {
    return folder.read("node/node.yaml").find("node.kubernetes.io/memory-pressure") !=
           std::string::npos;
  }
  static sockaddr_in loopback(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  }

  FakeHost host;
  TempDir folder;
};

TEST_F(RunTest, CheckGivesTheVerdictInItsExitStatusAndJson) {
  const Arguments check{"check", "--host-root", host.path(), "--eviction-hard",
                        "memory.available<1Gi,nodefs.available<0%,imagefs.available<0%"};
  EXPECT_EQ(run_barostat(check).status, 0);
  host.set_memory_available(mebibytes(512));
  host.set_cni_plugin_present(false);
  host.remove("proc/loadavg");
  const auto outcome = run_barostat(check + Arguments{"-o", "json"});
  EXPECT_EQ(outcome.status, 1);
  const Json report = parse_json(outcome.out, "check").or_throw();
  const Json& memory = report["signals"].items().at(0);
  EXPECT_EQ(memory["state"].text(), "low");
  EXPECT_EQ(memory["available"].integer(), 512 << 20);
  EXPECT_EQ(memory["threshold"].integer(), 1 << 30);
  EXPECT_EQ(memory["kubeletAvailable"].integer(), mebibytes(6656).count());
  EXPECT_TRUE(report["signals"].items().at(1)["threshold"].is_null());
  EXPECT_EQ(report["conditions"]["NetworkUnavailable"]["status"].text(), "True");
  EXPECT_EQ(report["conditions"]["PIDPressure"]["status"].text(), "Unknown");
  EXPECT_NE(run_barostat(check).out.find("512Mi"), std::string::npos);
}

TEST_F(RunTest, PressureShowsInTheLogStatusMetricsEventsAndTheNode) {
  RunningDaemon daemon(host,
                       local() + Arguments{"--eviction-minimum-reclaim", "memory.available=1Gi",
                                           "--eviction-hard", "memory.available<500Mi"});
  host.set_memory_available(mebibytes(100));
  ASSERT_TRUE(eventually([&] { return tainted(); }));
  EXPECT_TRUE(eventually([&] {
    return daemon.logged("memory.available is 100Mi, under the hard threshold of 500Mi") &&
           folder.read("node/events.jsonl").find("BarostatMemoryLow") != std::string::npos;
  }));
  EXPECT_EQ(daemon.metric(R"(barostat_condition{condition="MemoryPressure",status="true"})"), 1);
  EXPECT_EQ(daemon.metric(R"(barostat_signal_available_bytes{signal="memory.available"})"),
            100 << 20);

  host.set_memory_available(gibibytes(1));
  EXPECT_TRUE(eventually([&] {
    return daemon.status()["conditions"]["MemoryPressure"]["clearedBy"].text().starts_with(
        "500Mi more of memory.available");
  }));
  const auto status = run_barostat({"status", "--runtime-dir", daemon.runtime_dir()});
  EXPECT_EQ(status.status, 1);
  EXPECT_NE(status.out.find("node.kubernetes.io/memory-pressure:NoSchedule"), std::string::npos);

  host.set_memory_available(gibibytes(4));
  EXPECT_TRUE(eventually([&] { return !tainted(); }));
  daemon.process().signal(SIGTERM);
  EXPECT_EQ(daemon.process().wait(), 0);
  EXPECT_EQ(run_barostat({"status", "--runtime-dir", daemon.runtime_dir()}).status, 3);
}

TEST_F(RunTest, PromtoolAcceptsAScrape) {
  if (!on_path("promtool")) return skip_or_fail("promtool");
  host.set_memory_available(mebibytes(100));
  const RunningDaemon daemon(host, local());
  ASSERT_TRUE(eventually([&] { return tainted(); }));
  const std::string scrape = daemon.scrape();
  const auto outcome = run_program({"promtool", "check", "metrics"}, scrape);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  ASSERT_NE(scrape.find("barostat_build_info"), std::string::npos);
  for (const auto line : split(trim(scrape), '\n')) {
    EXPECT_TRUE(line.starts_with("# ") || line.starts_with("barostat_")) << line;
  }
}

TEST_F(RunTest, AReloadAppliesAndABadOneKeepsTheOldSettings) {
  const std::string config = folder.write("barostat.conf", "");
  RunningDaemon daemon(host, local() + Arguments{"--config", config});
  folder.write("barostat.conf", "eviction-hard = memory.available<7Gi\nnode-name = other\n");
  daemon.process().signal(SIGHUP);
  ASSERT_TRUE(eventually([&] { return tainted() && daemon.logged("node-name needs a restart"); }));

  folder.write("barostat.conf", "\neviction-hard = memory.available<100MB\n");
  daemon.process().signal(SIGHUP);
  ASSERT_TRUE(eventually([&] { return daemon.logged("the old settings stay: " + config + ":2"); }));
  EXPECT_EQ(daemon.status()["signals"].items().at(0)["threshold"].integer(), gibibytes(7).count());
}

TEST_F(RunTest, ASecondCopyIsRefused) {
  const RunningDaemon daemon(host, local());
  const auto second = run_program(daemon.command());
  EXPECT_EQ(second.status, 2);
  EXPECT_NE(second.err.find("already running"), std::string::npos);
  EXPECT_EQ(daemon.status()["mode"].text(), "evict");
}

TEST_F(RunTest, ANodeThatHasNotJoinedIsProbedAndQuiet) {
  const RunningDaemon daemon(host, {});
  host.set_memory_available(mebibytes(10));
  EXPECT_TRUE(eventually([&] { return daemon.logged("MemoryPressure is True"); }));
  EXPECT_TRUE(eventually([&] { return daemon.logged("waiting for the cluster"); }));
  EXPECT_EQ(daemon.metric("barostat_api_reachable"), 0);
}

TEST_F(RunTest, AHalfWrittenKubeconfigIsAnErrorOnlyIfItWasNamed) {
  const std::string kubeconfig = host.write("etc/kubernetes/kubelet.conf", "clusters: [{name: ");
  EXPECT_EQ(run_barostat({"run", "--validate", "--kubeconfig", kubeconfig}).status, 2);
  const RunningDaemon daemon(host, {});
  EXPECT_TRUE(eventually([&] { return daemon.logged("waiting for the cluster: " + kubeconfig); }));
}

TEST_F(RunTest, ANamedCniFolderThatIsNotThereGetsANote) {
  const Arguments flags{"run",       "--validate",     "--host-root",
                        host.path(), "--cni-conf-dir", host.path("netd")};
  const Outcome outcome = run_barostat(flags);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_NE(outcome.err.find("netd\" is not there"), std::string::npos) << outcome.err;
  EXPECT_EQ(run_barostat(flags + Arguments{"--cni-probe=false"}).err, "");
}

TEST_F(RunTest, OnlyRunMakesTheLocalFolder) {
  const Arguments flags = local() + Arguments{"--host-root", host.path()};
  for (const auto* command : {"clear", "doctor", "rank"}) {
    EXPECT_EQ(run_barostat(Arguments{command} + flags).status, 2) << command;
  }
  EXPECT_FALSE(path_exists(folder.path("node")));
  folder.write("node/node.yaml", "{kind: Node, metadata: {name: edge}}");
  EXPECT_EQ(run_barostat(Arguments{"clear", "--node", "other"} + flags).status, 2);
  EXPECT_EQ(run_barostat(Arguments{"clear", "--node", "edge"} + flags).status, 0);
}

TEST_F(RunTest, TheAnnotatedModeOutlastsARestartInAnOutage) {
  folder.write("node/node.yaml",
               "{kind: Node, metadata: {name: edge, annotations: {barostat/mode: observe}}}");
  const Arguments shared{"--runtime-dir", folder.path("run"), "--node-name", "edge"};
  {
    const RunningDaemon daemon(host, local() + shared);
    ASSERT_TRUE(eventually([&] { return folder.read("run/annotated-mode") == "observe"; }));
  }
  const RunningDaemon cut_off(host, shared);
  EXPECT_EQ(cut_off.status()["mode"].text(), "observe");
}

TEST_F(RunTest, TellsSystemdOfReadinessStatusAndLife) {
  const Fd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  folder.path("notify").copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  std::string heard;
  const auto hears = [&](const std::string& text) {
    return eventually([&] {
      std::array<char, 512> datagram{};
      if (::recv(socket.get(), datagram.data(), datagram.size() - 1, 0) > 0)
        heard += datagram.data();
      return heard.find(text) != std::string::npos;
    });
  };
  const RunningDaemon daemon(host, local(),
                             {"NOTIFY_SOCKET=" + folder.path("notify"), "WATCHDOG_USEC=900000"});
  EXPECT_TRUE(hears("READY=1\nSTATUS=No pressure"));
  host.set_memory_available(mebibytes(10));
  EXPECT_TRUE(hears("STATUS=MemoryPressure"));
  heard.clear();
  EXPECT_TRUE(hears("WATCHDOG=1"));
}

TEST_F(RunTest, ATakenMetricsPortStopsNothingAndIsTriedAgain) {
  const int port = free_ports();
  const sockaddr_in address = loopback(port);
  Fd squatter(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ASSERT_EQ(::bind(squatter.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  ASSERT_EQ(::listen(squatter.get(), 1), 0);
  host.set_memory_available(mebibytes(10));
  const std::string where = "127.0.0.1:" + std::to_string(port);
  const RunningDaemon daemon(host, local() + Arguments{"--metrics-address", where});
  EXPECT_TRUE(eventually([&] { return tainted() && daemon.logged("Address already in use"); }));
  squatter = Fd();
  EXPECT_TRUE(eventually([&] { return http({.url = "http://" + where + "/metrics"}).ok(); }));
}

TEST_F(RunTest, AWrongRequestToTheMetricsPortIsToldWhatIsServed) {
  const RunningDaemon daemon(host, local());
  const std::vector<std::pair<std::string, std::string>> statuses{
      {"GET /other HTTP/1.0", "404 Not Found"},
      {"POST /metrics HTTP/1.0", "404 Not Found"},
      {"nonsense", "400 Bad Request"},
      {"GET /metrics HTTP/7.0", "505 HTTP Version not supported"}};
  for (const auto& [request, status] : statuses) {
    Process client({"bash", "-c",
                    R"(exec 3<>/dev/tcp/127.0.0.1/$0; printf '%s\r\n\r\n' "$1" >&3; cat <&3)",
                    std::to_string(daemon.metrics_port()), request});
    ASSERT_TRUE(eventually([&] { return !client.running(); }));
    EXPECT_TRUE(client.out().starts_with("HTTP/1.1 " + status)) << client.out();
    EXPECT_TRUE(client.out().ends_with("\r\n\r\nbarostat serves GET /metrics\n")) << client.out();
  }
  EXPECT_NE(daemon.scrape().find("barostat_build_info"), std::string::npos);
}

TEST_F(RunTest, IdleAndSlowClientsDoNotKeepAScrapeOut) {
  const RunningDaemon daemon(host, local());
  const sockaddr_in address = loopback(daemon.metrics_port());
  std::vector<Fd> clients;
  for (int count = 0; count < 32; ++count) {
    const int fd = clients.emplace_back(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    ASSERT_EQ(::connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  Process scrape(
      {"bash", "-c",
       "exec 3<>/dev/tcp/127.0.0.1/$0; printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3",
       std::to_string(daemon.metrics_port())});
  EXPECT_TRUE(eventually([&] {
    for (std::size_t at = 0; at < clients.size(); at += 2)
      ::send(clients[at].get(), "G", 1, MSG_NOSIGNAL);
    return !scrape.running();
  }));
  EXPECT_NE(scrape.out().find("barostat_build_info"), std::string::npos);
}

}  // namespace
}  // namespace barostat::testing
