#include "agent/config/discovery/toml.h"

#include <fmt/core.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"

#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 100
#include <toml++/toml.h>

namespace barostat::config {
namespace {

static_assert(TOML_MAX_NESTED_VALUES == kMaxNesting);

// The library bounds brackets but not dotted keys, and recurses once for each dot.
bool has_too_many_dots(std::string_view line) {
  char quote = 0;
  int dots = 0;
  for (const char c : line) {
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '#') {
      break;
    } else if (c == '.') {
      ++dots;
    }
  }
  return dots > kMaxNesting;
}

Json json_of_toml(const toml::node& node) {
  if (const auto* table = node.as_table()) {
    Json object = Json::object();
    for (const auto& [key, value] : *table) {
      object.append(std::string(key.str()), json_of_toml(value));
    }
    return object;
  }
  if (const auto* array = node.as_array()) {
    Json items = Json::array();
    for (const auto& item : *array) items.push_back(json_of_toml(item));
    return items;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  return {};
}

}  // namespace

Result<Json> parse_toml(std::string_view text, std::string_view source) {
  int number = 0;
  for (const auto line : split(text, '\n')) {
    ++number;
    if (has_too_many_dots(line)) {
      return Error{
          fmt::format("{}:{}: nested more than {} deep", printable(source), number, kMaxNesting)};
    }
  }
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    return Error{fmt::format("{}:{}: not valid TOML", printable(source),
                             parsed.error().source().begin.line)};
  }
  return json_of_toml(parsed.table());
}

}  // namespace barostat::config
