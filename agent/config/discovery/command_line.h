#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/config/discovery/host_files.h"

namespace barostat::config {

using Variables = std::map<std::string, std::string>;

// Another program's arguments.
struct CommandLine {
  std::vector<std::string> words;
  std::string source;  // the file that they were read from

  // Of `FLAG=VALUE` and `FLAG VALUE`, in order. `flag` has its dashes.
  [[nodiscard]] std::vector<std::string> values(std::string_view flag) const;
  // The last, or `otherwise`.
  [[nodiscard]] std::string value(std::string_view flag, std::string otherwise = "") const;
  [[nodiscard]] bool mentions(std::string_view text) const;
};

// Splits as a shell does: quotes group, a backslash escapes, and # starts a comment.
std::vector<std::string> split_shell_words(std::string_view text);
// Replaces $NAME and ${NAME}. One that is not set gives nothing.
std::string expand_variables(std::string_view text, const Variables& variables);
// Adds the NAME=VALUE lines of a file, if it is there.
void read_environment_file(HostFiles& files, std::string_view path, Variables& variables);
// What systemd would start for `unit`, with its drop-ins and environment. Empty with no such unit.
CommandLine read_unit_command(HostFiles& files, const std::string& unit);

}  // namespace barostat::config
