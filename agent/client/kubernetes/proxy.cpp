#include "agent/client/kubernetes/proxy.h"

#include <algorithm>
#include <cstdlib>

#include "agent/base/ip_address.h"
#include "agent/base/text.h"

namespace barostat::client {
namespace {

std::string_view without_brackets(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

bool exempts(std::string_view entry, std::string_view host, std::string_view port) {
  if (entry == "*") return true;
  // A bare IPv6 address has colons of its own.
  const auto colon = entry.rfind(':');
  if (colon != std::string_view::npos && !entry.ends_with(']') && !parse_ip_subnet(entry)) {
    if (entry.substr(colon + 1) != port) return false;
    entry = entry.substr(0, colon);
  }
  if (const auto subnet = parse_ip_subnet(without_brackets(entry))) {
    const auto address = parse_ip_address(host);
    return address && subnet->spans(*address);
  }
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return host.ends_with(entry);
  return !entry.empty() && (host == entry || host.ends_with("." + std::string(entry)));
}

std::string proxy_variable(const std::string& name) {
  for (const std::string& spelling : {name, lower_case(name)}) {
    const char* value = std::getenv(spelling.c_str());
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

}  // namespace

bool goes_direct(const Url& server, std::string_view no_proxy) {
  const std::string host = lower_case(without_brackets(server.host));
  const std::string entries = "127.0.0.0/8,::1," + lower_case(no_proxy);
  return host == "localhost" ||
         std::ranges::any_of(split(entries, ','), [&](std::string_view entry) {
           return exempts(trim(entry), host, server.port);
         });
}

std::string proxy_from_environment(const Url& server) {
  const std::string proxy = proxy_variable(server.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (proxy.empty() || goes_direct(server, proxy_variable("NO_PROXY"))) return "";
  return proxy.find("://") == std::string::npos ? "http://" + proxy : proxy;
}

}  // namespace barostat::client
