#include "agent/cli/command.h"

#include "agent/config/load.h"

namespace barostat::cli {

bool Invocation::has(const std::string& flag) const { return flags_.contains(flag); }

std::optional<std::string> Invocation::value(const std::string& flag) const {
  const auto all = values(flag);
  if (all.empty()) return std::nullopt;
  return all.back();
}

std::vector<std::string> Invocation::values(const std::string& flag) const {
  const auto found = flags_.find(flag);
  return found == flags_.end() ? std::vector<std::string>() : found->second;
}

bool Invocation::wants_json() const { return value("output") == "json"; }

config::Settings Invocation::load_settings() const { return config::load_settings(flags_); }

}  // namespace barostat::cli
