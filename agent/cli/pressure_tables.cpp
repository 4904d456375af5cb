#include "agent/cli/pressure_tables.h"

#include <fmt/core.h>

#include "agent/base/table.h"
#include "agent/base/text.h"

namespace barostat::cli {
namespace {

std::string amount_cell(const Json& entry, const Json& value) {
  const auto amount = value.integer();
  if (!amount) return "-";
  const auto signal = parse_signal(entry["signal"].text());
  return signal ? format_amount(resource_of(*signal), Amount(*amount)) : std::to_string(*amount);
}

std::string threshold_cell(const Json& entry) {
  if (const auto percent = entry["thresholdPercent"].number()) return fmt::format("{}%", *percent);
  std::string cell = amount_cell(entry, entry["threshold"]);
  if (!entry["threshold"].is_null()) cell += fmt::format(" ({})", entry["thresholdFrom"].text());
  if (!entry["softThreshold"].is_null())
    cell += ", soft " + amount_cell(entry, entry["softThreshold"]);
  return cell;
}

std::string source_cell(const Json& entry) {
  const std::string& source = entry["source"].text();
  const std::string& detail = entry["detail"].text();
  if (entry["boundBy"].text() == "pods") {
    return fmt::format("the pods' limit (the whole node has {} left)",
                       amount_cell(entry, entry["node"]["available"]));
  }
  if (!entry["pods"].is_null()) {
    return fmt::format("{} (the whole node; the pods' limit has {} left)", source,
                       amount_cell(entry, entry["pods"]["available"]));
  }
  if (!entry["kubeletAvailable"].is_null() && detail.empty()) {
    return fmt::format("{} (the kubelet's formula: {})", source,
                       amount_cell(entry, entry["kubeletAvailable"]));
  }
  if (const auto percent = entry["stallPercent"].number()) {
    return fmt::format("{} ({}% stalled)", source, *percent);
  }
  if (const Json& addresses = entry["addresses"]; !addresses.is_null()) {
    return fmt::format("{} ({} of {} addresses used)", detail, addresses["used"].text(),
                       addresses["capacity"].text());
  }
  if (detail.empty()) return source;
  return detail.find(source) != std::string::npos ? detail : fmt::format("{} ({})", source, detail);
}

}  // namespace

std::string format_pressure_tables(const Json& report) {
  std::vector<TableRow> signals{
      {"SIGNAL", "STATE", "AVAILABLE", "CAPACITY", "THRESHOLD", "SOURCE"}};
  for (const auto& entry : report["signals"].items()) {
    signals.push_back(
        {entry["signal"].text(), entry["state"].text(), amount_cell(entry, entry["available"]),
         amount_cell(entry, entry["capacity"]), threshold_cell(entry), source_cell(entry)});
  }
  std::vector<TableRow> conditions{{"CONDITION", "STATUS", "WHY"}};
  std::string cures;
  for (const auto& condition : report["conditions"].members()) {
    const Json& verdict = condition.value;
    conditions.push_back({condition.key, verdict["status"].text(), verdict["message"].text()});
    if (!verdict["clearedBy"].is_null()) {
      cures += printable(
          fmt::format("To clear, {} needs {}.", condition.key, verdict["clearedBy"].text()));
      cures += '\n';
    }
  }
  return format_table(signals) + '\n' + format_table(conditions) +
         (cures.empty() ? "" : '\n' + cures);
}

ExitCode exit_code_for_pressure(const Json& report) {
  for (const auto& condition : report["conditions"].members()) {
    if (condition.value["status"].text() == "True") return ExitCode::Finding;
  }
  return ExitCode::Fine;
}

}  // namespace barostat::cli
