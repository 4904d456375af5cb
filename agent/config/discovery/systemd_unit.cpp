#include "agent/config/discovery/systemd_unit.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/config/discovery/processes.h"

namespace barostat::config {
namespace {

// A file in a later folder hides one of the same name.
constexpr std::array kUnitFolders{"/lib/systemd/system", "/usr/lib/systemd/system",
                                  "/usr/local/lib/systemd/system", "/run/systemd/system",
                                  "/etc/systemd/system"};

// The unit, then its drop-ins by name.
std::vector<std::string> unit_files(const HostFiles& files, const std::string& name) {
  std::map<std::string, std::string> by_name;
  for (const char* folder : kUnitFolders) {
    const std::string path = join_path(folder, name + ".service");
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

// The KEY=VALUE lines of a unit, with continued lines joined.
std::vector<std::pair<std::string, std::string>> unit_settings(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> settings;
  std::string whole;
  const auto finish_line = [&] {
    if (const auto equals = whole.find('='); equals != std::string::npos) {
      settings.emplace_back(trim(whole.substr(0, equals)), trim(whole.substr(equals + 1)));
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
  return settings;
}

std::optional<std::string> specifier_value(HostFiles& files, const std::string& unit, char letter) {
  const auto line_of = [&](const std::string& path) {
    return std::string(trim(files.read_text(path).value_or("")));
  };
  const auto host_name = [&] {
    return line_of(files.first_existing({"/proc/sys/kernel/hostname", "/etc/hostname"}));
  };
  switch (letter) {
    case '%': return "%";
    case 'N':
    case 'p': return unit;
    case 'n': return unit + ".service";
    case 'H': return host_name();
    case 'l': return std::string(split(host_name(), '.').front());
    case 'm': return line_of("/etc/machine-id");
    case 'E': return "/etc";
    case 'S': return "/var/lib";
    case 't': return "/run";
    default: return std::nullopt;
  }
}

std::string fill_specifiers(HostFiles& files, const std::string& unit, std::string_view text) {
  std::string filled;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto value = text[i] == '%' && i + 1 < text.size()
                           ? specifier_value(files, unit, text[i + 1])
                           : std::nullopt;
    filled += value.value_or(std::string(1, text[i]));
    if (value) ++i;
  }
  return filled;
}

// $NAME as a word of its own is split into words. ${NAME} is replaced in place, and never split.
std::vector<std::string> expand_unit_word(std::string_view word, const Variables& variables) {
  const auto value_of = [&](std::string_view name) {
    const auto found = variables.find(std::string(name));
    return found == variables.end() ? "" : found->second;
  };
  if (word.starts_with('$') && !word.starts_with("${") && !word.starts_with("$$")) {
    return split_unit_variable(value_of(word.substr(1)));
  }
  std::string expanded;
  while (!word.empty()) {
    const std::size_t close = word.starts_with("${") ? word.find('}') : std::string_view::npos;
    if (close != std::string_view::npos) {
      expanded += value_of(word.substr(2, close - 2));
      word.remove_prefix(close + 1);
    } else {
      expanded += word.front();
      word.remove_prefix(word.starts_with("$$") ? 2 : 1);
    }
  }
  return {expanded};
}

// Takes a value and the end of its line off the front of an environment file's `text`. A quote is
// special only before the first plain character, and may span lines.
std::string take_environment_value(std::string_view& text) {
  std::string value;
  std::size_t length_without_blanks = 0;
  bool plain = false;
  char quote = 0;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    if (quote == 0 && c == '\n') break;
    if (quote == 0 && (c == ' ' || c == '\t')) {
      if (plain) value += c;
      continue;
    }
    if (quote == 0 ? !plain && (c == '"' || c == '\'') : c == quote) {
      quote = quote == 0 ? c : '\0';
      continue;
    }
    plain = quote == 0;
    const bool escapes = c == '\\' && !text.empty() &&
                         (plain || (quote == '"' && text.find_first_of("\"\\`$\n") == 0));
    if (!escapes || text.front() != '\n') value += escapes ? text.front() : c;
    if (escapes) text.remove_prefix(1);
    length_without_blanks = value.size();
  }
  value.resize(length_without_blanks);
  return value;
}

}  // namespace

void read_environment_file(HostFiles& files, std::string_view path, Variables& variables) {
  const std::string whole = files.read_text(path).value_or("");
  std::string_view text = whole;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    const std::size_t equals = line.find('=');
    const std::string name(trim(line.substr(0, equals)));
    if (equals == std::string_view::npos || name.starts_with('#') || name.starts_with(';')) {
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      continue;
    }
    text.remove_prefix(equals + 1);
    variables[name] = take_environment_value(text);
  }
}

Unit read_unit(HostFiles& files, const std::string& name) {
  const auto words_of = [&](std::string_view value) {
    auto words = split_unit_setting(value);
    for (auto& word : words) word = fill_specifiers(files, name, word);
    return words;
  };
  Unit unit;
  std::vector<std::string> environment_files;
  std::string start;
  for (const auto& path : unit_files(files, name)) {
    for (const auto& [key, value] : unit_settings(files.read_text(path).value_or(""))) {
      if (key == "ExecStart") {
        start = value;
        unit.command.source = files.locate(path);
      } else if (key == "EnvironmentFile" && value.empty()) {
        environment_files.clear();
      } else if (key == "EnvironmentFile") {
        environment_files.push_back(
            fill_specifiers(files, name, value.substr(value.starts_with('-') ? 1 : 0)));
      } else if (key == "Environment") {
        if (value.empty()) unit.environment.clear();
        for (const auto& word : words_of(value)) {
          const std::size_t equals = word.find('=');
          if (equals == std::string::npos) continue;
          unit.environment[word.substr(0, equals)] = word.substr(equals + 1);
        }
      }
    }
  }
  for (const auto& pattern : environment_files) {
    const bool wild = pattern.find_first_of("*?[") != std::string::npos;
    for (const auto& path : wild ? files.matching(pattern) : std::vector{pattern}) {
      read_environment_file(files, path, unit.environment);
    }
  }
  for (const auto& word : words_of(start)) {
    for (auto& expanded : expand_unit_word(word, unit.environment)) {
      unit.command.words.push_back(std::move(expanded));
    }
  }
  return unit;
}

Unit read_node_unit(HostFiles& files, const std::string& program, const std::string& running_role) {
  std::set<std::string> names;
  for (const char* folder : kUnitFolders) {
    for (const auto& path : files.matching(join_path(folder, program + "*.service"))) {
      names.insert(path.substr(0, path.rfind('.')).substr(path.rfind('/') + 1));
    }
  }
  std::string best;
  std::optional<std::pair<bool, bool>> best_rank;
  for (const auto& name : names) {
    HostFiles trial = files;  // a fault in a unit that loses is no fault of the node's
    trial.take_faults();
    const std::string role = node_role(read_unit(trial, name).command);
    const bool unreadable = !trial.take_faults().empty();  // it may be the one
    const std::pair rank{
        !role.empty() && role == running_role,
        files.exists("/etc/systemd/system/multi-user.target.wants/" + name + ".service")};
    if ((role.empty() && !unreadable) || rank <= best_rank) continue;
    best = name;
    best_rank = rank;
  }
  return best.empty() ? Unit() : read_unit(files, best);
}

}  // namespace barostat::config
