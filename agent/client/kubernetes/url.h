#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace barostat::client {

// Holds no user name or password, so it may be printed.
struct Url {
  std::string scheme;
  std::string host;  // an IPv6 address is in brackets
  std::string port;  // the scheme's own if none was written
  std::string path;  // with no closing slash

  [[nodiscard]] std::string authority() const { return host + ":" + port; }
  [[nodiscard]] std::string text() const { return scheme + "://" + authority() + path; }
  bool operator==(const Url&) const = default;
};

std::optional<Url> parse_url(const std::string& text);
std::string url_encode(std::string_view text);
// Puts an IPv6 address in brackets.
std::string url_host(const std::string& host);

}  // namespace barostat::client
