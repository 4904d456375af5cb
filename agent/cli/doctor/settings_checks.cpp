#include "agent/cli/doctor/checks.h"
#include "agent/cli/settings_review.h"

namespace barostat::cli {

Findings examine_settings(const config::Settings& settings, const std::string& refusal) {
  Findings findings;
  if (!refusal.empty()) {
    findings.push_back({Severity::Problem, "settings", refusal,
                        "correct it, then `systemctl reload barostat`; this report goes by the "
                        "last good settings, or else by the lines that are sound"});
  }
  for (const std::string& warning : settings.warnings) {
    findings.push_back({Severity::Info, "settings", warning,
                        "correct that file, or give barostat the setting itself"});
  }
  const SettingsReview review = review_settings(settings);
  for (const std::string& slip : review.slips) {
    findings.push_back(
        {Severity::Problem, "thresholds", slip, "correct it, then `systemctl reload barostat`"});
  }
  for (const std::string& effect : review.effects) {
    findings.push_back({Severity::Info, "effect", "the settings " + effect,
                        "if this node is healthy, correct the settings"});
  }
  if (review.effects.empty()) {
    findings.push_back({Severity::Ok, "effect", "the settings taint and evict nothing now"});
  }
  return findings;
}

}  // namespace barostat::cli
