#include "agent/config/ini.h"

#include <fmt/core.h>

#include "agent/base/text.h"

namespace barostat::config {
namespace {

bool starts_comment(std::string_view text) {
  return text.starts_with('#') || text.starts_with(';');
}

// Text pasted from a web page has no-break spaces, which no editor shows.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  std::string plain;
  while (!text.empty()) {
    const bool no_break = text.starts_with(kNoBreakSpace);
    plain += no_break ? ' ' : text.front();
    text.remove_prefix(no_break ? kNoBreakSpace.size() : 1);
  }
  return plain;
}

// A comment needs space before it, so that a path may hold # or ;.
std::string_view without_comment(std::string_view text) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    const bool after_space = text[i - 1] == ' ' || text[i - 1] == '\t';
    if (after_space && starts_comment(text.substr(i))) return trim(text.substr(0, i));
  }
  return trim(text);
}

Result<std::string_view> ini_value(std::string_view raw) {
  const std::string_view text = trim(raw);
  if (!text.starts_with('"') && !text.starts_with('\'')) return without_comment(raw);
  const auto end = text.find(text[0], 1);
  if (end == std::string_view::npos) {
    return Error{fmt::format("{} has no closing quote: add one", in_quotes(text))};
  }
  const std::string_view rest = trim(text.substr(end + 1));
  if (!rest.empty() && !starts_comment(rest)) {
    return Error{fmt::format("{} follows the closing quote: put one pair around the whole value",
                             in_quotes(rest))};
  }
  return trim(text.substr(1, end - 1));
}

}  // namespace

Result<std::vector<Assignment>> parse_ini(std::string_view text, const std::string& file) {
  const std::string clean = with_plain_spaces(normalize_saved_text(text));
  std::vector<Assignment> assignments;
  int number = 0;
  const auto refuse = [&](const std::string& cause) {
    return Error{fmt::format("{}:{}: {}", printable(file), number, cause)};
  };
  for (const auto raw_line : split(clean, '\n')) {
    ++number;
    const std::string_view line = trim(raw_line);
    if (line.find('\0') != std::string_view::npos) {
      return refuse("this is not text: save the file as UTF-8");
    }
    if (line.empty() || starts_comment(line)) continue;
    const std::string_view bare = without_comment(line);
    if (lower_case(bare) == "[barostat]") continue;
    if (bare.starts_with('[')) {
      return refuse(in_quotes(bare) + " is a section, and this file has none: remove the line");
    }
    const auto equals = bare.find('=');
    if (equals == std::string_view::npos) {
      // Only the first word: this may be a kubeconfig that was named by mistake.
      return refuse(fmt::format("no = after {}: write KEY = VALUE, or # before a comment",
                                in_quotes(split_words(bare).front())));
    }
    const auto key = trim(line.substr(0, equals));
    const auto value = ini_value(line.substr(equals + 1));
    if (!value) return refuse(value.error().message);
    assignments.push_back({std::string(key), std::string(*value), file, number});
  }
  return assignments;
}

}  // namespace barostat::config
