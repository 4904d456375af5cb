#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"
#include "agent/base/units.h"

namespace barostat::client {

// Whom a client certificate stands for.
struct Subject {
  std::string user;
  std::vector<std::string> groups;
  WallTime valid_from;
  WallTime valid_until;

  bool operator==(const Subject&) const = default;
};

// Ignores white space.
std::optional<std::string> decode_base64(std::string_view text);
std::string encode_base64(std::string_view bytes);

// Whether there is a certificate, and none is damaged or cut short.
bool holds_certificates(std::string_view pem);
// Fails unless both are whole and belong together.
Result<Subject> check_key_pair(std::string_view certificate_pem, std::string_view key_pem);

}  // namespace barostat::client
