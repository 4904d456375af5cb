#include "agent/base/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace barostat {
namespace {

// Kubernetes reads YAML 1.1, in which 1_000, 0x1f, 0b11 and the octal 017 are numbers too.
std::string without_number_marks(std::string text) {
  if (text.find_first_of("0123456789+-.") != 0 || text.starts_with("+-")) return "";
  std::erase(text, '_');
  return text.starts_with('+') ? text.substr(1) : text;
}

std::optional<std::int64_t> integer_in_any_base(std::string text) {
  const std::size_t zero = text.starts_with('-') ? 1 : 0;
  int base = 10;
  if (text.size() > zero + 1 && text[zero] == '0') {
    const char mark = text[zero + 1];
    base = mark == 'x' || mark == 'X' ? 16 : mark == 'b' || mark == 'B' ? 2 : 8;
    if (text.size() > zero + 2 && (base != 8 || mark == 'o' || mark == 'O')) text[zero + 1] = '0';
  }
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value, base);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

}  // namespace

Json::Json() = default;
Json::Json(std::string text) : kind_(Kind::String), text_(std::move(text)) {}
Json::Json(std::string_view text) : Json(std::string(text)) {}
Json::Json(const char* text) : Json(std::string(text)) {}
Json::Json(double number)
    : Json(std::isfinite(number) ? scalar(Kind::Number, fmt::format("{}", number)) : Json()) {}
Json::Json(const Json&) = default;
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(const Json&) = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json Json::scalar(Kind kind, std::string text) {
  Json value(std::move(text));
  value.kind_ = kind;
  return value;
}

Json Json::array(std::initializer_list<Json> items) {
  Json value;
  value.kind_ = Kind::Array;
  value.items_ = items;
  return value;
}

Json Json::object() {
  Json value;
  value.kind_ = Kind::Object;
  return value;
}

Json Json::object(std::initializer_list<Member> members) {
  Json value = object();
  value.members_ = members;
  return value;
}

std::optional<std::int64_t> Json::integer() const {
  if (kind_ != Kind::Number) return std::nullopt;
  if (const auto exact = integer_in_any_base(without_number_marks(text_))) return exact;
  // Helm prints a million as 1e+06, and kubectl sends that as a whole number.
  const auto value = number();
  if (!value || std::trunc(*value) != *value || std::abs(*value) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::optional<double> Json::number() const {
  if (kind_ != Kind::Number) return std::nullopt;
  const std::string digits = without_number_marks(text_);
  if (const auto whole = integer_in_any_base(digits)) return static_cast<double>(*whole);
  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<bool> Json::boolean() const {
  if (kind_ != Kind::Boolean) return std::nullopt;
  for (const std::string_view word :
       {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON", "y", "Y"}) {
    if (text_ == word) return true;
  }
  for (const std::string_view word :
       {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF", "n", "N"}) {
    if (text_ == word) return false;
  }
  return std::nullopt;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json missing;
  for (auto member = members_.rbegin(); member != members_.rend(); ++member) {
    if (member->key == key) return member->value;
  }
  return missing;
}

bool Json::has(std::string_view key) const {
  return std::any_of(members_.begin(), members_.end(),
                     [&](const Member& member) { return member.key == key; });
}

Json& Json::at(std::string_view key) {
  if (!has(key)) append(std::string(key), Json());
  return const_cast<Json&>((*this)[key]);
}

void Json::append(std::string key, Json value) {
  if (!is_object()) *this = object();
  members_.push_back({std::move(key), std::move(value)});
}

void Json::erase(std::string_view key) {
  std::erase_if(members_, [&](const Member& member) { return member.key == key; });
}

void Json::push_back(Json item) {
  if (!is_array()) *this = array();
  items_.push_back(std::move(item));
}

bool Json::operator==(const Json& other) const {
  return kind_ == other.kind_ && text_ == other.text_ && items_ == other.items_ &&
         members_.size() == other.members_.size() &&
         std::all_of(members_.begin(), members_.end(), [&](const Member& member) {
           return other.has(member.key) && other[member.key] == (*this)[member.key];
         });
}

}  // namespace barostat
