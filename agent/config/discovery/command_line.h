#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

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
// As systemd splits ExecStart: quotes group, and the escapes are those of C, such as \x20.
std::vector<std::string> split_unit_setting(std::string_view text);
// As systemd splits the value of a $NAME: quotes group, and a backslash keeps what follows.
std::vector<std::string> split_unit_variable(std::string_view text);
// Replaces $NAME and ${NAME}, as a shell does. One that is not set gives nothing.
std::string expand_variables(std::string_view text, const Variables& variables);

}  // namespace barostat::config
