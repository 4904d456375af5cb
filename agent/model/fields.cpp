#include "agent/model/fields.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/base/text.h"

namespace barostat {
namespace {

constexpr std::size_t kLongestName = 63;
constexpr std::size_t kLongestSubdomain = 253;
constexpr std::string_view kNameRule =
    "use letters, digits, '-', '_' and '.', with a letter or digit at each end";

bool is_lower_alnum(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_any_alnum(char c) { return is_lower_alnum(c) || (c >= 'A' && c <= 'Z'); }

bool is_word_of(std::string_view text, bool (*is_plain)(char), std::string_view inner) {
  return !text.empty() && is_plain(text.front()) && is_plain(text.back()) &&
         std::all_of(text.begin(), text.end(),
                     [&](char c) { return is_plain(c) || inner.find(c) != inner.npos; });
}

bool is_label_name(std::string_view text) { return is_word_of(text, is_any_alnum, "-_."); }

std::string too_long(const std::string& subject, std::size_t size, std::size_t limit) {
  return fmt::format("{} is too long: {} characters; use at most {}", subject, size, limit);
}

}  // namespace

bool is_dns_subdomain(std::string_view text) {
  const auto labels = split(text, '.');
  return text.size() <= kLongestSubdomain &&
         std::all_of(labels.begin(), labels.end(),
                     [](std::string_view label) { return is_word_of(label, is_lower_alnum, "-"); });
}

std::optional<std::string> fault_in_key(std::string_view key) {
  if (key.empty()) return "the key is empty; give one, such as example.com/gpu";
  std::string subject = "key " + in_quotes(key);
  std::string_view name = key;
  if (const auto slash = key.find('/'); slash != key.npos) {
    const std::string_view prefix = key.substr(0, slash);
    if (prefix.size() > kLongestSubdomain) {
      return too_long("the prefix of " + subject, prefix.size(), kLongestSubdomain);
    }
    if (!is_dns_subdomain(prefix)) {
      return subject + " has a bad prefix; use a lower-case DNS name, such as example.com";
    }
    name = key.substr(slash + 1);
    subject = "the name in " + subject;
  }
  if (name.size() > kLongestName) return too_long(subject, name.size(), kLongestName);
  if (!is_label_name(name)) return fmt::format("{} is not valid; {}", subject, kNameRule);
  return std::nullopt;
}

std::optional<std::string> fault_in_value(std::string_view value) {
  if (value.size() > kLongestName) {
    return too_long("value " + in_quotes(value), value.size(), kLongestName);
  }
  if (value.empty() || is_label_name(value)) return std::nullopt;
  return fmt::format("value {} is not valid; {}", in_quotes(value), kNameRule);
}

std::optional<std::string> fault_in_choice(std::string_view field, std::string_view text,
                                           const std::vector<std::string>& choices) {
  if (std::find(choices.begin(), choices.end(), text) != choices.end()) return std::nullopt;
  const std::string all = join(choices, ", ");
  if (text.empty()) return fmt::format("the {} is missing; use one of {}", field, all);
  if (const auto meant = closest_match(text, choices)) {
    return fmt::format("unknown {} {}; did you mean {}?", field, in_quotes(text), *meant);
  }
  return fmt::format("unknown {} {}; use one of {}", field, in_quotes(text), all);
}

std::string FieldReader::text_of(const Json& value, std::string_view key) {
  if (value.is_array() || value.is_object()) {
    refuse(value, fmt::format("{} must be a string, not a list or a mapping", printable(key)));
  } else if (!value.is_null() && !value.is_string()) {
    refuse(value, fmt::format("{} must be a string; put it in quotes: {}", printable(key),
                              in_quotes(value.text())));
  }
  return value.text();
}

std::string FieldReader::text(const Json& parent, std::string_view key) {
  return text_of(parent[key], key);
}

std::vector<std::string> FieldReader::texts(const Json& parent, std::string_view key) {
  std::vector<std::string> all;
  for (const Json& item : list(parent, key)) {
    all.push_back(text_of(item, fmt::format("each of {}", key)));
  }
  return all;
}

bool FieldReader::flag(const Json& parent, std::string_view key) {
  const Json& value = parent[key];
  if (!value.is_null() && value.kind() != Json::Kind::Boolean) {
    refuse(value, fmt::format("{} must be true or false, without quotes; it is {}", key,
                              in_quotes(value.text())));
  }
  return value.boolean().value_or(false);
}

std::optional<std::int64_t> FieldReader::integer(const Json& parent, std::string_view key) {
  const Json& value = parent[key];
  if (!value.is_null() && (value.kind() != Json::Kind::Number || !value.integer())) {
    refuse(value, fmt::format("{} must be a whole number, without quotes or a unit; it is {}", key,
                              in_quotes(value.text())));
  }
  return value.integer();
}

const Json& FieldReader::mapping(const Json& parent, std::string_view key) {
  const Json& value = parent[key];
  if (!value.is_null() && !value.is_object()) {
    refuse(value, fmt::format("{} must be a mapping; write its fields as \"name: value\"", key));
  }
  return value;
}

const std::vector<Json>& FieldReader::list(const Json& parent, std::string_view key) {
  const Json& value = parent[key];
  if (!value.is_null() && !value.is_array()) {
    refuse(value, fmt::format("{} must be a list; start each entry with \"- \"", key));
  }
  return value.items();
}

const std::vector<Json>& FieldReader::mappings(const Json& parent, std::string_view key) {
  const std::vector<Json>& items = list(parent, key);
  for (const Json& item : items) {
    if (item.is_object() || item.is_null()) continue;
    refuse(item,
           fmt::format("each of {} must be a mapping; write its fields as \"name: value\"", key));
  }
  return items;
}

std::size_t FieldReader::choice(const Json& parent, std::string_view key,
                                const std::vector<std::string>& choices) {
  const std::string given = text(parent, key);
  check(parent, key, fault_in_choice(key, given, choices));
  const auto found = std::find(choices.begin(), choices.end(), given);
  return found == choices.end() ? 0 : found - choices.begin();
}

void FieldReader::check_spelling(const Json& json, const std::vector<std::string>& fields) {
  if (source_.empty()) return;  // it came from the API server
  for (const Json::Member& member : json.members()) {
    const bool known = std::find(fields.begin(), fields.end(), member.key) != fields.end();
    if (!known && closest_match(member.key, fields)) {
      check(json, member.key, fault_in_choice("field", member.key, fields));
    }
  }
}

void FieldReader::refuse(const Json& at, const std::string& message) {
  if (error_) return;
  std::string place = printable(source_);
  if (!place.empty()) place += at.line() > 0 ? fmt::format(":{}: ", at.line()) : ": ";
  error_ = Error{place + message};
}

void FieldReader::check(const Json& parent, std::string_view key,
                        const std::optional<std::string>& fault) {
  if (fault) refuse(parent[key].is_null() ? parent : parent[key], *fault);
}

}  // namespace barostat
