#include "agent/model/summary.h"

#include <fmt/core.h>

#include "agent/base/documents.h"

namespace barostat {

std::string describe(const ActionBrief& action) {
  if (action.outcome == "withheld") return fmt::format("would {} {}", action.method, action.target);
  if (was_carried_out(action.outcome)) {
    return fmt::format("{} {}", action.outcome, action.target);
  }
  return fmt::format("did not {} {} ({})", action.method, action.target, action.outcome);
}

Json to_json(const ActionBrief& action) {
  return Json::object({{"time", action.time},
                       {"target", action.target},
                       {"method", action.method},
                       {"outcome", action.outcome}});
}

std::optional<ActionBrief> action_brief_from(const Json& json) {
  if (!json.is_object()) return std::nullopt;
  return ActionBrief{json["time"].text(), json["target"].text(), json["method"].text(),
                     json["outcome"].text()};
}

std::string to_annotation(const Summary& summary) {
  Json json = Json::object({{"state", summary.running ? "running" : "stopped"},
                            {"version", summary.version},
                            {"mode", summary.mode},
                            {"route", summary.route}});
  if (!summary.boot.empty()) json.append("boot", summary.boot);
  if (summary.settings_refused) json.append("settingsRefused", true);
  if (summary.last_action) json.append("lastAction", to_json(*summary.last_action));
  if (summary.kubelet_eviction) json.append("kubeletEviction", to_json(*summary.kubelet_eviction));
  if (auto story = parse_json(summary.story, "story")) json.append("story", std::move(*story));
  return to_json_text(json);
}

std::optional<Summary> summary_on(const Node& node) {
  const auto found = node.annotations.find(std::string(kSummaryAnnotation));
  if (found == node.annotations.end()) return std::nullopt;
  const auto parsed = parse_json(found->second, kSummaryAnnotation);
  if (!parsed || !(*parsed)["state"].is_string()) return std::nullopt;
  const Json& json = *parsed;
  return Summary{.running = json["state"].text() == "running",
                 .version = json["version"].text(),
                 .mode = json["mode"].text(),
                 .route = json["route"].text(),
                 .boot = json["boot"].text(),
                 .settings_refused = json["settingsRefused"].boolean().value_or(false),
                 .last_action = action_brief_from(json["lastAction"]),
                 .kubelet_eviction = action_brief_from(json["kubeletEviction"]),
                 .story = json["story"].is_object() ? to_json_text(json["story"]) : ""};
}

}  // namespace barostat
