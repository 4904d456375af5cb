#pragma once

#include <string>
#include <vector>

#include "agent/config/settings.h"

namespace barostat::cli {

// What valid settings come to on this node now.
struct SettingsReview {
  std::vector<std::string> slips;
  std::vector<std::string> effects;  // each taint and eviction that they would bring
};

SettingsReview review_settings(const config::Settings& settings);

}  // namespace barostat::cli
