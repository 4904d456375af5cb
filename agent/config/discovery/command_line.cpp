#include "agent/config/discovery/command_line.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace barostat::config {
namespace {

struct KeyedLine {
  std::string key;
  std::string value;
};

// The KEY=VALUE lines of a unit or an environment file, with continued lines joined.
std::vector<KeyedLine> keyed_lines(std::string_view text) {
  std::vector<KeyedLine> lines;
  std::string whole;
  const auto finish_line = [&] {
    if (const auto equals = whole.find('='); equals != std::string::npos) {
      lines.push_back({std::string(trim(whole.substr(0, equals))),
                       std::string(trim(whole.substr(equals + 1)))});
    }
    whole.clear();
  };
  for (const auto raw_line : split(text, '\n')) {
    const std::string_view line = trim(raw_line);
    if (line.starts_with('#') || line.starts_with(';')) continue;
    whole += line;
    if (whole.ends_with('\\')) {
      whole.back() = ' ';
    } else {
      finish_line();
    }
  }
  finish_line();
  return lines;
}

// The unit, then its drop-ins by name. A file in /etc hides a packaged one of the same name.
std::vector<std::string> unit_files(const HostFiles& files, const std::string& unit) {
  std::map<std::string, std::string> by_name;
  for (const char* folder : {"/lib/systemd/system", "/usr/lib/systemd/system",
                             "/usr/local/lib/systemd/system", "/etc/systemd/system"}) {
    const std::string path = join_path(folder, unit);
    if (files.exists(path)) by_name[""] = path;
    for (const auto& drop_in : files.matching(path + ".d/*.conf")) {
      by_name[drop_in.substr(drop_in.rfind('/'))] = drop_in;
    }
  }
  std::vector<std::string> paths;
  paths.reserve(by_name.size());
  for (const auto& entry : by_name) paths.push_back(entry.second);
  return paths;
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
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (c == '#' && !in_word) {
      i = std::min(text.find('\n', i), text.size());
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && quote != '\'' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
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

void read_environment_file(HostFiles& files, std::string_view path, Variables& variables) {
  for (const auto& [name, value] : keyed_lines(files.read_text(path).value_or(""))) {
    const bool quoted = value.starts_with('"') || value.starts_with('\'');
    variables[name] = quoted ? join(split_shell_words(value), " ") : value;
  }
}

CommandLine read_unit_command(HostFiles& files, const std::string& unit) {
  Variables variables;
  std::vector<std::string> environment_files;
  std::string command;
  std::string source;
  for (const auto& path : unit_files(files, unit)) {
    for (const auto& [key, value] : keyed_lines(files.read_text(path).value_or(""))) {
      if (key == "ExecStart") {
        command = value;
        source = files.locate(path);
      } else if (key == "EnvironmentFile" && !value.empty()) {
        environment_files.push_back(value.substr(value.starts_with('-') ? 1 : 0));
      } else if (key == "Environment") {
        for (const auto& line : keyed_lines(join(split_shell_words(value), "\n"))) {
          variables[line.key] = line.value;
        }
      }
    }
  }
  for (const auto& path : environment_files) read_environment_file(files, path, variables);
  auto words = split_shell_words(expand_variables(command, variables));
  for (auto& word : words) {
    for (auto at = word.find("%%"); at != std::string::npos; at = word.find("%%", at + 1)) {
      word.erase(at, 1);
    }
  }
  return {std::move(words), source};
}

}  // namespace barostat::config
