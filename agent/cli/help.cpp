#include "agent/cli/help.h"

#include <fmt/core.h>

#include "agent/base/text.h"
#include "agent/cli/options.h"

namespace barostat::cli {
namespace {

constexpr std::size_t kHelpWidth = 100;
constexpr std::size_t kHelpColumn = 34;

constexpr std::string_view kProgramExamples = R"(
Examples:
  barostat check                            Is this node under pressure now?
  barostat top                              Who is growing, and how much time is left?
  barostat doctor                           Is anything missing on this node?
  barostat setup --kubeconfig admin.conf    Let nodes taint themselves; once for the cluster
  barostat run --mode observe --eviction-hard 'memory.available<500Mi'

`barostat help COMMAND` shows a command's flags and examples.
Exit status: 0 fine, 1 pressure or a finding, 2 bad usage or input, 3 cluster or daemon unreachable.
)";

std::string flag_help(const Flag& flag) {
  std::string text;
  std::string line = flag.letter == 0 ? "  " : fmt::format("  -{}, ", flag.letter);
  line += fmt::format("--{} {}", flag.name, flag.value_name);
  const auto next_line = [&] {
    text += line + "\n";
    line.clear();
  };
  if (line.size() >= kHelpColumn) next_line();
  for (const auto word : split_words(flag.help)) {
    if (line.size() + 1 + word.size() > kHelpWidth) next_line();
    if (line.size() < kHelpColumn) line.resize(kHelpColumn, ' ');
    line += fmt::format(" {}", word);
  }
  return text + line + "\n";
}

std::string flag_section(std::string_view heading, const std::vector<Flag>& flags) {
  if (flags.empty()) return "";
  std::string text = fmt::format("\n{}:\n", heading);
  for (const Flag& flag : flags) text += flag_help(flag);
  return text;
}

}  // namespace

std::string program_help(const std::vector<Command>& commands) {
  std::string text =
      "barostat taints a Kubernetes node that runs short of memory, disk, PIDs or network, and\n"
      "evicts the pod that caused it.\n\n"
      "Usage: barostat COMMAND [FLAGS]\n"
      "       barostat --help | --version\n\n"
      "Commands:\n";
  for (const Command& command : commands) {
    text += fmt::format("  {:<11}{}\n", command.name, split(command.summary, '\n').front());
  }
  return text.append(kProgramExamples);
}

std::string command_help(const Command& command) {
  std::string text = fmt::format(
      "{}\n\nUsage: barostat {}{} [FLAGS]\n\nExamples:\n", command.summary, command.name,
      command.argument_name.empty() ? "" : " [" + command.argument_name + "]");
  for (const auto line : split(command.examples, '\n')) {
    if (trim(line).empty()) continue;
    text += fmt::format("{}{}\n", line.starts_with("  ") ? "" : "  ", line);
  }
  return text + flag_section("Flags", command_flags(command)) +
         flag_section("Settings (each but --config is also a key of the config file)",
                      setting_flags(command));
}

}  // namespace barostat::cli
