#include "agent/cli/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "agent/base/text.h"
#include "agent/cli/setting_scopes.h"
#include "agent/config/keys.h"
#include "agent/config/load.h"
#include "agent/config/values.h"

namespace barostat::cli {
namespace {

namespace po = boost::program_options;

const Flag* flag_named(const std::vector<Flag>& flags, std::string_view name) {
  const auto found =
      std::find_if(flags.begin(), flags.end(), [&](const Flag& flag) { return flag.name == name; });
  return found == flags.end() ? nullptr : &*found;
}

void add_unless_named(std::vector<Flag>& flags, const Command& command, Flag flag) {
  if (flag_named(command.flags, flag.name) == nullptr) flags.push_back(std::move(flag));
}

void add_settings(std::vector<Flag>& flags, const Command& command, bool affecting) {
  for (const config::Key& key : config::all_keys()) {
    if (setting_affects(key.name, command.name) != affecting) continue;
    add_unless_named(
        flags, command,
        {std::string(key.name), 0, std::string(key.value_name), std::string(key.help), true});
  }
}

po::options_description describe_flags(const std::vector<Flag>& flags) {
  po::options_description description;
  for (const Flag& flag : flags) {
    const std::string names = flag.letter == 0 ? flag.name : flag.name + "," + flag.letter;
    if (flag.value_name.empty()) {
      description.add_options()(names.c_str(), "");
    } else if (flag.value_name == "BOOL") {
      description.add_options()(names.c_str(), po::value<std::string>()->implicit_value("true"));
    } else {
      description.add_options()(names.c_str(), po::value<std::string>());
    }
  }
  return description;
}

// Boost refuses `--flag=`, which is how a script empties a list.
std::vector<po::option> parse_empty_value(std::vector<std::string>& arguments) {
  const std::string word = arguments.front();
  if (!word.starts_with("--") || word.size() < 4 || word.find('=') != word.size() - 1) return {};
  arguments.erase(arguments.begin());
  po::option option(word.substr(2, word.size() - 3), {""});
  option.original_tokens = {word};
  return {option};
}

[[noreturn]] void refuse_unknown_flag(const std::string& word, const std::vector<Flag>& flags,
                                      const std::string& see_help) {
  const std::string name = word.substr(0, word.find('='));
  std::vector<std::string> names;
  names.reserve(flags.size());
  for (const Flag& flag : flags) names.push_back("--" + flag.name);
  throw InputError(fmt::format("unknown flag {}: {}", in_quotes(name),
                               config::suggestion(name, names, see_help)));
}

std::vector<po::option> split_options(const std::vector<Flag>& flags,
                                      const std::vector<std::string>& arguments,
                                      const std::string& see_help) {
  const auto description = describe_flags(flags);
  try {
    return po::command_line_parser(arguments)
        .options(description)
        .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing)
        .extra_style_parser(parse_empty_value)
        .allow_unregistered()
        .run()
        .options;
  } catch (const po::error& error) {
    throw InputError(fmt::format("{}: {}", printable(error.what()), see_help));
  }
}

}  // namespace

std::vector<Flag> command_flags(const Command& command) {
  std::vector<Flag> flags = command.flags;
  add_unless_named(flags, command,
                   {"output", 'o', "table|json", "The form of the report. Default: table", true});
  add_unless_named(flags, command, {"help", 'h', "", "Show this help", true});
  add_unless_named(flags, command, {"version", 0, "", "Show the version", true});
  return flags;
}

std::vector<Flag> setting_flags(const Command& command) {
  std::vector<Flag> flags;
  if (!command.takes_settings) return flags;
  add_unless_named(flags, command,
                   {"config", 0, "FILE",
                    "Read this file, then conf.d/*.conf beside it. Default: "
                    "/etc/barostat/barostat.conf"});
  add_settings(flags, command, /*affecting=*/true);
  return flags;
}

std::vector<Flag> idle_setting_flags(const Command& command) {
  std::vector<Flag> flags;
  if (command.takes_settings) add_settings(flags, command, /*affecting=*/false);
  return flags;
}

Invocation parse_options(const Command& command, const std::vector<std::string>& arguments) {
  std::vector<Flag> flags = command_flags(command);
  for (Flag& flag : setting_flags(command)) flags.push_back(std::move(flag));
  for (Flag& flag : idle_setting_flags(command)) flags.push_back(std::move(flag));
  const std::string see_help = fmt::format("see `barostat {} --help`", command.name);

  config::FlagValues values;
  for (const po::option& option : split_options(flags, arguments, see_help)) {
    const std::string word = option.original_tokens.empty() ? "" : option.original_tokens.front();
    if (option.position_key == 0 && !command.argument_name.empty()) {
      values[kArgumentKey] = {word};
      continue;
    }
    if (option.position_key >= 0) {
      throw InputError(fmt::format("unexpected argument {}: {}", in_quotes(word), see_help));
    }
    const Flag* flag = flag_named(flags, option.string_key);
    if (flag == nullptr) refuse_unknown_flag(word, flags, see_help);
    const std::string value = option.value.empty() ? "true" : option.value.front();
    if (value.starts_with("--") && word.find('=') == std::string::npos) {
      throw InputError(
          fmt::format("--{0} needs a value: write --{0} {1}", flag->name, flag->value_name));
    }
    if (!flag->repeatable && values.contains(flag->name)) {
      throw InputError(fmt::format("--{} is given twice: give it once", flag->name));
    }
    if (flag->name == "output" && flag_named(command.flags, "output") == nullptr &&
        value != "json" && value != "table") {
      throw InputError(
          fmt::format("--output (-o): unknown form {}: write table or json", in_quotes(value)));
    }
    values[flag->name].push_back(value);
  }
  return Invocation(std::move(values));
}

}  // namespace barostat::cli
