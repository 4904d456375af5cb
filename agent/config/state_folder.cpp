#include "agent/config/state_folder.h"

#include "agent/base/files.h"

namespace barostat::config {
namespace {

constexpr const char* kStateFolderOfUnit = "/var/lib/barostat";

}  // namespace

std::string state_folder(const Settings& settings) {
  return settings.state_dir.empty() ? settings.runtime_dir : settings.state_dir;
}

std::string find_state_folder(const Settings& settings) {
  const bool as_installed =
      settings.state_dir.empty() && settings.runtime_dir == Settings().runtime_dir;
  return as_installed && is_folder(kStateFolderOfUnit) ? kStateFolderOfUnit
                                                       : state_folder(settings);
}

}  // namespace barostat::config
