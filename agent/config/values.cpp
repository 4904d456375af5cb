#include "agent/config/values.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "agent/base/text.h"
#include "agent/model/fields.h"

namespace barostat::config {
namespace {

constexpr std::string_view kDecimalCharacters = "0123456789.";

template <class Number>
std::optional<Number> parse_decimal(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<double> microseconds_in(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 8> kUnits{{{"ns", 1e-3},
                                                                       {"us", 1},
                                                                       {"\u00b5s", 1},
                                                                       {"\u03bcs", 1},
                                                                       {"ms", 1e3},
                                                                       {"s", 1e6},
                                                                       {"m", 60e6},
                                                                       {"h", 3600e6}}};
  for (const auto& [name, microseconds] : kUnits) {
    if (name == unit) return microseconds;
  }
  return std::nullopt;
}

bool is_listen_host(std::string_view host) {
  in6_addr address{};
  if (host.empty()) return true;
  if (host.starts_with('[') && host.ends_with(']')) {
    return inet_pton(AF_INET6, std::string(host.substr(1, host.size() - 2)).c_str(), &address) == 1;
  }
  if (host.find_first_not_of(kDecimalCharacters) == std::string_view::npos) {
    return inet_pton(AF_INET, std::string(host).c_str(), &address) == 1;
  }
  return is_dns_subdomain(lower_case(host));
}

}  // namespace

Result<bool> parse_boolean(std::string_view text) {
  if (const auto answer = yes_or_no(text)) return *answer;
  return Error{in_quotes(text) + " is not a boolean: write true or false"};
}

Result<Duration> parse_duration(std::string_view text) {
  const auto refuse = [&](std::string_view remedy) {
    return Error{fmt::format("{} is not a duration: {}", in_quotes(text), remedy)};
  };
  std::string_view rest = text;
  if (rest.starts_with('-')) return refuse("it cannot be negative; write 0s or more");
  if (rest.starts_with('+')) rest.remove_prefix(1);
  if (rest == "0") return Duration{};
  if (parse_integer(rest)) return refuse(fmt::format("add a unit, as in {0}s or {0}m", rest));
  double total = 0;
  do {
    const auto digits = rest.substr(0, rest.find_first_not_of(kDecimalCharacters));
    rest.remove_prefix(digits.size());
    const auto unit = rest.substr(0, rest.find_first_of(kDecimalCharacters));
    rest.remove_prefix(unit.size());
    const auto number = parse_decimal<double>(digits);
    const auto scale = microseconds_in(unit);
    if (!number || !scale) return refuse("write numbers with ms, s, m or h, such as 45s or 1m30s");
    total += *number * *scale;
  } while (!rest.empty());
  if (total * 1000 >= 0x1p63) return refuse("write at most 2562047h");
  return Duration(std::llround(total));
}

Result<Duration> parse_grace_limit(std::string_view text) {
  if (const auto seconds = parse_integer(text); seconds && *seconds <= INT32_MAX) {
    return Duration(std::chrono::seconds(std::max<std::int64_t>(*seconds, 0)));
  }
  if (auto duration = parse_duration(text); duration && *duration <= INT32_MAX * 1s)
    return duration;
  return Error{in_quotes(text) + " is not a grace period: write whole seconds, such as 30"};
}

Result<std::int32_t> parse_priority(std::string_view text) {
  if (const auto priority = parse_decimal<std::int32_t>(text)) return *priority;
  return Error{
      fmt::format("{} is not a priority: write a whole number from {} to {}, or nothing for none",
                  in_quotes(text), INT32_MIN, INT32_MAX)};
}

Result<float> parse_percentage(std::string_view text) {
  std::string_view digits = text.substr(0, text.find_last_not_of('%') + 1);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  const auto number = parse_decimal<float>(digits);
  if (!text.ends_with('%') || !number || *number < 0) {
    return Error{in_quotes(text) + " is not a percentage: write one such as 10% or 7.5%"};
  }
  return *number;
}

Result<Done> check_listen_address(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos || !is_listen_host(text.substr(0, colon))) {
    return Error{in_quotes(text) +
                 " is not HOST:PORT: write 127.0.0.1:9746, [::1]:9746, or :9746 for all addresses"};
  }
  const auto port = parse_integer(text.substr(colon + 1));
  if (!port || *port < 0 || *port > 65535) {
    return Error{in_quotes(text) + " has no valid port: write a number up to 65535, such as 9746"};
  }
  return Done{};
}

Result<Done> check_node_name(std::string_view text) {
  if (is_dns_subdomain(text)) return Done{};
  const std::string lower = lower_case(text);
  return Error{fmt::format("{} is not a node name: write {}", in_quotes(text),
                           is_dns_subdomain(lower) ? lower : "it as `kubectl get nodes` shows it")};
}

std::vector<std::string_view> list_items(std::string_view text) {
  // A glob such as [ab]-[0-9] closes its first bracket sooner.
  text = trim(text);
  if (text.starts_with('[') && text.ends_with(']') &&
      text.find(']') >= std::min(text.find('[', 1), text.size() - 1)) {
    text = text.substr(1, text.size() - 2);
  }
  std::vector<std::string_view> items;
  for (const auto piece : split(text, ',')) {
    std::string_view item = trim(piece);
    const bool is_quoted = item.size() > 1 && item.front() == item.back() &&
                           (item.front() == '"' || item.front() == '\'');
    if (is_quoted) item = item.substr(1, item.size() - 2);
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

std::string suggestion(std::string_view text, const std::vector<std::string>& choices,
                       std::string_view otherwise) {
  const auto match = closest_match(text, choices);
  return match ? fmt::format("did you mean {}?", *match) : std::string(otherwise);
}

}  // namespace barostat::config
