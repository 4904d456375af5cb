// Figures drawn in text.
#pragma once

#include <string>

#include "agent/base/json.h"
#include "agent/model/signal.h"

namespace barostat::cli {

constexpr std::size_t kReportWidth = 100;

// A character for each number of the list, and a space for each null.
std::string sparkline(const Json& values, bool ascii);
// An incident's signal over time, with its threshold and actions. Empty if it has no samples.
std::string incident_chart(const Json& incident, Resource resource);
// Consumers as `top` and an incident have them, in kReportWidth columns.
std::string consumer_table(const Json& consumers, Resource resource, bool ascii);
// "-" for null.
std::string amount_cell(const Json& amount, Resource resource);

}  // namespace barostat::cli
