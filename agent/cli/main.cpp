#include <fmt/core.h>
#include <sysexits.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/cli/help.h"
#include "agent/cli/options.h"
#include "agent/config/values.h"

namespace barostat::cli {
namespace {

std::vector<Command> all_commands() {
  return {run_command(),       check_command(),  status_command(), top_command(),
          incidents_command(), replay_command(), nodes_command(),  rank_command(),
          explain_command(),   setup_command(),  doctor_command(), clear_command()};
}

const Command& command_named(const std::vector<Command>& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw InputError(fmt::format("unknown {} {}: {}", name.starts_with('-') ? "flag" : "command",
                               in_quotes(name),
                               config::suggestion(name, names, "see `barostat --help`")));
}

// Flags may come before the command, as they may with kubectl.
void move_command_first(const std::vector<Command>& commands, std::vector<std::string>& arguments) {
  if (!arguments.front().starts_with('-')) return;
  const auto name = std::find_first_of(
      arguments.begin(), arguments.end(), commands.begin(), commands.end(),
      [](const std::string& word, const Command& command) { return word == command.name; });
  if (name != arguments.end()) std::rotate(arguments.begin(), name, name + 1);
}

ExitCode show_text(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  return ExitCode::Fine;
}

ExitCode dispatch(std::vector<std::string> arguments) {
  const std::vector<Command> commands = all_commands();
  if (arguments.empty()) {
    std::fputs(program_help(commands).c_str(), stderr);
    return ExitCode::BadInput;
  }
  move_command_first(commands, arguments);
  const std::string name = arguments.front();
  arguments.erase(arguments.begin());

  const std::string version_line = fmt::format("barostat {}\n", version());
  if (name == "--version" || name == "version") return show_text(version_line);
  if (name == "--help" || name == "-h" || name == "help") {
    return show_text(arguments.empty() ? program_help(commands)
                                       : command_help(command_named(commands, arguments.front())));
  }
  const Command& command = command_named(commands, name);
  const Invocation invocation = parse_options(command, arguments);
  if (invocation.has("help")) return show_text(command_help(command));
  if (invocation.has("version")) return show_text(version_line);
  for (const Flag& flag : idle_setting_flags(command)) {
    if (!invocation.has(flag.name)) continue;
    fmt::print(stderr, "note: --{} has no effect on `barostat {}`\n", flag.name, command.name);
  }
  return command.run(invocation);
}

int fail_with(const char* message, int status) {
  std::fprintf(stderr, "barostat: %s\n", printable(message).c_str());
  return status;
}

int exit_status_of(int argc, char** argv) {
  constexpr int kBadInput = static_cast<int>(ExitCode::BadInput);
  int status = 0;
  try {
    status = static_cast<int>(dispatch({argv + std::min(argc, 1), argv + argc}));
  } catch (const InputError& error) {
    status = fail_with(error.what(), kBadInput);
  } catch (const std::exception& error) {
    // Not 2, after which systemd would not restart the daemon.
    if (std::ferror(stdout) == 0) status = fail_with(error.what(), EX_SOFTWARE);
  }
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  // A reader that has seen enough, such as `head`, needs no message.
  if (errno == EPIPE) return status;
  return fail_with(errno_error("cannot write to standard output").message.c_str(), kBadInput);
}

}  // namespace
}  // namespace barostat::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  // Without destructors: a probe's thread may be stuck on a dead mount for good.
  std::_Exit(barostat::cli::exit_status_of(argc, argv));
}
