#include "agent/config/discovery/command_line.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

namespace barostat::config {
namespace {

// Takes one escape, whose backslash is gone, off the front of `text`. An unknown one stays as it
// is.
char take_c_escape(std::string_view& text) {
  constexpr std::string_view kLetters = "abfnrtvs\\\"'";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v \\\"'";
  constexpr std::size_t kNumberLength = 3;  // x20 or 040
  if (const auto at = kLetters.find(text.front()); at != std::string_view::npos) {
    text.remove_prefix(1);
    return kMeanings[at];
  }
  if (text.size() < kNumberLength) return '\\';
  const bool hex = text.front() == 'x';
  const char* end = text.data() + kNumberLength;
  unsigned char code = 0;
  const auto parsed = std::from_chars(text.data() + (hex ? 1 : 0), end, code, hex ? 16 : 8);
  if (parsed.ptr != end || code == 0) return '\\';
  text.remove_prefix(kNumberLength);
  return static_cast<char>(code);
}

enum class Quoting { Shell, UnitSetting, UnitVariable };

std::vector<std::string> split_quoted(std::string_view text, Quoting quoting) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (c == '#' && !in_word && quoting == Quoting::Shell) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = c == '\\' && !text.empty();
    if (escapes && quoting == Quoting::UnitSetting) {
      words.back() += take_c_escape(text);
    } else if (escapes && (quote != '\'' || quoting != Quoting::Shell)) {
      words.back() += text.front();
      text.remove_prefix(1);
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

}  // namespace

std::vector<std::string> CommandLine::values(std::string_view flag) const {
  std::vector<std::string> found;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with(flag)) continue;
    if (words[i].size() == flag.size()) {
      if (i + 1 < words.size()) found.push_back(words[++i]);
    } else if (words[i][flag.size()] == '=') {
      found.push_back(words[i].substr(flag.size() + 1));
    }
  }
  return found;
}

std::string CommandLine::value(std::string_view flag, std::string otherwise) const {
  const auto found = values(flag);
  if (found.empty() || found.back().empty()) return otherwise;
  return found.back();
}

bool CommandLine::mentions(std::string_view text) const {
  return std::any_of(words.begin(), words.end(),
                     [&](const auto& word) { return word.find(text) != std::string::npos; });
}

std::vector<std::string> split_shell_words(std::string_view text) {
  return split_quoted(text, Quoting::Shell);
}

std::vector<std::string> split_unit_setting(std::string_view text) {
  return split_quoted(text, Quoting::UnitSetting);
}

std::vector<std::string> split_unit_variable(std::string_view text) {
  return split_quoted(text, Quoting::UnitVariable);
}

std::string expand_variables(std::string_view text, const Variables& variables) {
  std::string expanded;
  for (auto dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
    expanded += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    const bool braced = text.starts_with('{');
    if (braced) text.remove_prefix(1);
    const std::string name(text.begin(), std::find_if(text.begin(), text.end(), [](char c) {
                             return c != '_' && std::isalnum(static_cast<unsigned char>(c)) == 0;
                           }));
    text.remove_prefix(name.size());
    if (braced && text.starts_with('}')) text.remove_prefix(1);
    if (const auto found = variables.find(name); found != variables.end()) {
      expanded += found->second;
    }
  }
  return expanded.append(text);
}

}  // namespace barostat::config
