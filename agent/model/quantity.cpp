#include "agent/model/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "agent/base/text.h"

namespace barostat {
namespace {

constexpr std::string_view kMultiplePrefixes = "KMGTPE";

struct QuantityScale {
  std::int64_t powers_of_ten = 0;
  std::size_t powers_of_1024 = 0;
};

std::string_view take_leading_digits(std::string_view& text) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// True for a minus.
bool take_leading_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::optional<QuantityScale> scale_of_suffix(std::string_view suffix) {
  if (suffix.empty()) return QuantityScale{};
  if (suffix.size() == 1) {
    const auto place = std::string_view("num kMGTPE").find(suffix[0]);
    if (place == std::string_view::npos || suffix == " ") return std::nullopt;
    return QuantityScale{.powers_of_ten = 3 * static_cast<std::int64_t>(place) - 9};
  }
  if (const auto place = kMultiplePrefixes.find(suffix[0]);
      place != std::string_view::npos && suffix.substr(1) == "i") {
    return QuantityScale{.powers_of_1024 = place + 1};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  suffix.remove_prefix(1);
  const bool negative = take_leading_sign(suffix);
  const auto exponent = parse_integer(take_leading_digits(suffix));
  if (!exponent || !suffix.empty()) return std::nullopt;
  const std::int64_t bounded = std::min<std::int64_t>(*exponent, INT32_MAX);
  return QuantityScale{.powers_of_ten = negative ? -bounded : bounded};
}

void multiply_digits_by_1024(std::string& digits) {
  int carry = 0;
  for (std::size_t place = digits.size(); place-- > 0;) {
    carry += (digits[place] - '0') * 1024;
    digits[place] = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

// digits * 10^exponent, rounded up. On text, so that no length of input loses precision.
std::int64_t scaled_digits(std::string_view digits, std::int64_t exponent) {
  const auto first = digits.find_first_not_of('0');
  if (first == std::string_view::npos) return 0;
  digits.remove_prefix(first);
  const std::int64_t whole_length = std::ssize(digits) + exponent;
  if (whole_length > 19) return INT64_MAX;
  if (whole_length <= 0) return 1;
  std::string whole(digits.substr(0, whole_length));
  whole.resize(whole_length, '0');
  const Amount rounded_down(parse_integer(whole).value_or(INT64_MAX));
  const bool has_fraction = digits.find_first_not_of('0', whole_length) != std::string_view::npos;
  return (rounded_down + Amount(has_fraction ? 1 : 0)).count();
}

std::string quantity_remedy(std::string_view number, std::string_view suffix) {
  const std::string unit = lower_case(trim(suffix));
  const bool plain_number = number.size() < 20 && parse_integer(number.substr(0, 1)).has_value();
  if (plain_number && (unit.empty() || unit == "b")) return fmt::format("write {}", number);
  const auto place = unit.empty() ? std::string::npos : lower_case(kMultiplePrefixes).find(unit[0]);
  if (plain_number && place != std::string::npos) {
    const char prefix = kMultiplePrefixes[place];
    const std::string rest = unit.substr(1);
    if (rest == "i" || rest == "ib") return fmt::format("write {}{}i", number, prefix);
    if (rest.empty() || rest == "b") {
      return fmt::format("write {0}{1} or {0}{2}i", number, prefix == 'K' ? 'k' : prefix, prefix);
    }
  }
  return "write a number with no suffix or one of k M G T P E Ki Mi Gi Ti Pi Ei, such as 1.5Gi";
}

}  // namespace

Result<Quantity> parse_quantity(std::string_view text) {
  std::string_view suffix = text;
  const bool negative = take_leading_sign(suffix);
  std::string digits(take_leading_digits(suffix));
  std::string_view fraction;
  if (suffix.starts_with('.')) {
    suffix.remove_prefix(1);
    fraction = take_leading_digits(suffix);
  }
  const auto scale = scale_of_suffix(suffix);
  if (text.empty() || !scale) {
    const auto number = text.substr(0, text.size() - suffix.size());
    return Error{
        fmt::format("{} is not a quantity: {}", in_quotes(text), quantity_remedy(number, suffix))};
  }
  digits += fraction;
  for (std::size_t i = 0; i < scale->powers_of_1024; ++i) multiply_digits_by_1024(digits);
  const std::int64_t exponent = scale->powers_of_ten - std::ssize(fraction);
  const int sign = negative ? -1 : 1;
  return Quantity{.units = sign * scaled_digits(digits, exponent),
                  .thousandths = sign * scaled_digits(digits, exponent + 3)};
}

}  // namespace barostat
