// What the daemon says of itself on its Node, for `barostat nodes`.
#pragma once

#include <optional>
#include <string>

#include "agent/model/node.h"

namespace barostat {

constexpr std::string_view kSummaryAnnotation = "barostat/summary";

struct ActionBrief {
  std::string time;     // RFC 3339 in UTC
  std::string target;   // NAMESPACE/NAME, or a unit
  std::string method;   // evict or kill
  std::string outcome;  // such as evicted, killed or withheld

  bool operator==(const ActionBrief&) const = default;
};

// Of the newest, a summary tells of so many.
constexpr std::size_t kIncidentsInSummary = 5;

// Holds nothing that changes at rest.
struct Summary {
  bool running = true;
  std::string version;
  std::string mode;
  std::string route;
  std::string boot;  // as the kubelet last reported it
  bool settings_refused = false;
  std::optional<ActionBrief> last_action;
  std::optional<ActionBrief> kubelet_eviction;  // the latest
  std::string story;  // JSON text with the fields of docs/fleet.md; empty from 0.2.0

  bool operator==(const Summary&) const = default;
};

inline bool was_carried_out(std::string_view outcome) {
  return outcome == "evicted" || outcome == "killed" || outcome == "migrating";
}
// "would evict default/web"
std::string describe(const ActionBrief& action);
Json to_json(const ActionBrief& action);
std::optional<ActionBrief> action_brief_from(const Json& json);

std::string to_annotation(const Summary& summary);
// None if the annotation is missing, or is no summary.
std::optional<Summary> summary_on(const Node& node);

}  // namespace barostat
