#include "agent/base/ip_address.h"

#include <arpa/inet.h>

#include "agent/base/text.h"

namespace barostat {
namespace {

constexpr int kIpAddressBits = 128;
constexpr int kIpv4Bits = 32;

bool spelt_as_ipv4(std::string_view text) { return text.find(':') == std::string_view::npos; }

}  // namespace

std::optional<IpAddress> parse_ip_address(std::string_view text) {
  const std::string mapped = (spelt_as_ipv4(text) ? "::ffff:" : "") + std::string(text);
  IpAddress address{};
  // Without a dot, "::ffff:10" would pass for IPv4.
  if (spelt_as_ipv4(text) && text.find('.') == std::string_view::npos) return std::nullopt;
  if (inet_pton(AF_INET6, mapped.c_str(), address.data()) != 1) return std::nullopt;
  return address;
}

std::optional<IpSubnet> parse_ip_subnet(std::string_view text) {
  const auto parts = split(text, '/');
  const bool ipv4 = spelt_as_ipv4(text);
  const int all_bits = ipv4 ? kIpv4Bits : kIpAddressBits;
  const auto address = parse_ip_address(parts.front());
  const std::int64_t prefix_bits =
      parts.size() == 1 ? all_bits : parse_integer(parts[1]).value_or(-1);
  if (parts.size() > 2 || !address || prefix_bits < 0 || prefix_bits > all_bits)
    return std::nullopt;
  IpSubnet subnet{*address, *address, ipv4, all_bits - static_cast<int>(prefix_bits)};
  for (int bit = 0; bit < subnet.host_bits; ++bit) {
    const std::size_t byte = address->size() - 1 - bit / 8;
    const auto mask = static_cast<std::uint8_t>(1U << (bit % 8));
    subnet.lowest[byte] &= static_cast<std::uint8_t>(~mask);
    subnet.highest[byte] |= mask;
  }
  return subnet;
}

}  // namespace barostat
