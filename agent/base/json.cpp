#include "agent/base/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "agent/base/text.h"

namespace barostat {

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
  return parse_integer(std::string_view(text_).substr(text_.starts_with('+') ? 1 : 0));
}

std::optional<double> Json::number() const {
  if (kind_ != Kind::Number) return std::nullopt;
  double value = 0;
  const char* first = text_.data() + (text_.starts_with('+') ? 1 : 0);
  if (std::from_chars(first, text_.data() + text_.size(), value).ec != std::errc()) return {};
  return value;
}

std::optional<bool> Json::boolean() const {
  if (kind_ != Kind::Boolean) return std::nullopt;
  return lower_case(text_) == "true";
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
