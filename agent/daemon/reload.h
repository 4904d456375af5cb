#pragma once

#include <functional>

#include "agent/config/settings.h"

namespace barostat::daemon {

struct Reloaded {
  config::Settings settings;
  std::vector<std::string> need_restart;  // keys that changed, but keep their old values
  std::vector<std::string> new_notes;
};

Result<config::Settings> try_loading(const std::function<config::Settings()>& load_settings);
Reloaded merge_reloaded(const config::Settings& running, config::Settings loaded);

}  // namespace barostat::daemon
