#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace barostat {

// In network order. IPv4 is mapped into IPv6, so that one comparison serves both.
using IpAddress = std::array<std::uint8_t, 16>;

struct IpSubnet {
  IpAddress lowest;
  IpAddress highest;
  bool ipv4 = false;
  int host_bits = 0;

  [[nodiscard]] bool spans(const IpAddress& address) const {
    return lowest <= address && address <= highest;
  }
  bool operator==(const IpSubnet&) const = default;
};

std::optional<IpAddress> parse_ip_address(std::string_view text);
// ADDRESS/BITS, whose host bits are dropped, or one address.
std::optional<IpSubnet> parse_ip_subnet(std::string_view text);

}  // namespace barostat
