// Which flags and lines are in force, for reports.
#pragma once

#include "agent/base/json.h"
#include "agent/config/keys.h"
#include "agent/config/settings.h"

namespace barostat::config {

// Adds a sound assignment, and drops those that it overrides.
void note_given(std::vector<GivenSetting>& given, const Key& key, const Assignment& assignment);
Json given_report(const std::vector<GivenSetting>& given);

}  // namespace barostat::config
