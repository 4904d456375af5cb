// The proxy variables mean what they mean to the kubelet.
#include "agent/client/kubernetes/proxy.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/credential_files.h"
#include "tests/support/fake_host.h"
#include "tests/support/loopback_server.h"
#include "tests/support/process.h"

namespace barostat::testing {
namespace {

TEST(Proxy, NoProxyIsMatchedAsGoMatchesIt) {
  const auto direct = [](const char* server, const char* no_proxy) {
    return client::goes_direct(client::parse_url(server).value(), no_proxy);
  };
  for (const char* list : {"*", "a, *", "example.net", ".example.net", "*.example.net",
                           " API.Example.Net ", "api.example.net:6443", "*.example.net:6443"}) {
    EXPECT_TRUE(direct("https://api.example.net:6443", list)) << list;
  }
  for (const char* list : {"", ",", ":6443", "ample.net", ".api.example.net", "*.api.example.net",
                           "api.example.net:443", "api.*", "10.0.0.0/8"}) {
    EXPECT_FALSE(direct("https://api.example.net:6443", list)) << list;
  }
  for (const char* list : {"10.1.2.3", "10.1.2.3:443", "10.0.0.0/8"})
    EXPECT_TRUE(direct("https://10.1.2.3", list)) << list;
  for (const char* list : {"10.1.2.30", "10.1.2.3:6443", "10.2.0.0/16"})
    EXPECT_FALSE(direct("https://10.1.2.3", list)) << list;
  for (const char* list : {"fd00::1", "[fd00::1]:6443", "fd00::/8"})
    EXPECT_TRUE(direct("https://[fd00::1]:6443", list)) << list;
  EXPECT_FALSE(direct("https://[fd00::1]:6443", "[fd00::1]:443,fd00::2"));
  for (const char* loopback : {"https://localhost", "https://127.0.1.1", "https://[::1]"})
    EXPECT_TRUE(direct(loopback, "")) << loopback;
}

// libcurl takes any name under `localhost` for loopback, with no look-up. Nothing listens there.
TEST(Proxy, IsUsedOnlyWhereTheKubeletWouldUseIt) {
  const FakeHost host;
  const std::string kubeconfig =
      host.write("kubeconfig", kubeconfig_text("https://api.edge.localhost:1", "token: t"));
  const auto is_proxied = [&](const std::string& variable, const std::string& no_proxy) {
    const LoopbackServer proxy([](const SeenRequest&, const Peer& peer) { peer.reply(502, ""); });
    run_program({"env", "-i", variable + "=" + proxy.url(), "NO_PROXY=" + no_proxy,
                 built_path("barostat"), "nodes", "--kubeconfig", kubeconfig});
    return !proxy.requests().empty();
  };
  EXPECT_TRUE(is_proxied("HTTPS_PROXY", "example.net,api.edge.localhost:2"));
  EXPECT_TRUE(is_proxied("https_proxy", ""));
  EXPECT_FALSE(is_proxied("HTTPS_PROXY", "*.edge.localhost"));
  EXPECT_FALSE(is_proxied("HTTPS_PROXY", "api.edge.localhost:1"));
  EXPECT_FALSE(is_proxied("ALL_PROXY", ""));
}

}  // namespace
}  // namespace barostat::testing
