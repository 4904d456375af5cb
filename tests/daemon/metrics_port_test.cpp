#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/http.h"
#include "tests/support/loopback_server.h"
#include "tests/support/running_daemon.h"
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

}  // namespace
}  // namespace barostat::testing
