#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>

#include "tests/support/http.h"
#include "tests/support/loopback_server.h"
#include "tests/support/running_daemon.h"
#include "tests/support/sockets.h"
#include "tests/support/wait.h"

namespace barostat::testing {
namespace {

bool serves_metrics(const std::string& listen_host, const std::string& asked_host) {
  const FakeHost host;
  const int port = free_ports();
  const RunningDaemon daemon(host, {"--client", "local", "--local-dir", host.path("local"),
                                    "--metrics-address", fmt::format("{}:{}", listen_host, port)});
  return !daemon.logged("cannot serve metrics") && eventually([&] {
    return http({.url = fmt::format("http://{}:{}/metrics?a=b", asked_host, port)}).ok();
  });
}

TEST(MetricsAddress, MayBeIpv6) {
  try {
    const LoopbackServer trial({}, /*ipv6=*/true);
  } catch (const std::exception&) {
    return skip_or_fail("an IPv6 loopback address");
  }
  EXPECT_TRUE(serves_metrics("[::1]", "[::1]"));
}

TEST(MetricsAddress, ANameIsItsIpv4Address) {
  EXPECT_TRUE(serves_metrics("localhost", "127.0.0.1"));
}

TEST(MetricsPort, AFurtherClientTakesThePlaceOfTheOldestIdleOne) {
  const FakeHost host;
  RunningDaemon daemon(host, {"--client", "local", "--local-dir", host.path("local")});
  std::vector<Fd> idle;
  idle.reserve(64);
  // Stopped, so that no client's patience can run out before the scrape waits behind them.
  daemon.process().signal(SIGSTOP);
  for (int count = 0; count < 64; ++count)
    idle.push_back(connect_to_loopback(daemon.metrics_port()));
  const Fd scrape = connect_to_loopback(daemon.metrics_port());
  send_to_socket(scrape.get(), "GET /metrics HTTP/1.0\r\n\r\n");
  daemon.process().signal(SIGCONT);
  EXPECT_TRUE(receive_from_socket(scrape.get()).starts_with("HTTP/1.1 200"));
  send_to_socket(idle.back().get(), "GET /metrics HTTP/1.0\r\n\r\n");
  EXPECT_TRUE(receive_from_socket(idle.back().get()).starts_with("HTTP/1.1 200"));
  EXPECT_EQ(receive_from_socket(idle.front().get()), "");
}

// In a network namespace of its own, where every address of 203.0.113.0/24 is local but only
// 198.51.100.0/24 is an interface's network.
TEST(MetricsPort, OnlyTheSiteMayScrapeUnlessAListIsGiven) {
  const std::string script = R"(ip link set lo up
      ip address add 198.51.100.1/24 dev lo
      for network in 203.0.113.0/24 10.0.0.0/8 100.64.0.0/10; do ip route add local $network dev lo; done
      exec "$@")";
  const Arguments own_network{"unshare", "--net", "sh", "-ec", script, "sh"};
  if (run_program(own_network + Arguments{"curl", "--version"}).status != 0) {
    return skip_or_fail("curl, ip, and the right to make a network namespace");
  }
  const FakeHost host;
  const std::string config = host.write("barostat.conf", "");
  RunningDaemon daemon(host,
                       {"--client", "local", "--local-dir", host.path("local"), "--config", config,
                        "--metrics-address", ":9746"},
                       {}, own_network);
  const auto status_from = [&](const std::string& address) {
    return run_program({"nsenter", "--net", "--target", std::to_string(daemon.process().pid()),
                        "curl", "--noproxy", "*", "-so", "/dev/null", "-w", "%{http_code}",
                        "--interface", address, "http://198.51.100.1:9746/metrics"})
        .out;
  };
  for (const char* address : {"127.0.0.1", "10.1.2.3", "100.100.0.1", "198.51.100.7"}) {
    EXPECT_EQ(status_from(address), "200") << address;
  }
  EXPECT_EQ(status_from("203.0.113.9"), "403");
  EXPECT_TRUE(eventually([&] { return daemon.logged("203.0.113.9; metrics-allow"); }));

  host.write("barostat.conf", "metrics-allow = 203.0.113.8/30, 10.1.2.3\n");
  daemon.process().signal(SIGHUP);
  EXPECT_TRUE(eventually([&] { return status_from("203.0.113.9") == "200"; }));
  EXPECT_EQ(status_from("10.1.2.3"), "200");
  for (const char* address : {"203.0.113.12", "10.1.2.4", "127.0.0.1"})
    EXPECT_EQ(status_from(address), "403") << address;
}

TEST(MetricsPort, AListWithASlipIsRefusedByName) {
  const FakeHost host;
  for (const std::string slip : {"10.0.0.0/33", "10.0.0/8", "prometheus", "10.0.0.0/8 ::1"}) {
    const Outcome outcome =
        run_barostat({"run", "--validate", "--host-root", host.path(), "--metrics-allow", slip});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_NE(outcome.err.find(slip + "\" is no network"), std::string::npos) << outcome.err;
  }
}

}  // namespace
}  // namespace barostat::testing
