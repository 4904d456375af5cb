#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"
#include "agent/base/units.h"

// Parsers for single values. An error has the value and the remedy; the caller adds the place.
namespace barostat::config {

Result<bool> parse_boolean(std::string_view text);
// Go's syntax, as the kubelet takes it: 90s, 1m30s, 1.5h. Never negative.
Result<Duration> parse_duration(std::string_view text);
// Whole seconds or a duration. A negative number counts as 0, as it does in the kubelet.
Result<Duration> parse_grace_limit(std::string_view text);
// A pod's priority, which has 32 bits.
Result<std::int32_t> parse_priority(std::string_view text);
// "12.5%" gives 12.5. Never negative.
Result<float> parse_percentage(std::string_view text);
// HOST:PORT, [IPV6]:PORT or :PORT.
Result<Done> check_listen_address(std::string_view text);
Result<Done> check_node_name(std::string_view text);

// The trimmed items of a comma-separated list, without the empty ones. The list may be in brackets
// and its items in quotes, as in YAML.
std::vector<std::string_view> list_items(std::string_view text);
// "did you mean X?" for a likely slip, else `otherwise`.
std::string suggestion(std::string_view text, const std::vector<std::string>& choices,
                       std::string_view otherwise);

}  // namespace barostat::config
