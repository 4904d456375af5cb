#include <gtest/gtest.h>

#include <set>

#include "agent/cli/setting_scopes.h"
#include "agent/config/keys.h"

namespace barostat::cli {
namespace {

TEST(SettingScopes, NameOnlyKeysThatExistAndLeaveAllToRun) {
  std::set<std::string_view> keys;
  for (const config::Key& key : config::all_keys()) {
    keys.insert(key.name);
    EXPECT_TRUE(setting_affects(key.name, "run")) << key.name;
  }
  for (const SettingScope& scope : setting_scopes()) {
    for (const auto key : scope.keys) EXPECT_TRUE(keys.contains(key)) << key;
  }
}

}  // namespace
}  // namespace barostat::cli
