#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/client/connect.h"
#include "agent/config/settings.h"

namespace barostat::cli {

enum class ExitCode { Fine = 0, Finding = 1, BadInput = 2, Unreachable = 3 };

struct Flag {
  std::string name;
  char letter = 0;
  std::string value_name;  // empty for a switch
  std::string help;
  bool repeatable = false;
};

// No flag has this name.
inline const std::string kArgumentKey = " argument";

// A command line that has been checked against its command's flags.
class Invocation {
 public:
  explicit Invocation(std::map<std::string, std::vector<std::string>> flags)
      : flags_(std::move(flags)) {}

  [[nodiscard]] bool has(const std::string& flag) const;
  [[nodiscard]] std::optional<std::string> value(const std::string& flag) const;
  [[nodiscard]] std::vector<std::string> values(const std::string& flag) const;
  [[nodiscard]] std::optional<std::string> argument() const { return value(kArgumentKey); }
  [[nodiscard]] bool wants_json() const;

  // Reads the config files and the daemon's copy of the cluster's, and looks at the host, anew at
  // each call. Throws InputError.
  [[nodiscard]] config::Settings load_settings() const;
  // The same, unless the config files are refused: then `refusal` says why, and these are the
  // daemon's last good settings, or else what the sound lines give.
  [[nodiscard]] config::Settings load_usable_settings(std::string& refusal) const;
  [[nodiscard]] const std::map<std::string, std::vector<std::string>>& flags() const {
    return flags_;
  }

 private:
  std::map<std::string, std::vector<std::string>> flags_;
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<Flag> flags;     // its own; --help and -o come with every command
  bool takes_settings = true;  // also --config, and every flag that is a config key
  std::string argument_name;   // of the one word that may follow the command; empty for none
  ExitCode (*run)(const Invocation&) = nullptr;  // may throw InputError
};

// For a command that takes no settings, and so has a person's --kubeconfig of its own.
Flag context_flag();
// Throws InputError if --kubeconfig names no file.
client::ClientOptions personal_options(const Invocation& invocation);

// Only `run` makes the local folder or waits for a kubeconfig. Elsewhere a missing one is a slip.
void require_client_files(const Invocation& invocation, const config::Settings& settings);

// Each is in NAME_command.cpp.
Command run_command();
Command check_command();
Command status_command();
Command top_command();
Command incidents_command();
Command replay_command();
Command nodes_command();
Command rank_command();
Command explain_command();
Command setup_command();
Command doctor_command();
Command clear_command();

}  // namespace barostat::cli
