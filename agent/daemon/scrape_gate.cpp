#include "agent/daemon/scrape_gate.h"

#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>

namespace barostat::daemon {
namespace {

// A node has an interface for each pod, so a flood must not have them listed for each client.
constexpr Duration kOwnNetworksLifetime = 2s;

bool is_local_address(const IpAddress& client) {
  return std::ranges::any_of(
      std::array{"127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10",
                 "169.254.0.0/16", "::1", "fc00::/7", "fe80::/10"},
      [&](const char* text) { return parse_ip_subnet(text).value().spans(client); });
}

// For IPv4, it replaces the end of `start`.
IpAddress address_in(const sockaddr& socket, IpAddress start) {
  if (socket.sa_family == AF_INET6) {
    std::memcpy(start.data(), &reinterpret_cast<const sockaddr_in6&>(socket).sin6_addr,
                sizeof(in6_addr));
  } else {
    std::memcpy(start.end() - sizeof(in_addr),
                &reinterpret_cast<const sockaddr_in&>(socket).sin_addr, sizeof(in_addr));
  }
  return start;
}

std::vector<IpSubnet> list_own_networks() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const IpAddress any_ipv4 = parse_ip_address("0.0.0.0").value();
  const IpAddress whole_mask = parse_ip_subnet("::/0").value().highest;
  std::vector<IpSubnet> networks;
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    if (one->ifa_addr == nullptr || one->ifa_netmask == nullptr) continue;
    if (one->ifa_addr->sa_family != AF_INET && one->ifa_addr->sa_family != AF_INET6) continue;
    const IpAddress address = address_in(*one->ifa_addr, any_ipv4);
    const IpAddress mask = address_in(*one->ifa_netmask, whole_mask);
    IpSubnet& network = networks.emplace_back();
    for (std::size_t byte = 0; byte < address.size(); ++byte) {
      network.lowest[byte] = address[byte] & mask[byte];
      network.highest[byte] = address[byte] | static_cast<std::uint8_t>(~mask[byte]);
    }
  }
  ::freeifaddrs(first);
  return networks;
}

}  // namespace

void ScrapeGate::allow(std::vector<IpSubnet> subnets) {
  const std::lock_guard lock(mutex_);
  given_ = std::move(subnets);
}

bool ScrapeGate::admits(const IpAddress& client, Instant now) {
  const auto has_client = [&](const IpSubnet& subnet) { return subnet.spans(client); };
  if (const std::lock_guard lock(mutex_); !given_.empty())
    return std::ranges::any_of(given_, has_client);
  if (is_local_address(client)) return true;
  if (now >= own_networks_expire_at_) {
    own_networks_ = list_own_networks();
    own_networks_expire_at_ = now + kOwnNetworksLifetime;
  }
  return std::ranges::any_of(own_networks_, has_client);
}

}  // namespace barostat::daemon
