#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "agent/base/result.h"
#include "agent/config/load.h"
#include "tests/support/temp_dir.h"

namespace barostat::testing {

// An empty host root to write files into, and the settings that come of it.
class ConfigTest : public ::testing::Test {
 protected:
  [[nodiscard]] config::Settings load(config::FlagValues flags = {}) const {
    flags.emplace("host-root", std::vector{host.path()});
    return config::load_settings(flags);
  }

  // Whether loading fails with a message that has all of `parts`.
  [[nodiscard]] ::testing::AssertionResult refuses(const config::FlagValues& flags,
                                                   const std::vector<std::string>& parts) const {
    try {
      static_cast<void>(load(flags));
    } catch (const InputError& error) {
      const std::string message = error.what();
      for (const auto& part : parts) {
        if (message.find(part) == std::string::npos) {
          return ::testing::AssertionFailure() << "no `" << part << "` in: " << message;
        }
      }
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << "accepted; expected " << parts.front();
  }

  // "VALUE ORIGIN" on a capacity of 1000, "off" or "unknown".
  static std::string hard(const config::Settings& settings, Signal signal) {
    const auto& threshold = settings.pressure.thresholds[signal].hard;
    if (!settings.pressure.thresholds[signal].why_unknown.empty()) return "unknown";
    if (!threshold) return "off";
    return std::to_string(resolve(threshold->value, Amount(1000)).count()) + " " +
           std::string(name_of(threshold->origin));
  }

  TempDir host;
};

}  // namespace barostat::testing
